"""`ranktop demo` starts real jobs, judges them, and leaves nothing behind."""

import json
import re
import shutil

import pytest

from harness import SOURCE, wait_until

QUICK = ("--window", "1")
HANGS = {"halo": ("5", "await_halo"), "spin": ("4", "await_buffer"), "pipe": ("2", "read_boundary"),
         "lock": ("0,3", "lock_checkpoint"), "mismatch": ("6", "MPI_Barrier"), "stopped": ("1", "stopped")}


def leftovers(host, folder):
    """The files in the demo's TMPDIR, and the processes that work there."""
    places = host.run("find", "/proc", "-maxdepth", 2, "-name", "cwd", "-lname", f"{folder}/*", status=None)
    return [*folder.iterdir(), *places.stdout.split()]


@pytest.fixture
def scratch(local):
    folder = local.make_folder()
    yield folder
    assert leftovers(local, folder) == []


def path_with(host, prefix, **programs):
    """A PATH on which these names run those programs."""
    folder = host.make_folder()
    for name, program in programs.items():
        host.write(folder / name, f'#!/bin/sh\nexec {program} "$@"\n', 0o755)
    return f"{folder}:{prefix}/bin:/usr/bin:/bin"


def test_scenarios_are_listed_on_request_and_on_a_wrong_name(local):
    names = [*HANGS, "tag", "straggler", "healthy"]
    assert [line.split()[0] for line in local.ranktop("demo", "--list").stdout.splitlines()] == names
    assert [each["name"] for each in local.ranktop_json("demo", "--list")["scenarios"]] == names
    assert local.ranktop("demo", "nonsense", status=2).stderr.endswith(", ".join(names) + "\n")


def test_each_scenario_gets_its_verdict(local, scratch):
    runs = {name: local.spawn("ranktop", "demo", name.upper(), "--no-mpi", "--json", env={"TMPDIR": scratch})
            for name in [*HANGS, "healthy"]}
    for name, run in runs.items():
        with run:
            assert run.wait() == (10 if name in HANGS else 0), run.stdout + run.stderr
            if name in HANGS:
                verdict = json.loads(run.stdout)
                assert verdict["suspects"] == HANGS[name][0], verdict
                assert HANGS[name][1] in verdict["summary"]


@pytest.mark.parametrize("mpi, library", [("openmpi", "libmpi.so"), ("mpich", "libmpich.so")])
def test_it_is_a_real_mpi_job_where_there_is_an_mpi(local, prefix, scratch, mpi, library):
    if not shutil.which(f"mpicc.{mpi}"):
        pytest.skip(f"{mpi} is not installed")
    path = path_with(local, prefix, mpicc=f"mpicc.{mpi}", mpiexec=f"mpiexec.{mpi}")
    allocation = {"SLURM_JOB_ID": "7", "SLURM_JOBID": "7", "SLURM_NODELIST": "localhost"}
    with local.terminal("ranktop", "demo", *QUICK, env={"TMPDIR": scratch, "PATH": path, **allocation}) as terminal:
        terminal.wait_for("HUNG", re.compile("rank 5 .*await_halo"), "MPI_Allreduce")
        assert library in local.run("cat", f"/proc/{ranks(local, scratch)[0]}/maps").stdout
        local.run("kill", "-KILL", terminal.pid)
        wait_until(lambda: not leftovers(local, scratch), "the job to be cleared away")


def test_the_wrong_tag_needs_an_mpi_and_is_named(local, prefix, scratch):
    path = path_with(local, prefix, mpicc="mpicc.openmpi", mpiexec="mpiexec.openmpi")
    answer = local.ranktop_json("demo", "tag", *QUICK, env={"TMPDIR": scratch, "PATH": path}, status=10)
    assert (answer["cause"], answer["suspects"]) == ("wrong-tag", "6-7"), answer
    assert "MPI" in local.ranktop("demo", "tag", "--no-mpi", env={"TMPDIR": scratch}, status=(1, 2)).stderr


def ranks(host, folder):
    working = {str(each) for each in leftovers(host, folder)}
    return [pid for pid in host.pids_of("heat") if f"/proc/{pid}/cwd" in working]


def test_a_broken_mpi_is_named_and_done_without(local, prefix, scratch):
    path = path_with(local, prefix, mpicc="sh -c 'echo no licence; exit 1'", mpiexec="false")
    done = local.ranktop("demo", *QUICK, env={"TMPDIR": scratch, "PATH": path}, status=10)
    assert "mpicc failed: no licence" in done.stderr
    assert "await_halo" in done.stdout


def test_the_dashboard_shows_the_source_from_the_install(local, scratch):
    (line,) = [line.strip() for line in (SOURCE / "demo/heat.c").read_text().splitlines() if "sem_wait" in line]
    with local.terminal("ranktop", "demo", "--no-mpi", *QUICK, env={"TMPDIR": scratch}) as terminal:
        terminal.wait_for("HUNG", re.compile("rank 5 .*await_halo"))
        terminal.keys("g", *"jjjjj", "s")
        terminal.wait_for(line)
        terminal.keys("q")
        assert terminal.wait_exit() == 0


@pytest.mark.parametrize("signal", ["INT", "TERM", "HUP", "KILL"])
@pytest.mark.parametrize("moment", ["starting", "running"])
def test_any_signal_to_its_whole_group_clears_the_job_away(local, scratch, signal, moment):
    with local.spawn("env", "--default-signal", "ranktop", "demo", "stopped", "--no-mpi", "--window", "1m",
                     env={"TMPDIR": scratch}) as demo:
        if moment == "starting":
            wait_until(lambda: list(scratch.iterdir()), "the job's folder", interval=0.002)
        else:
            wait_until(lambda: "T" in map(local.state_of, ranks(local, scratch)), "a rank to stop")
        local.run("kill", "-s", signal, "--", f"-{demo.pid}")
        wait_until(lambda: not leftovers(local, scratch), "the job to be cleared away")


def test_a_bad_temporary_folder_gets_a_cure(local):
    assert "set TMPDIR" in local.ranktop("demo", env={"TMPDIR": "/nonexistent"}, status=1).stderr
