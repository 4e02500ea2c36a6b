"""One agent against `eu-stack -s -i`: the CPU time for every thread of 32 Open MPI ranks, and the hold of a rank."""

import re
import statistics
import time
from bisect import bisect

from harness import LocalHost, compile_program, line_of, wait_until
from harness.agent import Agent, functions
from harness.jobs import MPI_ENVIRONMENT
from harness.sampling import wrapper_for
from harness.stacks import started
from peers import EuStack, compare, peak_megabytes

RANKS = 32
TURNS = 5
LATER_CAPTURES = 20
HOLDS = 40
CALL_LINE = line_of("hang.c", "MPI_Allreduce(&")


def check(looks):
    assert not any(thread.cut for thread in (look.threads[0] for look in looks))
    places = [(frame.function, frame.line) for look in looks for frame in look.threads[0].frames]
    assert places.count(("residual", CALL_LINE)) == RANKS - 1 and "await_halo" in dict(places)


def agent_turn(host, pids):
    """The CPU time from the agent's start to its first report, that of each later one, and its memory."""
    with Agent(host, pids) as agent:
        check(agent.look())
        first = agent.cpu_seconds
        for _ in range(LATER_CAPTURES):
            time.sleep(0.02)  # so that every waiting rank has polled since the last look
            check(agent.look())
        return first * 1000, (agent.cpu_seconds - first) / LATER_CAPTURES * 1000, peak_megabytes(agent.pid)


def peer_turn(host, pids):
    peer = EuStack(host, pids)
    assert peer.output.count(f"hang.c:{CALL_LINE}") == RANKS - 1 and "await_halo" in peer.output
    return peer.cpu_seconds * 1000, peer.megabytes


def measure_cpu(host):
    command = ("mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n", RANKS,
               compile_program("hang.c", "openmpi", ("-g", "-O2")))
    with host.spawn(*command, env=MPI_ENVIRONMENT) as job:
        wait_until(lambda: job.stdout.count("\n") == RANKS, lambda: job.stderr, timeout=300)
        pids = [int(pid) for pid in re.findall(r"pid (\d+)", job.stdout)]
        turns = [(*agent_turn(host, pids), *peer_turn(host, pids)) for _ in range(TURNS)]
    first, later, megabytes, peer, peer_megabytes = zip(*turns)
    compare(f"CPU time of the first capture of {RANKS} ranks", "ms", first, peer, "1/25")
    compare("CPU time of each later capture", "ms", later, peer, "1/200")
    compare("Peak memory", "MB", megabytes, peer_megabytes, "under 40 MB")


def spans_of(look):
    spans = []
    for _ in range(HOLDS):
        start = time.monotonic_ns()
        assert look()
        spans.append((start, time.monotonic_ns()))
        time.sleep(0.002)
    return spans


def median_loss(gaps, spans, combine):
    """In microseconds: the median over the looks of `combine` on the gaps that ended during each."""
    ends = [end for end, _ in gaps]
    return statistics.median(combine([0, *(length for _, length in gaps[bisect(ends, start):bisect(ends, end)])])
                             for start, end in spans) / 1000


def measure_hold(host):
    program = compile_program("stacks/held.c", "openmpi", ("-g", "-O2"), cheap_wait=False)
    with started(host, "env", "OMPI_MCA_ess_singleton_isolated=1", program) as process, \
            Agent(host, [process.pid], wrapper=wrapper_for("perf")) as agent, \
            Agent(host, [process.pid], wrapper=wrapper_for("stops")) as stopping:
        looks = (lambda: "watch_clock" in functions(agent.look()[0].threads[0]),
                 lambda: "watch_clock" in functions(stopping.look()[0].threads[0]),
                 lambda: "watch_clock" in EuStack(host, [process.pid]).output)
        ours, stopped, theirs = zip(*([spans_of(look) for look in looks] for _ in range(TURNS)))
        start = time.monotonic()
        for _ in range(1000):
            agent.look()
        rate = 1000 / (time.monotonic() - start)
        process.signal("USR1")
        process.wait()
        gaps = [tuple(map(int, line.split())) for line in process.stdout.splitlines()[1:]]
    peer = [median_loss(gaps, spans, max) for spans in theirs]
    for title, turns, combine in [("Longest gap in a running rank's own clock, by a perf event", ours, max),
                                  ("All its gaps in a look added up, against the peer's longest alone", ours, sum),
                                  ("Longest gap where perf events are refused", stopped, max)]:
        compare(title, "us", [median_loss(gaps, spans, combine) for spans in turns], peer, "1/4")
    print(f"  one agent takes this rank {rate:.0f} times a second")


with LocalHost() as local:
    measure_cpu(local)
    measure_hold(local)
