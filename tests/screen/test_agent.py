"""The agent by itself, spoken to directly."""

import contextlib
import os
import re
import signal
import subprocess
import types

import pytest

from harness import compile_program, wait_until
from harness.protocol import STACKS, Agent
from harness.places import SANITIZED


@contextlib.contextmanager
def launch(host, *commands, env=None):
    """Each command is a rank under a shell that plays the launcher."""
    lines = [f"RANKTOP_LAUNCH=$$ RANKTOP_RANK={number} RANKTOP_SIZE={len(commands)} {command} &"
             for number, command in enumerate(commands)]
    with host.spawn("bash", "-c", "\n".join([*lines, "wait"]), env=env) as head:
        yield head


def reported_pids(head, count):
    wait_until(lambda: head.stdout.count("\n") >= count, lambda: head.stderr)
    return {int(rank): int(pid) for rank, pid in re.findall(r"rank (\d+) on \S+ pid (\d+)", head.stdout)}


def pids(ranks):
    return {number: rank.pid for number, rank in ranks.items()}


class OwnAgent(Agent):
    """Other tests may run ranks as the same user."""

    head = None

    @property
    def ranks(self):
        return {rank.number: rank for rank in self.slots.values()
                if self.launches[rank.launch].get("key", "").endswith(f"-{self.head.pid}")}


@contextlib.contextmanager
def watching(host, *commands, env=None):
    with launch(host, *commands, env=env) as head, OwnAgent(host) as agent:
        agent.head = head
        yield head, agent


@pytest.fixture(scope="module")
def awkward():
    return compile_program("awkward.c")


def test_ranks_are_the_programs_under_their_wrappers(local, awkward):
    script = local.write("wrap", '#!/bin/sh\n"$@" | cat\n', 0o755)
    commands = [f"{awkward} workers", f"{script} {awkward} workers", f"timeout --foreground 600 {script} {awkward}",
                f"{script} {awkward} hidden"]
    with watching(local, *commands, env={"MASTER_ADDR": "n07"}) as (head, agent):
        expected = reported_pids(head, 4)
        assert pids(agent.look()) == expected
        ours = agent.launches[agent.ranks[0].launch]
        assert (ours["head"], ours["size"], ours["program"]) == (head.pid, 4, "awkward")
        assert ours["variables"] == {"MASTER_ADDR": "n07"} and ours["output"].endswith("/stdout")
        ranks = agent.look(STACKS)
        assert all("wait_for_ever" in ranks[number].stack for number in range(3))
        assert ranks[3].stack is None and ranks[3].obstacle


def test_an_exec_is_noticed(local, awkward):
    gate = local.make_folder() / "gate"
    script = local.write("late.sh", f"#!/bin/sh\nuntil [ -e {gate} ]; do sleep 0.05; done\nexec {awkward}\n", 0o755)
    with watching(local, script) as (head, agent):
        waiting = agent.look_until(lambda ranks: ranks)[0].pid
        assert {(agent.look()[0].pid, agent.ranks[0].program) for _ in range(20)} == {(waiting, "late.sh")}
        gate.touch()
        assert reported_pids(head, 1) == {0: waiting}
        assert agent.look(STACKS)[0].program == "awkward" and "wait_for_ever" in agent.ranks[0].stack


def test_signals_states_and_orphans(local, awkward):
    with watching(local, awkward, awkward, awkward) as (head, agent):
        reported_pids(head, 3)
        first, second, third = (agent.look()[number] for number in range(3))
        impostor = types.SimpleNamespace(pid=third.pid, started=third.started - 1)
        assert agent.signal(signal.SIGSTOP, first, impostor) == ["sent", "gone"]
        agent.look_until(lambda ranks: ranks[0].state == "stopped")
        assert third.state == "running"

        head.signal("STOP")  # so that the rank stays a zombie
        wait_until(lambda: local.state_of(head.pid) == "T")
        assert agent.signal(signal.SIGKILL, second) == ["sent"]
        agent.look_until(lambda ranks: ranks[1].state == "aborted")
        assert agent.signal(signal.SIGTERM, second) == ["gone"]
        assert not third.orphan

        agent.signal(signal.SIGCONT, first)
        head.signal("KILL")
        assert agent.look_until(lambda ranks: ranks[2].orphan)[1].state == "aborted"


def test_detail_masks_secrets(local, awkward):
    env = {"MY_API": "hunter2", "SLURM_JWT": "hunter2", "OMP_NUM_THREADS": "4"}
    with watching(local, f"{awkward} workers", env=env) as (head, agent):
        reported_pids(head, 1)
        detail = agent.detail(agent.look()[0])
        assert "hunter2" not in str(detail) and "OMP_NUM_THREADS=4" in detail["environment"]
        assert detail["command"] == [str(awkward), "workers"] and detail["directory"] == str(local.home)
        assert len(detail["children"]) == 2 and "0 /dev/null" in detail["files"]
        assert "wait_for_ever" in agent.stacks[detail["threads"][0][4]]
        assert "MY_API=hunter2" in agent.detail(agent.ranks[0], reveal=True)["environment"]


def test_a_rank_in_d_state_costs_only_itself(local, awkward):
    with watching(local, f"{awkward} vfork", awkward) as (head, agent):
        stuck = reported_pids(head, 2)[0]
        wait_until(lambda: local.state_of(stuck) == "D")
        assert agent.look()[0].pid == stuck
        assert "wait_for_ever" in agent.look(STACKS)[1].stack


def test_it_reports_by_itself_and_ignores_what_is_not_for_it(local):
    with Agent(local) as agent:
        print("nonsense", file=agent.process.stdin)
        agent.send("quit", 0, address="another")
        agent.plan(interval=10)
        assert [agent.expect("report")["serial"] for _ in range(3)] == [1, 1, 1]
        agent.send("quit", 0, address="*")
        assert agent.process.wait(60) == 0


def test_in_a_step_only_term_ends_it(local):
    with Agent(local, "--in-step") as agent:
        for name in ["USR1", "USR2", "HUP", "INT", "QUIT", "TSTP", "ALRM", "RTMIN"]:
            local.run("kill", "-s", name, agent.pid)
        agent.look()
        local.run("kill", "-s", "TERM", agent.pid)
        assert agent.process.wait(60) == 0


def test_a_full_output_does_not_hold_it(local, awkward):
    with watching(local, awkward, env={f"OMP_{number}": "x" * 60000 for number in range(4)}) as (head, agent):
        reported_pids(head, 1)
        rank = agent.look()[0]
        agent.send("detail", 1, 0, rank.pid, rank.started)
        os.read(agent.process.stdout.fileno(), 1)
        agent.send("signal", 1, 9, rank.pid, rank.started)
        wait_until(lambda: local.state_of(rank.pid) is None)
    assert agent.process.returncode == 0


@pytest.mark.skipif(SANITIZED, reason="the sanitizers need shared libraries")
def test_it_needs_no_library(prefix):
    headers = subprocess.check_output(["readelf", "-l", prefix / "libexec/ranktop/ranktop-agent"], text=True)
    assert "LOAD" in headers and "INTERP" not in headers
