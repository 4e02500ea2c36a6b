"""A signal reaches what was shown, and a rank is shown where it is."""

import json

import pytest

from harness import compile_program, wait_until
from harness.hosts import kill_working_in
from harness.site import Site

QUICK = ["--window", "1", "--interval", "0.25"]
SLEEPER = "echo rank $SLURM_PROCID on $(hostname) pid $$; exec sleep 600"


def send(cluster, rank, signal):
    cluster.host(rank.node).run("kill", "-s", signal, rank.pid)


def ranks_of(host, job, *flags, **options):
    (listed,) = host.ranktop_json("ps", "-j", job, *flags, **options)["universes"][0]["jobs"]
    return [(rank["rank"], rank["node"], rank["pid"]) for rank in listed["ranks"]]


@pytest.mark.parametrize("face", ["command", "dashboard"])
def test_a_prompt_kills_no_suspect_that_it_did_not_show(cluster, alice, face):
    with cluster.submit(f"srun sh -c '{SLEEPER}'", "-N2", "--ntasks-per-node=2") as job:
        ranks = job.wait_for_ranks(4)
        send(cluster, ranks[1], "STOP")
        words = ["kill", job.id, "--hung"] if face == "command" else [job.id]
        with alice.terminal("ranktop", *words, *QUICK, columns=200, cwd=job.folder) as terminal:
            if face == "dashboard":
                terminal.wait_for("HUNG")
                terminal.keys("K")
            terminal.wait_for("Kill", f"rank 1 (pid {ranks[1].pid})")
            send(cluster, ranks[1], "CONT")
            send(cluster, ranks[3], "STOP")
            assert alice.ranktop_json("why", job.id, "--window", "2", status=10)["suspects"] == "3"
            if face == "dashboard":
                terminal.wait_for("rank 3 on n02 is stopped")
            terminal.type("y\r" if face == "command" else "y")
            terminal.wait_for("the suspects have changed")
        assert [cluster.state_of(rank) for rank in ranks] == ["S", "S", "S", "T"]


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["wait", "exec sleep 600"])
def test_a_batch_shell_is_not_the_rank_that_submitted_it(cluster, alice, ending):
    folder = alice.make_folder()
    script = alice.write(folder / "job.sh", f"#!/bin/bash\nsleep 601 &\n(sleep 602 &)\nsrun sh -c '{SLEEPER}' &\n{ending}\n", 0o755)
    job = alice.run("srun", "--mpi=pmix", "sbatch", "--parsable", "-n1", "-o", "output", script, cwd=folder).stdout.strip()
    try:
        output = folder / "output"
        _, _, _, node, _, pid = wait_until(lambda: output.exists() and output.read_text().split())
        assert ranks_of(alice, job) == [(0, node, int(pid))]
        (target,) = alice.ranktop_json("kill", job, "-r", "0", "--dry-run")["targets"]
        assert target["pid"] == int(pid)
    finally:
        alice.run("scancel", job)
        kill_working_in(folder, but=["srun"])
        wait_until(lambda: not alice.run("squeue", "-h").stdout)


def test_srun_may_number_the_agents_in_any_order(cluster, alice):
    with Site(cluster) as site, cluster.submit(f"srun sh -c '{SLEEPER}'", "--nodelist=n01,n02,n03", "-N3") as job:
        site.write(site.folder / "srun", """#!/bin/sh
for word; do shift; case $word in --nodelist=*) set -- "$@" -m arbitrary -w n03,n01,n02;; --nodes=*|--ntasks-per*) ;;
*) set -- "$@" "$word";; esac; done
exec /usr/bin/srun "$@"
""", 0o755)
        job.wait_for_ranks(3)
        assert ranks_of(alice, job.id, "--transport", "srun", env={"PATH": f"{site.folder}:{alice.path}"}) == job.ranks


@pytest.mark.slow
@pytest.mark.parametrize("order", ["end first", "start first"])
def test_a_rank_that_restarts_on_another_node(cluster, alice, order):
    with cluster.submit("sleep 600", "--nodelist=n01,n02", "-N2") as job, Site(cluster) as site:

        def start(node, rank):
            variables = f"SLURM_JOB_ID={job.id} SLURM_STEP_ID=0 SLURM_PROCID={rank} SLURM_STEP_NUM_TASKS=3".split()
            return site.enter_context(cluster.host(node).spawn("env", *variables, compile_program("parked.c")))

        def states():
            events = [json.loads(line) for line in watch.stdout.splitlines(keepends=True) if line.endswith("\n")]
            return [each["to"] for each in events if each["event"] == "rank" and "1" in each["ranks"].replace("0-2", "1")]

        def await_states(*wanted):
            wait_until(lambda: states()[-len(wanted):] == list(wanted), lambda: watch.stdout + watch.stderr)

        wait_until(lambda: alice.run("squeue", "-h", "-j", job.id, "-o", "%T").stdout == "RUNNING\n")
        neighbour, old, _ = start("n01", 0), start("n01", 1), start("n02", 2)
        watch = site.enter_context(alice.spawn("ranktop", "watch", job.id, "--json", *QUICK))
        await_states("running")
        if order == "end first":
            old.signal("KILL")
            await_states("aborted")
        new = start("n02", 1)
        await_states("running", *["running"] * (order == "start first"))
        if order == "start first":
            old.signal("KILL")
            await_states("aborted")
        seen = len(states())
        neighbour.signal("KILL")  # its node then takes back all that it told of the step
        wait_until(lambda: '"ranks":"0","node":null,"from":"running"' in watch.stdout, lambda: watch.stdout)
        new.signal("STOP")
        wait_until(lambda: "rank 1 on n02 is stopped" in watch.stdout, lambda: watch.stdout)
        assert states()[seen:] == ["stopped"]
