"""Asks `ranktop why` once about each live job of harness/corpus_unseen.py, with the default window.

An optional argument, such as '*_tag', picks jobs by name. Whether the sentence names the mistake is left to the reader.
"""

import fnmatch
import sys

from harness import Cluster, corpus, corpus_unseen, recordings


def score(case, answer):
    return ("false alarm" if answer["verdict"] == "hung" != case.verdict
            else "innocent rank" if recordings.blames_the_innocent(case, answer)
            else "right" if recordings.is_right(case, answer) else "wrong")


def main(pattern="*"):
    cases = [case for case in (*corpus_unseen.CASES, *corpus_unseen.DEADLOCKS, *corpus_unseen.LATER_DEADLOCKS)
             if fnmatch.fnmatch(case.name, pattern)]
    if not cases:
        sys.exit(f"no job of tests/harness/corpus_unseen.py has a name like {pattern!r}")
    with Cluster() as cluster:
        for case in cases:
            with corpus_unseen.launch(cluster, case) as job:
                answer = corpus.ask(cluster, job)
            label = f"{case.suspects}: {case.mistake}" if case.mistake else case.suspects
            print(f"{score(case, answer)}: {case.name} [{label}]: {answer['verdict']}, {answer['seconds']:.1f} s: "
                  f"{answer['summary']}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:2])
