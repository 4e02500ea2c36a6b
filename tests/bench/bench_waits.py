"""The graph of waits: its search on 100,000 simulated ranks, what it adds to `ranktop why`, and its answers live."""

import statistics
import subprocess
import sys
import time

from harness import Cluster, LocalHost, corpus, corpus_mistakes
from harness.places import BUILD
from harness.simulation import Simulation

RUNS = 5


def spread(values):
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def timed_why(host, job, cause, *flags, **options):
    start = time.monotonic()
    answer = host.ranktop_json("why", job, *flags, status=10, **options)
    assert cause in (None, answer["cause"]), answer
    return time.monotonic() - start


def one_node(cluster):
    for case in corpus.each_mpi(corpus_mistakes.mistake("c", "skipped_halo", (1, 32), 5, "missing-send", "5", launcher="own")):
        with corpus.launch(cluster, case) as job:
            without, with_graph = zip(*((timed_why(cluster.alice, job.id, None, "--no-replica"),
                                         timed_why(cluster.alice, job.id, case.cause)) for _ in range(RUNS)))
        print(f"{case.mpi}, 32 ranks on a node: why takes {spread(without)} s without the graph, {spread(with_graph)} s with it")


def live(cluster):
    right = total = 0
    for case, answers in corpus.judge_all(cluster, corpus_mistakes.CASES, at_once=3, runs=2).items():
        if isinstance(answers, BaseException):
            raise answers
        for answer in answers:
            total += 1
            right += case.is_explained(answer)
            if not case.is_explained(answer):
                print(f"wrong: {case.name}: {answer['summary']}")
    print(f"{len(corpus_mistakes.CASES)} deadlocks, live: the suspects and the mistake are right in {right} of {total} runs")


def simulated(host):
    for shape, first, cause in [("chain", 1, "missing-send"), ("ring", 0, "deadlock")]:
        environment = Simulation(host, 1000, 100, chain=first).environment
        snapshot = host.make_folder() / "snapshot"
        host.ranktop("save", "1", "-o", snapshot, env=environment, status=(0, 3), timeout=300)
        runs = [subprocess.check_output([BUILD / "tests/bench/search", snapshot], text=True).split() for _ in range(RUNS)]
        assert {run[2] for run in runs} == {cause}, runs
        print(f"a {shape} of 100,000 ranks: the verdict takes {spread([float(run[0]) for run in runs])} ms, the folded list "
              f"{spread([float(run[1]) for run in runs])} ms, and all of why "
              f"{spread([timed_why(host, '1', cause, env=environment) for _ in range(RUNS)])} s")


if __name__ == "__main__":
    parts = sys.argv[1:] or ["simulated", "one_node", "live"]
    with LocalHost() as local, Cluster() as running:
        for part, place in [(simulated, local), (one_node, running), (live, running)]:
            if part.__name__ in parts:
                part(place)
