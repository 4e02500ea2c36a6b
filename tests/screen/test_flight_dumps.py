"""why --from on folders of flight-recorder dumps. Each is a real dump over gloo, edited to tell another story."""

import copy
import json
import os
import pickle

import pytest

from harness.places import SOURCE

REAL = pickle.loads((SOURCE / "tests/fuzz/seeds/flight_recorder/gloo").read_bytes())


def entry(number, title="nccl:all_reduce", group="0", state="completed", **others):
    return {**copy.deepcopy(REAL["entries"][0]), "collective_seq_id": number, "record_id": number,
            "profiling_name": title, "process_group": (group, ""), "state": state, **others}


def dump(*entries, config=None):
    return pickle.dumps({**REAL, "entries": list(entries), "pg_config": config or {}})


def why(local, dumps, *words, status=10):
    folder = local.make_folder()
    for name, content in dumps.items():
        (folder / (f"nccl_trace_rank_{name}" if isinstance(name, int) else name)).write_bytes(content)
    return local.ranktop("why", "--from", folder, *words, status=status)


BEFORE = dump(entry(137))
WAITING = dump(entry(137), entry(138, state="started"))
PAIR = {"1": {"ranks": "[1, 2]"}}


@pytest.mark.parametrize("dumps, cause, suspects, words", [
    ({0: WAITING, 1: BEFORE, 2: WAITING, "slurm-1.out": b"", "core.7": b"x"}, "absent-from-collective", "1",
     "rank 1 has begun 137 collectives on the default group, and the others 138; the next is all_reduce of "
     "Float[4] (train.py:9)"),
    ({0: WAITING, 1: dump(entry(137), entry(138, input_dtypes=["Half"])), 2: WAITING}, "mismatched-sizes", "1",
     "rank 1 began all_reduce of Half[4]"),
    ({0: WAITING, 1: dump(entry(137), entry(138, "nccl:send 1->2", is_p2p=True))}, "absent-from-collective", "1",
     "and the other has begun 138"),
    ({0: WAITING, 1: dump(entry(137), entry(1, group="1", state="started"), config=PAIR),
      2: dump(entry(137, record_id=0), config=PAIR)}, "absent-from-collective", "2", "0 collectives on group 1"),
    ({0: WAITING, 2: WAITING}, "missing-rank", "1", "rank 1 left no dump"),
    ({0: WAITING, 1: WAITING[:-9]}, "missing-rank", "1", "probably"),
    ({"a0.pkl": WAITING, "a1.pkl": WAITING}, "stalled-collective", "", "no rank is behind"),
])
def test_verdict(local, dumps, cause, suspects, words):
    answer = json.loads(why(local, dumps, "--json").stdout)
    assert (answer["cause"], answer["suspects"]) == (cause, suspects) and words in answer["summary"], answer


def test_a_job_that_ended_well_accuses_nobody(local):
    assert "show no fault" in why(local, {0: BEFORE, 1: BEFORE}, status=12).stdout


def test_text_stays_text(local):
    text = why(local, {0: dump(entry(1, "nccl:\x1b[31m")), 1: dump(entry(1))}).stdout
    assert "differs" in text and "\x1b" not in text


def test_nothing_in_a_dump_is_run(local):
    made = local.make_folder() / "made"

    class Call:
        def __reduce__(self):
            return os.mkdir, (str(made),)

    assert "more than plain data" in why(local, {0: dump(Call())}, status=1).stderr
    assert not made.exists()


@pytest.mark.parametrize("dumps, words", [
    ({}, "holds no flight-recorder dump"),
    ({0: b""}, "not a pickle"),
    ({0: pickle.dumps([1])}, "PyTorch 2.4 or later"),
    ({0: dump()}, "TORCH_FR_BUFFER_SIZE=2000"),
    ({0: BEFORE, "other_1": BEFORE}, "a folder of its own"),
])
def test_refusals(local, dumps, words):
    assert words in why(local, dumps, status=1).stderr
