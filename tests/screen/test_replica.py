"""A replica runs the job's code, and nothing that this code does gets out of it."""

import contextlib
import os
import platform
import threading
from pathlib import Path

import pytest

from harness import Host, compile_program, wait_until
from harness.waits import Script, read_states, running, running_script

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has replicas")
RAN_TO_THE_END = "its MPI library has not started yet"
NO_ANSWER = "its MPI library gave no answer in the replica"


def unruly_rank(host, mischief):
    return running(host, [compile_program("waits/unruly_mpi.c"), mischief], 1)


def as_root(local):
    if os.geteuid() != 0:
        pytest.skip("needs root")
    return Host(local.name, "root", 0, local.home, enter=[])


@pytest.mark.parametrize("mischief, obstacles", [
    ("fork", [RAN_TO_THE_END]), ("write", [RAN_TO_THE_END]), ("scribble", [RAN_TO_THE_END]),
    ("kill", [NO_ANSWER]), ("crash", [NO_ANSWER]),
    *(pytest.param(mischief, [NO_ANSWER, "its replica ran out of time"], marks=pytest.mark.slow)
      for mischief in ("loop", "grow", "block"))])
def test_mischief_stays_inside(local, mischief, obstacles):
    with unruly_rank(local, mischief) as (rank, (pid,)):
        folder = Path(f"/proc/{pid}/cwd").readlink()
        (state,) = read_states(local, [pid], watch=0)
        assert state["obstacle"] in obstacles and state["partial"] and not state["communicators"]
        assert [path.name for path in folder.iterdir()] == ["mapped"] and not Path("/made").exists()
        rank.signal("USR1")
        assert rank.wait() == 0 and rank.stdout.splitlines()[1:] == ["unchanged"]


def sealed_replica_of(pid):
    """The status, descriptors, limits and mappings of the replica that read_mpi has made of that process, or None."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_text() != "ranktop-replica\n":
                continue
            status = dict(line.split(":", 1) for line in (process / "status").read_text().splitlines())
            if status["Seccomp"].strip() != "2" or str(pid) not in Path(
                    f"/proc/{status['PPid'].strip()}/cmdline").read_text().split("\0"):
                continue
            found = (status, [str(fd.readlink()) for fd in (process / "fd").iterdir()],
                     (process / "limits").read_text(), (process / "maps").read_text())
            if found[-1]:
                return found
    return None


def test_it_runs_as_the_ranks_owner_with_one_socket_and_no_file(local):
    root = as_root(local)
    with unruly_rank(local, "loop") as (_, (pid,)):
        def read_and_catch():
            reader = threading.Thread(target=read_states, args=(root, [pid], 0))
            reader.start()
            found = None
            while reader.is_alive() and not found:
                found = sealed_replica_of(pid)
            reader.join()
            return found

        status, descriptors, limits, mappings = wait_until(read_and_catch, "a replica to be seen")
        assert status["Uid"].split() == [str(local.uid)] * 4 and "0" not in (status["Gid"] + status["Groups"]).split()
        assert int(status["CapPrm"], 16) == 0 and status["NoNewPrivs"].strip() == "1"
        assert [name.partition(":")[0] for name in descriptors] == ["socket"]
        assert all("unlimited" not in line for line in limits.splitlines() if "cpu time" in line or "address" in line)
        assert all("memfd:ranktop-replica" in line for line in mappings.splitlines() if "/" in line)
        assert sealed_replica_of(pid) is None


def test_roots_code_is_never_run(local):
    root = as_root(local)
    with unruly_rank(root, "scribble") as (_, pids):
        assert "never run as root" in read_states(root, pids, watch=0)[0]["obstacle"]


def test_a_refusal_leaves_the_call_and_says_why(local):
    with running_script(local, Script(["recv", "outside"], seed=1), "mpich", "shm", "c") as (_, pids):
        def named():
            (state,) = read_states(local, pids[:1], watch=0, wrapper=["prlimit", "--fsize=1000000"])
            return state["call"] == "MPI_Recv" and state

        state = wait_until(named, "the call to be named")
        assert state["obstacle"] == "this node does not let a replica start: File too large" and state["partial"]
