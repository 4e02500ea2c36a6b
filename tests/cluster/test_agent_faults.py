"""The agent on a node where root arranges trouble."""

import contextlib
import signal
import types

from harness import compile_program, readable_copy, wait_until
from harness.protocol import STACKS, Agent


def test_a_reused_pid_is_not_hit(cluster):
    node = cluster.host("n01")
    with node.spawn("sleep", 600, env={"PALS_APID": "a", "PALS_RANKID": 0}) as first, Agent(node) as agent:
        shown = types.SimpleNamespace(**vars(agent.look_until(lambda ranks: ranks)[0]))
        first.signal("KILL")
        first.wait()
        reuse = f"""echo {shown.pid - 1} >/proc/sys/kernel/ns_last_pid
                    setpriv --reuid alice sleep 600 >/dev/null 2>&1 & [ $! = {shown.pid} ] || ! kill $!"""
        wait_until(lambda: cluster.root("n01").run("sh", "-c", reuse, status=None).returncode == 0)
        try:
            wait_until(lambda: node.pids_of("sleep") == [shown.pid])
            assert agent.signal(signal.SIGSTOP, shown) == ["gone"]
            assert agent.detail(shown)["command"] == []
            assert node.state_of(shown.pid) in "SR"
        finally:
            cluster.root("n01").run("kill", "-s", "KILL", shown.pid)


def test_another_users_rank_is_refused(cluster):
    alice, bob = cluster.host("n01"), cluster.host("n01", "bob")
    with bob.spawn("sleep", 600, env={"PALS_APID": "a", "PALS_RANKID": 0}), Agent(bob) as his, Agent(alice) as hers:
        rank = his.look_until(lambda ranks: ranks)[0]
        assert not hers.look()
        assert hers.signal(signal.SIGKILL, rank) == ["denied"]
        assert hers.detail(rank, reveal=True)["environment"] == []


@contextlib.contextmanager
def stalled_mount(root):
    root.run("mkdir", "-p", "/tmp/stalled")
    try:
        with root.spawn("/usr/bin/python3", readable_copy("python/stalled_mount.py"), "/tmp/stalled") as server:
            wait_until(lambda: server.stdout, lambda: server.stderr)
            yield server
    finally:
        root.run("umount", "--lazy", "/tmp/stalled", status=None)


def test_a_proc_read_that_blocks_costs_only_its_rank(cluster):
    node = cluster.host("n01")
    command = ["srun", "-wn01", "-n3", compile_program("awkward.c"), "locked", 1, "/tmp/stalled/file"]
    with contextlib.ExitStack() as lasting, stalled_mount(cluster.root("n01")) as server:
        job = lasting.enter_context(cluster.start(*command))
        stuck = job.wait_for_ranks(3)[1]
        wait_until(lambda: "stalled" in server.stdout and node.state_of(stuck.pid) == "D")
        with Agent(node) as agent:
            assert [rank.pid for _, rank in sorted(agent.look().items())] == [rank.pid for rank in job.ranks]
            ranks = agent.look(STACKS)
            assert "wait_for_ever" in ranks[0].stack and "wait_for_ever" in ranks[2].stack
            assert "memory is locked" in ranks[1].obstacle
            assert agent.detail(ranks[1])["files"]
            assert agent.signal(signal.SIGCONT, ranks[1]) == ["sent"]
        assert agent.process.returncode == 0


def test_a_rank_that_waits_in_mpi_init(cluster):
    command = ["mpiexec.hydra", "-hosts", "n01", "-n", 1, compile_program("hang.c", "mpich"), ":", "-n", 1, "sleep", 600]
    with cluster.start(*command), Agent(cluster.host("n01")) as agent:
        agent.look_until(lambda ranks: [rank.state for _, rank in sorted(ranks.items())] == ["init", "running"], STACKS)


def test_signals_go_out_while_a_report_is_stuck(cluster):
    node = cluster.host("n01")
    slow = node.write(node.make_folder() / "scontrol", "#!/bin/sh\nexec sleep 600\n", 0o755)
    with cluster.start("srun", "-wn01", "-n2", compile_program("awkward.c"), "hidden", 1) as job:
        hidden = job.wait_for_ranks(2)[1]
        with Agent(node) as other, Agent(node, env={"PATH": f"{slow.parent}:/usr/bin:/bin"}) as agent:
            rank = other.look()[0]
            agent.plan()
            agent.expect("busy")
            assert agent.signal(signal.SIGSTOP, rank) == ["sent"] and not agent.launches
            agent.expect("report")
            if not agent.problem:  # a task gets a moment to start before it is called hidden
                agent.look_until(lambda _: agent.problem)
            assert list(agent.ranks) == [0] and f"pid {hidden.pid} (awkward)" in agent.problem
