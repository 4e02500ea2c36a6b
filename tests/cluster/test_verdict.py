"""The verdict on live jobs, which keeps the sensors honest. screen/test_recordings.py has the whole corpus."""

import json

import pytest

from harness import corpus, line_of, readable_copy, wait_until

EXIT_CODES = {"progressing": 0, "hung": 10, "slow": 11, "unknown": 12}
QUICK = ["--window", "1", "--interval", "0.25"]


def case_named(name):
    (case,) = [case for case in corpus.CASES if case.name == name]
    return case


# Between them, they need every sensor.
CASES = [case_named(name) for name in (
    "self_deadlock-openmpi", "lock_of_a_rank-mpich", "crash_handler-mpich", "data_loader-openmpi", "socket_ring-1node",
    "drowsy_probes-mpich-O0", "marker_file-openmpi", "heap_only-mpich", "file_only-openmpi", "child_only-mpich",
    "calendar_watch-openmpi", "steady_deadline-mpich", "long_collective-openmpi")]


@pytest.fixture(scope="module")
def answers(cluster):
    return corpus.judge_all(cluster, CASES, at_once=4)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_corpus(answers, case):
    if isinstance(answers[case], BaseException):
        raise answers[case]
    (answer,) = answers[case]
    assert case.is_explained(answer), answer
    assert answer["status"] == EXIT_CODES[answer["verdict"]]


def test_summary(answers):
    summary = answers[case_named("self_deadlock-openmpi")][-1]["summary"]
    assert summary.startswith("rank 1 on n0")
    assert summary.endswith(f" is stuck in lock_twice, hung.c:{line_of('corpus/hung.c', 'the second lock')}, waiting for"
                            " a mutex that it holds itself; the other 3 wait in MPI_Allreduce for it")


@pytest.mark.slow
@pytest.mark.parametrize("case", corpus.STAGED, ids=lambda case: f"{case.cause}-{case.mpi}")
def test_staged(cluster, case):
    answer = corpus.STAGED[case](cluster, case, corpus.ask)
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


def test_a_replay_gives_the_live_verdict(cluster, alice):
    with corpus.launch(cluster, case_named("lone_collective-mpich")) as job:
        alice.ranktop("record", job.id, "-o", job.folder / "recording", "--for", "3", "--window", "1")
        live = alice.ranktop_json("why", job.id, "--window", "1", status=10)
        replayed = alice.ranktop_json("why", "--from", job.folder / "recording", "--window", "1", status=10)
    assert live["basis"] == "inferred" and "probably" in live["summary"]
    assert all(live[key] == replayed[key] for key in ("cause", "basis", "suspects", "summary"))


def verdicts(watch):
    lines = [json.loads(line) for line in watch.stdout.splitlines(keepends=True) if line.endswith("\n")]
    return [line for line in lines if line["event"] == "verdict"]


def start_retries(cluster, scenario):
    return cluster.launch("srun-pmix", readable_copy("python/retries.py"), [scenario], nodes=3, per_node=1,
                          wrapper=["/usr/bin/python3"])


@pytest.mark.slow
def test_watch_does_not_flap_on_a_job_that_works_in_fits(cluster, alice):
    with start_retries(cluster, "in_fits") as job, alice.spawn("ranktop", "watch", job.id, "--json", *QUICK) as watch:
        wait_until(lambda: job.output.count("step") >= 15, timeout=90)
        told = verdicts(watch)
    assert 1 <= len(told) <= 4 and all(each["ranks"] in ("", "2") and each["to"] != "hung" for each in told), told


def test_slow_for_ends_an_endless_retry(cluster, alice):
    with start_retries(cluster, "endless") as job:
        assert alice.ranktop_json("why", job.id, *QUICK, status=11)["suspects"] == "2"
        with alice.spawn("ranktop", "watch", job.id, "--json", "--slow-for", "3", "--on-hang", "kill", *QUICK,
                         cwd=job.folder) as watch:
            wait_until(lambda: cluster.state_of(job.ranks[2]) is None, lambda: watch.stdout + watch.stderr)
            (hung,) = [each for each in verdicts(watch) if each["to"] == "hung"][:1]
    assert hung["ranks"] == "2" and "--slow-for" in hung["detail"] and "probably" in hung["detail"]
