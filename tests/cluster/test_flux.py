"""Flux, which no package has: its captured listings, and real process trees with its captured variables."""

import contextlib
import json
import shlex
import shutil

import pytest

from harness import compile_program, wait_until
from harness.stand_ins import StandInSite, check_stack_and_signal, jobs_of, sample, variables

pytestmark = pytest.mark.slow

BATCH, INNER = "fEDsbz8dM", "fNVpb11"


@pytest.fixture
def site(cluster):
    with contextlib.ExitStack() as cleanup:
        site = StandInSite(cluster, cleanup)
        for name in "flux-broker", "flux-shell":
            shutil.copy("/bin/dash", site.folder / name)
        yield site


def list_jobs(site, name, home="/"):
    site.env["FLUX_URI"] = "local:///run/flux/local"
    site.answer("flux jobs", sample(f"flux/run/{name}.json"))
    site.answer("flux resource list", sample("flux/run/resource-inside-batch.txt"))
    site.answer("flux getattr jobid-path", f"{home}\n")
    site.answer("flux proxy")
    site.answer("flux --parent cancel")


def captured(name, **changes):
    """Its paths lead to Flux's own files, which are not here."""
    found = {**variables(f"flux/run/env-{name}.txt"), **changes}
    return {name: value for name, value in found.items() if value is not None and name not in ("PATH", "HOME")}


def with_only(environment, *command):
    return shlex.join(["env", "-i", "PATH=/usr/bin:/bin", *(f"{name}={value}" for name, value in environment.items()),
                       *map(str, command)])


def daemon(site, name, *children):
    return [site.folder / name, "-c", "".join(f"{child} & " for child in children) + "wait"]


def shell(site, environment):
    return shlex.join(map(str, daemon(site, "flux-shell", with_only(environment, compile_program("parked.c")))))


def broker(site, path, rank, *children):
    """The broker has the variables that its scheduler was seen to inherit, and the path that it keeps from it."""
    own = captured("batch-sched-module", FLUX_JOB_ID=path.split("/")[-1], FLUX_TASK_RANK=rank, PMI_RANK=rank)
    return with_only({**own, "FLUX_JOB_ID_PATH": path}, *daemon(site, "flux-broker", with_only(own, "sleep", 600), *children))


def task(name, rank, **changes):
    return captured(name, FLUX_TASK_RANK=rank, PMI_RANK=rank, FLUX_JOB_SIZE=2, PMI_SIZE=2, **changes)


def start(site, command_of, nodes=("n01", "n02")):
    trees = [site.cleanup.enter_context(site.cluster.host(node).spawn("sh", "-c", f"exec {command_of(rank)}"))
             for rank, node in enumerate(nodes)]
    wait_until(lambda: all("parked" in tree.stdout for tree in trees))
    return trees


def start_batch(site, **changes):
    return start(site, lambda rank: broker(site, "/ƒEDsbz8dM", rank, shell(site, task("batch-mpich-rank2", rank, **changes))))


def ranks_of(site, job, rmgr="flux"):
    (listed,) = jobs_of(site.json("ps", "-j", job), rmgr).values()
    return [(rank["step"], rank["rank"], rank["node"], rank["program"]) for rank in listed["ranks"]]


def both(step):
    return [(step, 0, "n01", "parked"), (step, 1, "n02", "parked")]


@pytest.mark.parametrize("listing, path", [("jobs-batch", "/ƒEDsbz8dM/ƒNVpb11"), ("jobs-batch-no-ssh", None)])
def test_a_batch_job_leads_to_its_inner_ranks(site, listing, path):
    list_jobs(site, listing)
    trees = start_batch(site, FLUX_JOB_ID_PATH=path)
    assert ranks_of(site, "ƒEDsbz8dM") == ranks_of(site, f"{BATCH}.ƒNVpb11") == both(INNER)
    check_stack_and_signal(site, BATCH, 1, trees[1])
    assert "USR1" not in trees[0].stdout


def test_ending_a_named_inner_job_spares_the_batch_job(site):
    list_jobs(site, "jobs-batch")
    start_batch(site)
    done = site.json("kill", f"{BATCH}/{INNER}", "--hung", "--whole-job", "--dry-run", "--window", "1")
    assert done["job"] == f"{BATCH}/{INNER}"
    with site.alice.terminal("ranktop", "--rmgr", "flux", env=site.env, columns=80, rows=24) as terminal:
        terminal.wait_for(f"{BATCH}/{INNER}")
        terminal.keys("Down", "Enter")
        terminal.wait_for("park", "n02")


