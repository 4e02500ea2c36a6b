"""The verdict on every recording in tests/recordings/, and `record` and `why --from` as users run them."""

import gzip
import json
import stat

import pytest

from harness import recordings, wait_until
from harness.places import SOURCE

CASES = list(recordings.CASES.values())
FIRST_FORMAT = SOURCE / "tests/samples/recordings/version-1.gz"


@pytest.fixture(scope="module")
def answers():
    return recordings.replay(CASES)


def marked(case):
    reason = recordings.known_miss(case)
    return pytest.param(case, id=case.name, marks=[pytest.mark.xfail(reason=reason, strict=True)] if reason else [])


def test_every_recording_has_a_label():
    assert {path.stem for path in recordings.FOLDER.glob("*.gz")} == set(recordings.CASES)


@pytest.mark.parametrize("case", map(marked, CASES))
def test_verdict(answers, case):
    answer = answers[case.name]["first"]
    told = "\n".join([answer["summary"], *answer["evidence"]])
    assert recordings.is_right(case, answer), answer
    assert case.cause in (None, answer["cause"]) and all(word in told for word in getattr(case, "words", ())), answer


def test_no_healthy_job_is_called_hung_at_any_moment(answers):
    assert {case.name: answers[case.name]["hung"]["summary"] for case in CASES
            if case.verdict != "hung" and "hung" in answers[case.name]} == {}


def test_a_hang_stays_one(answers):
    assert [case.name for case in CASES if case.verdict == answers[case.name]["first"]["verdict"] == "hung"
            and answers[case.name]["last"]["verdict"] != "hung"] == []


def test_no_innocent_rank_is_blamed_as_a_fact(answers):
    for case in CASES:
        for answer in filter(None, map(answers[case.name].get, ("first", "hung", "last"))):
            assert (answer["basis"] == "inferred") == ("probably" in answer["summary"]), answer
            assert not recordings.blames_the_innocent(case, answer), (case.name, answer)


def copy_of(local, contents):
    path = local.make_folder() / "job.recording"
    path.write_bytes(contents)
    return path


def test_the_first_format_is_read(local):
    path = copy_of(local, FIRST_FORMAT.read_bytes())
    answer = local.ranktop_json("why", "--from", path, status=10)
    assert (answer["cause"], answer["basis"], answer["suspects"]) == ("stuck-rank", "observed", "1")
    assert "lock_twice" in local.ranktop("stack", "--from", path).stdout


def test_a_python_loop_that_is_seen_awake_once_has_not_moved(local):
    path = copy_of(local, FIRST_FORMAT.with_name("python-poll-seen-awake.gz").read_bytes())
    assert local.ranktop_json("why", "--from", path, status=10)["suspects"] == "0"


@pytest.mark.parametrize("name, words", [
    ("h5py-lone-flush", "(inside H5Fflush, snapshots.py:"), ("openmp_worker-mpich", "which is in compute, scenario.h:"),
    ("busy_lock_holder-mpich", "(flock), where work goes on"), ("chatty_mesher", "room in its standard output")])
def test_the_sentence_leads_to_the_place(answers, name, words):
    assert words in answers[name]["first"]["summary"]


def test_no_idle_worker_is_named_for_one_that_was_lost(local):
    path = copy_of(local, FIRST_FORMAT.with_name("pool-lost-worker.gz").read_bytes())
    assert "one of its 3 children, which all wait" in local.ranktop_json("why", "--from", path, status=10)["summary"]


def test_the_window_is_that_of_the_replay(local):
    path = copy_of(local, FIRST_FORMAT.read_bytes())
    assert local.ranktop_json("why", "--from", path, "--window", "1", status=10)["window_seconds"] == 1
    assert "shorter --window" in local.ranktop("why", "--from", path, "--window", "60", status=12).stderr


def test_a_wait_for_the_outside_becomes_a_hang(local):
    path = copy_of(local, recordings.path_of(recordings.CASES["outside-c-file"]).read_bytes())
    assert local.ranktop_json("why", "--from", path, status=11)["cause"] == "waiting-outside"
    answer = local.ranktop_json("why", "--from", path, "--hung-for", "5", status=10)
    assert (answer["cause"], answer["suspects"]) == ("waiting-outside", "2")


def test_an_unpacked_copy_with_crlf_and_unknown_facts_is_read(local):
    text = gzip.decompress(FIRST_FORMAT.read_bytes()).replace(b'"observation":{', b'"observation":{"later":[1],')
    path = copy_of(local, text.replace(b"\n", b"\r\n\r\n"))
    assert local.ranktop_json("why", "--from", path, status=10)["suspects"] == "1"


@pytest.mark.parametrize("spoil, words", [
    (lambda packed, text: packed[:-100], "cut short"),
    (lambda packed, text: text[:text.rindex(b'{"type":"end"')], "cut short at line"),
    (lambda packed, text: text.replace(b'"cpu_ns":', b'"cpu_ns":"x","other":'), "damaged at line"),
    (lambda packed, text: text.replace(b'"version":1', b'"version":2', 1), "upgrade ranktop"),
    (lambda packed, text: gzip.compress(bytes(1 << 20)), "not a ranktop snapshot"),
])
def test_a_bad_file_is_named(local, spoil, words):
    packed = FIRST_FORMAT.read_bytes()
    assert words in local.ranktop("why", "--from", copy_of(local, spoil(packed, gzip.decompress(packed))), status=1).stderr


def test_a_recording_holds_no_secret(local):
    program = "import os, threading\nkey = os.environ['TOKEN'] * 2\nprint(flush=True)\nthreading.Event().wait()"
    path = local.make_folder() / "job.recording"
    with local.spawn("/usr/bin/python3", "-c", program, "argument-hush", env={"TOKEN": "variable-hush"}) as process:
        wait_until(lambda: process.stdout)
        told = local.ranktop_json("record", f"pid:{process.pid}", "-o", path, "--for", "3")
    lines = gzip.decompress(path.read_bytes())
    assert b"hush" not in lines and stat.S_IMODE(path.stat().st_mode) == 0o600
    assert told["looks"] == sum(json.loads(line)["type"] == "look" for line in lines.splitlines()) > 0
    assert local.ranktop_json("why", "--from", path, "--window", "0.5", status=10)["suspects"] == "0"


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "name the file"), (["-o", "/nowhere/file"], 1, "cannot write"), (["-o", "file", "--for", "soon"], 2, "soon"),
    (["-o", "file", "--for", "0"], 2, "above 0")])
def test_wrong_usage(local, arguments, status, words):
    assert words in local.ranktop("record", "pid:1", *arguments, status=status, cwd=local.make_folder()).stderr
