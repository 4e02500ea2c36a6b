"""A new agent against `eu-stack -s -i`: a C++ program with over 200 MB of debug information, and 1,000 threads."""

import time

from harness import LocalHost, readable_copy
from harness.agent import Agent
from harness.places import cache, check_call, digest
from harness.stacks import build, started
from peers import EuStack, compare, peak_megabytes

TURNS = 5
DEBUG_BYTES = 210 << 20


def large_program():
    """classes.cpp, linked in the middle of many copies of one unit that uses much of the standard library."""
    ballast = readable_copy("stacks/ballast.cpp")
    own = build("classes.cpp", "-g", "-O2", "-c")
    folder = cache("programs", digest(ballast, own))
    program = folder / "large"
    if not program.exists():
        check_call("g++", "-g", "-c", ballast, "-o", folder / "ballast.o")
        sections = [line.split() for line in check_call("size", "-A", folder / "ballast.o").splitlines()]
        size = sum(int(row[1]) for row in sections if row and row[0] in (".debug_info", ".debug_line"))
        half = [folder / "ballast.o"] * (DEBUG_BYTES // size // 2 + 1)
        check_call("g++", *half, own, *half, "-o", folder / "unfinished")
        (folder / "unfinished").rename(program)
    return program


def agent_turn(host, pid, function, count):
    """Milliseconds from the agent's start until names and until lines, its CPU time, and its memory."""
    start = time.monotonic()
    with Agent(host, [pid]) as agent:
        agent.ask()
        (look,) = agent.receive()
        names = time.monotonic() - start
        assert any(frame.function == function for thread in look.threads for frame in thread.frames)
        while agent.lines_pending:
            (look,) = agent.receive()
        lines = time.monotonic() - start
        assert sum(frame.function == function and frame.line > 0
                   for thread in look.threads for frame in thread.frames) == count
        return names * 1000, lines * 1000, agent.cpu_seconds * 1000, peak_megabytes(agent.pid)


def peer_turn(host, pid, function, count):
    peer = EuStack(host, [pid])
    assert peer.output.count(function) == count, peer.output
    return peer.seconds * 1000, peer.cpu_seconds * 1000, peer.megabytes


def measure(host, title, command, function, count):
    with started(host, *command) as process:
        turns = [(*agent_turn(host, process.pid, function, count), *peer_turn(host, process.pid, function, count))
                 for _ in range(TURNS)]
    names, lines, cpu, megabytes, peer_wall, peer_cpu, peer_megabytes = zip(*turns)
    compare(f"{title}: until names", "ms", names, peer_wall, "at once")
    compare(f"{title}: until lines", "ms", lines, peer_wall, "less")
    compare(f"{title}: CPU time", "ms", cpu, peer_cpu, "less")
    compare(f"{title}: peak memory", "MB", megabytes, peer_megabytes, "less")


with LocalHost() as local:
    large = large_program()
    measure(local, f"C++ program of {large.stat().st_size >> 20} MB", [large], "solver::Driver::run", 1)
    measure(local, "1,000 threads", [build("awkward.c", "-g", "-O2"), "threads", 1000], "idle", 999)
