"""Asks `ranktop why` once about each live job of harness/corpus_unseen.py, with the default window."""

from harness import Cluster, corpus, corpus_unseen, recordings


def main():
    with Cluster() as cluster:
        for case in corpus_unseen.CASES:
            with corpus_unseen.launch(cluster, case) as job:
                answer = corpus.ask(cluster, job)
            score = ("false alarm" if answer["verdict"] == "hung" != case.verdict
                     else "innocent rank" if recordings.blames_the_innocent(case, answer)
                     else "right" if recordings.is_right(case, answer) else "wrong")
            print(f"{score}: {case.name} [{case.suspects}]: {answer['verdict']}, {answer['seconds']:.1f} s: {answer['summary']}",
                  flush=True)


if __name__ == "__main__":
    main()
