"""NCCL's status service in the verdict. It is a stand-in, except where a test names conda-forge's. No GPU is used."""

import contextlib
import re
import shutil
import signal

import pytest

from harness import SOURCE, compile_program, conda_environment, line_of, wait_until
from harness.nccl import HASH, Member, json_report, text_report
from harness.places import check_call

slow = pytest.mark.slow
HUNG, SLOW, UNKNOWN = 10, 11, 12


def library(source):
    """Under NCCL's name, by which its threads are known for helpers."""
    built = compile_program(source, flags=("-O1", "-shared", "-fPIC"))
    if not built.with_name("libnccl.so.2").exists():
        shutil.copy(built, built.with_name("libnccl.so.2"))
    return built.with_name("libnccl.so.2")


@contextlib.contextmanager
def training(cluster, *arguments, service="gpu/nccl_service.c", settings=()):
    preload = [f"LD_PRELOAD={library(service)}"] if service else []
    with cluster.launch("srun-pmi2", compile_program("gpu/train.c"), arguments, nodes=2, per_node=2,
                        options=["--wait=0"], wrapper=["env", *preload, *settings]) as job:
        yield job


def members(cluster, job, counts, errors=(0, 0, 0, 0)):
    """NCCL numbers them backwards here, as a communicator may."""
    addresses = {node: cluster.alice.run("getent", "ahostsv4", node).stdout.split()[0] for node in ("n01", "n02")}
    return [Member(addresses[rank.node], rank.pid, *more) for rank, *more in zip(job.ranks, counts, errors)][::-1]


def answer_with(job, report, name="report"):
    job.host.write(job.folder / name, report)


def questions(job):
    return len(list(job.folder.glob("asked.*")))


def why(job, status, *options):
    return job.host.ranktop_json("why", job.id, "--window", 1, *options, status=status)


def blame(answer):
    return answer["cause"], answer["suspects"], answer["basis"]


@pytest.fixture(scope="module")
def waiting(cluster):
    with training(cluster, settings=["NCCL_RAS_ADDR=localhost:28111"]) as job:
        yield job


@pytest.fixture
def job(waiting):
    """All ranks wait for their GPUs, and nothing has been asked."""
    check_call("rm", "-rf", *waiting.folder.glob("asked.*"), *waiting.folder.glob("report*"))
    return waiting


@pytest.mark.parametrize("report, settings", [(json_report, []), pytest.param(text_report, ["OLD_NCCL=1"], marks=slow)])
def test_a_rank_that_is_behind_and_waits_for_its_loader(cluster, report, settings):
    with training(cluster, 2, "socket-loader", settings=settings) as job:
        answer_with(job, report(members(cluster, job, [138, 138, 137, 138])))
        answer = why(job, HUNG)
        assert questions(job) >= 2
    assert blame(answer) == ("stuck-rank", "2", "observed")
    name = f"NCCL communicator {HASH} (AllReduce)"
    assert answer["summary"].startswith(f"rank 2 has begun 137 collectives on {name}, and the others 138")
    assert f"in next_batch, train.c:{line_of('gpu/train.c', '/* the loader')}" in answer["summary"]
    (group,) = [group for group in answer["groups"] if group["name"] == name]
    assert group["counts"] == [{"ranks": "0-1,3", "count": 138}, {"ranks": "2", "count": 137}]


@slow
def test_a_rank_that_is_plainly_stuck_keeps_the_blame_and_gets_its_count(cluster):
    with training(cluster, 2, "loader") as job:
        answer_with(job, json_report(members(cluster, job, [138, 138, 137, 138])))
        with job.host.terminal("ranktop", job.id, "--window", 1, "--hung-for", 2, columns=130, rows=30) as terminal:
            terminal.wait_for("HUNG", "next_batch")
            terminal.keys("w")
            terminal.wait_for("rank 2 has begun 137 collectives")


@slow
def test_a_rank_that_is_behind_may_be_in_a_long_kernel_and_a_recording_shows_it(cluster, alice, job):
    answer_with(job, json_report(members(cluster, job, [138, 137, 138, 138])))
    recording = job.folder / "recording"
    with alice.spawn("ranktop", "record", job.id, "-o", recording, "--window", 1, "--for", 600) as recorder:
        wait_until(lambda: questions(job) == 3)
        recorder.signal(signal.SIGINT)
        assert recorder.wait() == 0
    assert blame(alice.ranktop_json("why", "--from", recording, status=SLOW))[:2] == ("gpu-behind", "1")
    assert blame(alice.ranktop_json("why", "--from", recording, "--hung-for", 1, status=HUNG)) == ("gpu-behind", "1", "inferred")


