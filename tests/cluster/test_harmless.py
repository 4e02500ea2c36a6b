"""Looking never harms: no failed call, no lost signal or timeout, and no rank left stopped."""

import re

import pytest

from harness import readable_copy, wait_until
from harness.agent import Agent, functions
from harness.stacks import build, started


@pytest.fixture(scope="module")
def node(cluster):
    return cluster.host("n01")


def assert_all_signals_came(process):
    process.signal("USR1")
    assert process.wait() == 0
    sent, received = map(int, re.search(r"sent (\d+) received (\d+)", process.stdout).groups())
    assert received == sent > 0


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_no_call_fails_and_timeouts_come(node, level):
    with started(node, build("fragile.c", "-g", level)) as process, Agent(node, [process.pid]) as agent:
        for _ in range(2000):
            (look,) = agent.look()
            assert process.running and "main" in functions(look.threads[0]), (process.stderr, look)
        process.signal("USR1")
        wait_until(lambda: agent.look() and not process.running, "its long waits to time out", interval=0)
        assert process.wait() == 0, process.stderr


def test_two_agents_at_once_lose_no_signal_and_no_stack(node):
    with started(node, build("signals.c")) as process:
        with Agent(node, [process.pid]) as first, Agent(node, [process.pid]) as second:
            for _ in range(300):
                first.ask()
                second.ask()
                for (look,) in first.receive(), second.receive():
                    assert look.obstacle is None and "main" in functions(look.threads[0]), look
                    assert "t" not in [thread.state for thread in look.threads]
        assert_all_signals_came(process)


def test_killing_ranktop_or_its_agent(node):
    with started(node, build("signals.c")) as process:
        node.run("/usr/bin/python3", readable_copy("stacks/killer.py"), process.pid, 200, timeout=300)
        wait_until(lambda: not node.pids_of("ranktop-agent"), "the agents to end")
        statuses = node.run("sh", "-c", f"cat /proc/{process.pid}/task/*/status").stdout
        assert re.findall(r"State:\t(.)", statuses) == ["R", "R"]
        assert re.findall(r"TracerPid:\t(\d+)", statuses) == ["0", "0"]
        assert_all_signals_came(process)


def test_another_users_process_is_refused(cluster, node):
    with started(node, build("awkward.c")) as process, Agent(cluster.host("n01", "bob"), [process.pid]) as agent:
        (look,) = agent.look()
    assert f"another user (uid {node.uid})" in look.obstacle and look.threads[0].frames == []
