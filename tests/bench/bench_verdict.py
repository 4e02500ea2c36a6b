"""Scores the verdict on the corpus, and prints the table of docs/verdict.md."""

import argparse
import statistics
import sys

from harness import Cluster, corpus

LIMIT_SECONDS = 5


def row(label, results):
    runs = [(case, answer) for case, answers in results.items() for answer in answers]
    right = [answer for case, answer in runs if case.is_right(answer)]
    seconds = [answer["seconds"] for _, answer in runs]
    cells = [label, len(results), len(runs), len(right), sum(answer["seconds"] <= LIMIT_SECONDS for answer in right),
             sum(answer["verdict"] == "hung" for _, answer in runs), f"{statistics.median(seconds):.1f} s",
             f"{max(seconds):.1f} s"]
    return "| " + " | ".join(map(str, cells)) + " |"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--at-once", type=int, default=4, help="jobs that run side by side")
    options = parser.parse_args()
    with Cluster() as cluster:
        results = corpus.judge_all(cluster, corpus.CASES, options.at_once, options.runs)
        for case, stage in corpus.STAGED.items():
            results[case] = [stage(cluster, case) for _ in range(options.runs)]

    failed = {case: results.pop(case) for case in list(results) if isinstance(results[case], BaseException)}
    print(f"| Jobs | Count | Runs | Right | Right within {LIMIT_SECONDS} s | Called hung | Median | Slowest |")
    print("|---" * 8 + "|")
    for kind, hangs in (("Hung", True), ("Healthy", False)):
        for mpi, name in (("openmpi", "Open MPI"), ("mpich", "MPICH"), (None, "no MPI")):
            chosen = {case: answers for case, answers in results.items() if (case.hangs, case.mpi) == (hangs, mpi)}
            print(row(f"{kind}, {name}", chosen))
    for case, answers in results.items():
        for answer in answers:
            if not case.is_right(answer):
                print(f"wrong: {case.name}: {answer['verdict']} [{answer['suspects']}]: {answer['summary']}")
    for case, error in failed.items():
        print(f"did not run: {case.name}: {error}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
