"""Who waits for whom, in each place that shows it, on one live job with a wrong tag."""

import json
import re

import pytest

from harness import corpus, corpus_mistakes, line_of

QUICK = ("--window", "1", "--interval", "0.25")
CASE = corpus.each_mpi(corpus_mistakes.mistake("c", "sent_tag", (2, 2), 1, "wrong-tag", "1-2", mpis=("openmpi",)))[0]
WAIT = f'MPI_Recv, tag 41, on "halo" (mistakes.c:{line_of("corpus/mistakes.c", "the shift")})'


@pytest.fixture(scope="module")
def job(cluster):
    with corpus.launch(cluster, CASE) as started:
        yield started


@pytest.fixture(scope="module")
def snapshot(alice, job):
    alice.ranktop("save", job.id, "-o", job.folder / "saved", *QUICK)
    return job.folder / "saved"


def check_answer(answer):
    assert (answer["cause"], answer["basis"], answer["suspects"]) == ("wrong-tag", "observed", "1-2"), answer
    assert [(wait["ranks"], wait["call"], wait["for"], wait["mode"], wait["tag"], wait["communicator"]["name"],
             wait["communicator"]["members"]) for wait in answer["waits"]] == [
        ("0-1,3", "MPI_Allreduce", "2", "all", None, "MPI_COMM_WORLD", "0-3"), ("2", "MPI_Recv", "1", "all", 41, "halo", "0-3")]


def test_why_names_the_message(alice, job):
    check_answer(alice.ranktop_json("why", job.id, *QUICK, status=10))


def test_a_snapshot_keeps_the_waits(alice, snapshot):
    check_answer(alice.ranktop_json("why", "--from", snapshot, status=10))
    assert f"rank 2 waits for rank 1, in {WAIT}" in alice.ranktop("why", "--from", snapshot, status=10).stdout
    assert "unexpected  from rank 1, tag 14, 32 bytes" in alice.ranktop("queues", "--from", snapshot).stdout


def test_graphviz_reads_the_graph(alice, snapshot):
    drawn = json.loads(alice.run("dot", "-Tjson0", input=alice.ranktop("why", "--from", snapshot, "--format", "DOT", status=10).stdout).stdout)
    labels = [node["label"] for node in drawn["objects"]]
    assert {("rank 2", WAIT), (WAIT, "rank 1")} <= {(labels[edge["tail"]], labels[edge["head"]]) for edge in drawn["edges"]}


def test_queues(alice, job):
    (rank,) = alice.ranktop_json("queues", job.id, "-r", "2")["ranks"]
    (halo,) = [each for each in rank["communicators"] if each["name"] == "halo"]
    assert halo["receives"] == [{"peer": 1, "tag": 41, "bytes": 32, "awaited": True}] and halo["sends"] == []
    assert halo["unexpected"] == [{"peer": 1, "tag": 14, "bytes": 32, "awaited": False}]
    assert "0,2" in [each["members"] for each in rank["communicators"]]


def test_padb(alice, job):
    queues = alice.ranktop("padb", "--mpi-queue", job.id).stdout
    assert re.search(r"2:msg\d: Operation 2 \(unexpected_message\).*\n2:msg\d: Rank global 1\n", queues), queues
    assert "rank 1 sent it tag 14 instead" in alice.ranktop("padb", "--deadlock", "-Owindow=1", job.id).stdout


def test_without_replicas_the_verdict_is_a_guess_and_says_why(alice, job):
    answer = alice.ranktop_json("why", job.id, *QUICK, "--no-replica", status=10)
    assert answer["basis"] == "inferred" and "no-replica is set" in answer["evidence"][-1]
    assert {wait["for"] for wait in answer["waits"]} == {None}
    assert "no-replica" in alice.ranktop("queues", job.id, "--no-replica", status=1).stderr


def test_the_sites_no_replica_cannot_be_overridden(alice, job, prefix):
    site = alice.make_folder() / "site"
    alice.run("cp", "-r", prefix, site)
    alice.write(site / "etc/ranktop.conf", "no-replica = true\n")
    assert "no-replica is set" in alice.run(site / "bin/ranktop", "queues", job.id, "--no-replica=no", status=1).stderr


def test_the_dashboard(alice, job):
    with alice.terminal("ranktop", job.id, *QUICK, columns=80, rows=24) as terminal:
        terminal.wait_for("HUNG for", "WAITS FOR", re.compile(r"! +2 +n02 .* MPI_Recv +1 ", re.M))
        terminal.keys("w")
        terminal.wait_for("Who waits for whom", re.compile(r"rank 2 +──▶ rank 1 +MPI_Recv, tag 41"))
        terminal.keys("Down", "Enter")
        terminal.wait_for(f"{job.ranks[2].pid}", "> rank 2")
        terminal.keys("Q")
        terminal.wait_for("rank 2, in MPI_Recv", "unexpected  from rank 1, tag 14, 32 bytes")
