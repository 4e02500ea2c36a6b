"""What an open dashboard costs: the job that it watches, the login node and the scheduler."""

import contextlib
import re
import statistics

from harness import Cluster, compile_program, wait_until
from probe import Probe

RUNS = 11
IDLE_SECONDS = 60


def compute_seconds(cluster, program, watched):
    with cluster.launch("sbatch-srun-pmix", program, nodes=2, per_node=1) as job, \
            Probe(cluster.alice, job.id) if watched else contextlib.nullcontext() as probe:
        if watched:
            probe.wait_for("compute.c")
        (job.folder / "go").touch()
        while watched and "took" not in job.output:
            probe.idle(0.5)
        took, lost = wait_until(lambda: re.search(r"took (\S+), lost (\S+)\n", job.output), interval=0.5).groups()
        return float(took), 100 * float(lost) / float(took)


def slowdown(cluster):
    program = compile_program("compute.c", "openmpi", flags=("-g", "-O2"), cheap_wait=False)
    turns = [[compute_seconds(cluster, program, each) for each in (False, True)] for _ in range(RUNS)]
    medians = []
    for name, runs in zip(("alone", "watched"), zip(*turns)):
        times, lost = zip(*runs)
        medians.append(statistics.median(times))
        print(f"a compute-bound job, {name}: median {medians[-1]:.3f} s ({min(times):.3f} to {max(times):.3f}); "
              f"a rank was off its core for {statistics.median(lost):.2f}% of it ({min(lost):.2f} to {max(lost):.2f})")
    print(f"  slower by {100 * (medians[1] / medians[0] - 1):.2f}%; target 1%")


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