@slow
def test_equal_counts_are_slow_until_the_watchdog_has_waited_long_enough(cluster, alice, job):
    answer_with(job, json_report(members(cluster, job, [138] * 4)))
    with alice.spawn("ranktop", "watch", job.id, "--window", 1, "--hung-for", 8, "--interval", 0.3) as watch:
        wait_until(lambda: "hung" in watch.stdout, lambda: watch.stdout)
        assert re.search(r"slow.*no rank is behind.*\n.*hung.*probably no single rank", watch.stdout), watch.stdout
    assert questions(job) <= 3


@slow
def test_counts_that_advance_are_progress_though_a_rank_is_behind(cluster, job):
    answer_with(job, json_report(members(cluster, job, [138, 137, 138, 138])), "report.1")
    answer_with(job, json_report(members(cluster, job, [140, 139, 140, 140])))
    assert "launching NCCL collectives" in why(job, 0, "--hung-for", 1)["summary"]


@slow
def test_an_error_names_the_rank_whose_own_it_is(cluster, job):
    answer_with(job, json_report(members(cluster, job, [138] * 4, errors=[6, 6, 6, 2])))
    assert blame(why(job, HUNG)) == ("nccl-error", "3", "inferred")


@slow
@pytest.mark.parametrize("report, reason", [
    (None, "no answer within 3 s"),
    ('{"communicators": [{"hash": "0x1", "si', "could not be understood"),
    (json_report([Member("192.0.2.1", 77, 138), Member("192.0.2.1", 78, 1)]), "about other processes"),
], ids=["silence", "malformed", "other-pids"])
def test_a_useless_answer_costs_only_that_source(job, report, reason):
    if report:
        answer_with(job, report)
    answer = why(job, UNKNOWN, "--timeout", 3)
    assert answer["cause"] == "gpu-wait" and reason in answer["evidence"][-1]


@slow
def test_a_dead_rank(cluster):
    with training(cluster, 1, "exits") as job:
        answer_with(job, json_report(members(cluster, job, [138, None, 138, 138])))
        assert blame(why(job, HUNG))[:2] == ("missing-rank", "1")


@slow
@pytest.mark.parametrize("arguments, settings, options, reason", [
    ((1, "exits"), ["OLD_NCCL=1"], [], "before NCCL 2.29"),
    ((3, "init"), [], [], "making or destroying a communicator"),
    ((), [], ["--nccl-status=no"], "nccl-status"),
], ids=["old-and-incomplete", "init", "turned-off"])
def test_it_is_not_asked_where_that_could_crash_the_job(cluster, arguments, settings, options, reason):
    with training(cluster, *arguments, settings=settings) as job:
        assert reason in why(job, UNKNOWN, *options)["evidence"][-1]
        assert questions(job) == 0


@slow
def test_another_job_on_the_port_is_never_asked(cluster, job):
    port = ["NCCL_RAS_ADDR=localhost:28111"]
    with training(cluster, service=None, settings=port) as without_nccl:
        assert "no rank listens on localhost:28111" in why(without_nccl, UNKNOWN)["evidence"][-1]
    with training(cluster, settings=port) as sharing:
        answer_with(sharing, json_report(members(cluster, sharing, [5, 5, 5, 4])))
        assert why(sharing, SLOW)["suspects"] == "3"
    assert questions(job) == 0


@pytest.fixture(scope="module")
def real_nccl():
    """Its path, and the address of each of its symbols."""
    path = conda_environment("nccl=2.32") / "lib/libnccl.so.2"
    return path, {name: "0x" + address for address, name in re.findall(r"(?m)^(\w+) \w (.*)$", check_call("nm", "-C", path))}


@slow
def test_the_table_of_calls_against_conda_forges_nccl(real_nccl):
    table = re.search(r"nccl_calls\[] = \{(.*?)\n};", (SOURCE / "backend/model/calls.c").read_text(), re.DOTALL)[1]
    listed = set(" ".join(re.findall(r'"(.*?)"', table)).split())
    exported = {name[4:] for name in real_nccl[1] if re.fullmatch(r"nccl\w+", name) and f"p{name}" in real_nccl[1]}
    assert listed - exported == {"AllToAll", "AllToAllv"}
    assert {name for name in exported if re.match("All|Reduce|Gather|Scatter|Broadcast|CommInit", name)} <= listed


@slow
def test_conda_forges_service_answers_and_its_own_messages_are_no_progress(cluster, real_nccl):
    path, symbols = real_nccl
    names = {"RAS_INIT": "ncclRasCommInit(ncclComm*, rasRankInit*)", "RAS_ADD": "ncclRasAddRanks(rasRankInit*, int)",
             "NET_INIT": "bootstrapNetInit()", "NET_ADDRESS": "bootstrapNetIfAddr"}
    settings = [f"REAL_NCCL={path}", *(f"{key}={symbols[name]}" for key, name in names.items())]
    with training(cluster, 1, "exits", service="gpu/real_service.c", settings=settings) as job:
        answer = why(job, UNKNOWN, "--window", 3)
    assert answer["cause"] == "gpu-wait" and "NCCL's counts lead to no rank" in answer["evidence"][-1]
