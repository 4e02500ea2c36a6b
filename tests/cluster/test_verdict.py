"""`ranktop why` on the corpus of real jobs. tests/bench/bench_verdict.py repeats and times them."""

import pytest

from harness import corpus, line_of, wait_until

EXIT_CODES = {"progressing": 0, "hung": 10, "slow": 11, "unknown": 12}

# The second batch takes its two MPIs in turns.
CASES = corpus.HUNG + corpus.HEALTHY + [
    case for index, case in enumerate(corpus.SECOND_BATCH) if index % 4 in (0, 3) and not case.blind_spot]


def case_named(name):
    (case,) = [case for case in corpus.CASES if case.name == name]
    return case


@pytest.fixture(scope="module")
def answers(cluster):
    return corpus.judge_all(cluster, CASES, at_once=10, ask_again=True)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_corpus(answers, case):
    """A hang may be missed once, as a job may not have reached it yet. A healthy job is never called hung."""
    if isinstance(answers[case], BaseException):
        raise answers[case]
    assert case.hangs or all(answer["verdict"] != "hung" for answer in answers[case]), answers[case]
    answer = answers[case][-1]
    assert case.is_explained(answer), answer
    assert answer["status"] == EXIT_CODES[answer["verdict"]]


def test_summary(answers):
    summary = answers[case_named("self_deadlock-openmpi")][-1]["summary"]
    assert summary.startswith("rank 1 on n0")
    assert summary.endswith(f" is stuck in lock_twice, hung.c:{line_of('corpus/hung.c', 'the second lock')}, waiting for"
                            " a mutex that it holds itself; the other 3 wait in MPI_Allreduce")


@pytest.mark.parametrize("case", corpus.STAGED, ids=lambda case: f"{case.cause}-{case.mpi}")
def test_staged(cluster, case):
    answer = corpus.STAGED[case](cluster, case)
    assert case.is_explained(answer), answer


def test_two_watchers_do_not_mislead_each_other(cluster, alice):
    """Each one's looks wake the ranks, which the other must take neither for progress nor for polling."""
    with corpus.launch(cluster, case_named("long_sleep-mpich")) as asleep, \
            corpus.launch(cluster, case_named("sleep_loop-mpich-O0")) as stuck:
        asked = [(alice.spawn("ranktop", "why", job.id), code) for job, code in [(asleep, 11), (stuck, 10)] * 2]
        for process, code in asked:
            with process:
                assert process.wait() == code, process.stdout


def test_live_verdict_holds_and_then_follows_the_job(cluster, alice):
    with corpus.launch(cluster, case_named("stopped-mpich")) as job, alice.spawn("ranktop", "watch", job.id) as watch:
        wait_until(lambda: "hung" in watch.stdout, lambda: watch.stdout + watch.stderr)
        cluster.host(job.ranks[1].node).run("kill", "-s", "CONT", job.ranks[1].pid)
        watch.wait()
        assert watch.stdout.count("is stopped") == 1, watch.stdout