def test_two_levels_down_and_a_script_beside_them(site):
    list_jobs(site, "jobs-two-levels")
    script = with_only(captured("batch-script"), "sh", "-c", f"{compile_program('parked.c')}; exit")

    def tree(rank):
        inner = broker(site, "/ƒBR5rx1uH/ƒRQqB8K", rank, shell(site, task("two-levels-rank2", rank)))
        return broker(site, "/ƒBR5rx1uH", rank, inner, *[broker(site, "/ƒBR5rx1uH/ƒZ", 0, script)] * (rank == 0))

    start(site, tree)
    wait_until(lambda: sorted(ranks_of(site, "fBR5rx1uH")) == [*both("fRQqB8K/fQ5jpUP"), ("fZ", 0, "n01", "parked")])


def test_a_serial_script_is_the_step_batch(site):
    list_jobs(site, "jobs-batch-no-ssh")
    script = with_only(captured("batch-script"), "sh", "-c", f"{compile_program('parked.c')}; exit")
    start(site, lambda rank: broker(site, "/ƒEDsbz8dM", rank, script), nodes=["n01"])
    wait_until(lambda: ranks_of(site, BATCH) == [("batch", 0, "n01", "parked")])


def test_a_slurm_job_that_runs_flux(site):
    for rank in range(2):
        words = daemon(site, "flux-broker", shell(site, task("in-slurm-rank2", rank)))
        site.alice.write(site.folder / f"task{rank}", f"exec {shlex.join(map(str, words))}\n")
    with site.cluster.submit(f"srun sh -c 'exec sh {site.folder}/task$SLURM_PROCID'", "--nodes=2") as job:
        wait_until(lambda: job.output.count("parked") == 2)
        assert ranks_of(site, job.id, "slurm") == ranks_of(site, f"{job.id}.fP7QHmH", "slurm") == both("fP7QHmH")


def test_the_watchdog_and_launch_in_a_batch_script(site):
    list_jobs(site, "jobs-inside-batch", home="/ƒEDsbz8dM")
    start_batch(site, FLUX_JOB_ID_PATH="/ƒEDsbz8dM/ƒRA1JJs", FLUX_JOB_ID="ƒRA1JJs")
    script = {**captured("batch-script"), **site.env}
    node = site.cluster.host("n01")
    planned = node.ranktop("launch", "--dry-run", "--launcher", "hydra", "--", "true", env=script).stdout
    assert " n01 n01 n02 n02 " in planned
    watch = "ranktop watch --json --on-hang cancel --hung-for 1 --window 1 --interval 0.25 & sleep 600"
    with node.spawn("sh", "-c", watch, env=script, cwd=site.folder) as process:
        wait_until(lambda: f"flux --parent cancel {BATCH}" in site.calls, lambda: process.stdout + process.stderr)
        events = [json.loads(line) for line in process.stdout.splitlines(keepends=True) if line.endswith("\n")]
        assert (BATCH, "fRA1JJs", "hung") in [(event["job"], event["step"], event["to"]) for event in events]


def test_a_frozen_instance_costs_only_its_own_listing(site):
    list_jobs(site, "jobs-batch")
    start_batch(site)
    (outer,) = json.loads(sample("flux/run/jobs-batch.json"))["jobs"]
    with site.alice.terminal("ranktop", "--rmgr", "flux", env=site.env, columns=160, rows=24) as terminal:
        terminal.wait_for(f"{BATCH}/{INNER}")
        site.answer("flux jobs --json --count=0 --since=-5m --user=alice --recursive", status="frozen")
        site.answer("flux proxy", status="frozen")
        site.answer("flux jobs", json.dumps({"jobs": [{name: outer[name] for name in outer if name != "jobs"}]}))
        terminal.keys("r")
        screen = terminal.wait_for("its Flux instance does not answer", f"{BATCH}/{INNER}")
        assert "terminated" not in screen and "down" not in screen


def test_the_log_is_the_file_that_the_jobspec_names(site):
    list_jobs(site, "jobs-batch")
    output = {"stdout": {"type": "file", "path": "flux-{{id}}.out"}}
    jobspec = {"attributes": {"system": {"cwd": str(site.folder), "shell": {"options": {"output": output}}}}}
    site.answer(f"flux job info {BATCH} jobspec", json.dumps(jobspec))
    site.alice.write(site.folder / "flux-ƒEDsbz8dM.out", "first light\n")
    with site.alice.terminal("ranktop", BATCH, env=site.env, columns=80, rows=24) as terminal:
        terminal.wait_for(f"job {BATCH}")
        terminal.keys("l")
        terminal.wait_for("first light")
