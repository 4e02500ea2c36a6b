"""What the agent's reader tells of ranks that wait in every way, against what their scripts say."""

import platform
import random

import pytest

from harness import wait_until
from harness.mpi_libraries import command_for
from harness.waits import CALLS, Script, check, read_states, running, running_script

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has replicas")

# Whether a message has arrived depends on the transport, and a collective's frames may have dropped these two.
NEVER_SURE = {"other unexpected", "bytes", "root"}
SENDS = {"other send", "awaited send: peer", "awaited send: tag", "awaited send: bytes"}


def assert_read(host, script, pids, excused=()):
    """No value is ever wrong, and the rest comes once the ranks have reached their calls."""
    lacking = dict.fromkeys(range(script.size))

    def read_the_rest():
        for rank, state in zip(list(lacking), read_states(host, [pids[rank] for rank in lacking])):
            wrong, missing = check(script, rank, state)
            assert not wrong, f"{script.truths[rank]}\n{state}"
            lacking[rank] = (script.truths[rank].operation, set(missing) - NEVER_SURE - set(excused), state["obstacle"])
            if not lacking[rank][1]:
                del lacking[rank]
        return not lacking

    wait_until(read_the_rest, lambda: f"these to be read: {lacking}")


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_commonest_calls(local, library):
    script = Script(["recv", "waitall", "allreduce", "outside"], seed=1)
    with running_script(local, script, library, "shm", "c") as (_, pids):
        assert_read(local, script, pids)


# Each three rows in turn have every call between them.
SETUPS = [
    ("openmpi", "shm", "c", ()), ("openmpi", "tcp", "mpi_f08", ()), ("openmpi", "tcp", "python", ()),
    ("mpich", "shm", "c", ()), ("mpich", "shm", "mpif.h", ()), ("mpich", "tcp", "mpi", ()),
    ("openmpi", "ucx", "c", ()), ("openmpi5", "shm", "c", ()), ("mpich43", "shm", "c", SENDS),
]


@pytest.mark.slow
@pytest.mark.parametrize("number", range(len(SETUPS)), ids=["-".join(setup[:3]) for setup in SETUPS])
def test_every_call(local, number):
    *setup, excused = SETUPS[number]
    calls = random.Random(number // 3).sample(CALLS, len(CALLS))[number % 3::3]
    script = Script(calls, seed=number)
    with running_script(local, script, *setup) as (_, pids):
        assert_read(local, script, pids, excused)


@pytest.mark.slow
def test_an_exchange_is_not_taken_for_an_earlier_receive(local):
    """Open MPI's MPI_Sendrecv drops its arguments, and its frames may still point to another request."""
    script = Script(random.Random(314).sample(CALLS, 3), seed=314)
    with running_script(local, script, "openmpi", "shm", "mpi") as (_, pids):
        state = wait_until(lambda: [each for each in read_states(local, pids[2:]) if each["call"]], "its call")[0]
        assert state["call"] == "MPI_Sendrecv" and check(script, 2, state)[0] == []


@pytest.mark.slow
def test_a_call_that_was_reached_by_a_tail_call_is_named(local):
    with running_script(local, Script(["waitall", "outside"], seed=1), "mpich43", "shm", "c") as (_, pids):
        wait_until(lambda: "MPI_Waitall" in local.ranktop("stack", f"pid:{pids[0]}", status=(0, 3)).stdout, "its name")


@pytest.mark.slow
@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_a_thread_is_told_from_another_that_waits(local, library):
    command, env = command_for(library, "shm", "waits/threads", "c++", 2)
    with running(local, command, 2, env) as (_, pids):
        def receives():
            return [(each["awaited"], each["peer"], each["tag"], each["bytes"])
                    for each in read_states(local, pids[:1])[0]["messages"]]

        wait_until(lambda: receives() == [(True, 1, 5, 40), (False, 1, 6, 48)], lambda: str(receives()))


@pytest.mark.slow
def test_a_stopped_rank_shows_its_queues(local):
    script = Script(["waitall", "ssend", "send"], seed=4)
    with running_script(local, script, "openmpi", "shm", "c") as (_, pids):
        assert_read(local, script, pids)
        local.run("kill", "-STOP", *pids)
        wait_until(lambda: {local.state_of(pid) for pid in pids} == {"T"})
        for rank, state in enumerate(read_states(local, pids)):
            wrong, missing = check(script, rank, state)
            assert not wrong and all(each in ("call", "the whole wait") or each.endswith(": awaited") for each in missing)
        assert {local.state_of(pid) for pid in pids} == {"T"}


def could_be_in_the_ring(rank, size, message):
    sender, receiver = (rank, (rank + 1) % size) if message["kind"] == "send" else ((rank - 1) % size, rank)
    tags = [1000 * sender + 10 * receiver + way for way in range(8)]
    return message["peer"] in (-1, sender + receiver - rank) and any(
        message["tag"] in (-1, tag) and message["bytes"] in (-1, 4 * (tag + 1) * (200 if tag % 2 else 1)) for tag in tags)


@pytest.mark.slow
@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_a_running_job_that_is_read_100_times_gets_the_right_results(local, library):
    command, env = command_for(library, "shm", "waits/ring", "c", 2)
    with running(local, command, 2, env) as (job, pids):
        for _ in range(2):
            for number, state in enumerate(read_states(local, pids * 25)):
                assert state["communicators"], state
                assert all(could_be_in_the_ring(number % 2, 2, each) for each in state["messages"]), state
                assert state["root"] in (-1, 1) and state["bytes"] in (-1, 4), state
        local.run("touch", f"/proc/{pids[0]}/cwd/enough")
        assert job.wait() == 0 and job.stdout.count("is right") == 2
