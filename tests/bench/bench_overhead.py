"""What an open dashboard costs: the job that it watches, the login node and the scheduler."""

import contextlib
import re
import statistics
import time

from harness import Cluster, compile_program, wait_until
from probe import Probe

RUNS = 11
IDLE_SECONDS = 60


def agents_cpu_seconds(cluster, job):
    """Of the agents on the job's nodes, to the nanosecond, which /proc does not give."""
    script = "import sys, time; print(sum(time.clock_gettime(~int(pid) << 3 | 2) for pid in sys.argv[1:]))"
    nodes = [cluster.host(rank.node) for rank in job.ranks]
    return sum(float(node.run("python3", "-c", script, *node.pids_of("ranktop-agent")).stdout) for node in nodes)


def compute_seconds(cluster, program, watched):
    """The job's own time, and the percentage of a core that each of its agents used meanwhile."""
    with cluster.launch("sbatch-srun-pmix", program, nodes=2, per_node=1) as job, \
            Probe(cluster.alice, job.id) if watched else contextlib.nullcontext() as probe:
        if watched:
            probe.wait_for("compute.c")
        start, before = time.monotonic(), agents_cpu_seconds(cluster, job)
        (job.folder / "go").touch()
        while watched and "took" not in job.output:
            probe.idle(0.5)
        took = float(wait_until(lambda: re.search(r"took (\S+)\n", job.output), interval=0.5)[1])
        share = (agents_cpu_seconds(cluster, job) - before) / (time.monotonic() - start) / len(job.ranks)
        return took, 100 * share


def slowdown(cluster):
    program = compile_program("compute.c", "openmpi", flags=("-g", "-O2"), cheap_wait=False)
    alone, _, watched, shares = zip(*(compute_seconds(cluster, program, False) + compute_seconds(cluster, program, True)
                                      for _ in range(RUNS)))
    for name, times in [("alone", alone), ("watched", watched)]:
        print(f"a compute-bound job, {name}: median {statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})")
    print(f"  slower by {100 * (statistics.median(watched) / statistics.median(alone) - 1):.2f}%; target 1%")
    print(f"  each agent used {statistics.median(shares):.2f}% of a core ({min(shares):.2f} to {max(shares):.2f})")


def idle(cluster):
    alice = cluster.alice
    folder = alice.make_folder()
    for command in ("squeue", "sinfo", "scontrol"):
        alice.write(folder / command, f'#!/bin/sh\necho >>{folder}/calls\nexec /usr/bin/{command} "$@"\n', 0o755)
    with cluster.launch("sbatch-srun-pmix", nodes=4, per_node=8) as job:
        for name, arguments, sign in [("the job list", [], "running"), ("a hung job of 32 ranks", [job.id], "HUNG")]:
            with Probe(alice, *arguments, env={"PATH": f"{folder}:{alice.path}"}) as probe:
                probe.wait_for(sign)
                probe.idle(2)
                (folder / "calls").write_text("")
                before = probe.cpu_seconds, probe.children_cpu_seconds
                probe.idle(IDLE_SECONDS)
                own, children = (100 * (now - then) / IDLE_SECONDS
                                 for now, then in zip((probe.cpu_seconds, probe.children_cpu_seconds), before))
                print(f"idle on {name}: {own:.2f}% of a core, and {children:.2f}% in its agent here and squeue; "
                      f"{len((folder / 'calls').read_text())} scheduler calls in {IDLE_SECONDS} s; targets 0.5% and 6")


with Cluster() as lab:
    slowdown(lab)
    idle(lab)
