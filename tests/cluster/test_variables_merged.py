"""Variables merged over the ranks of a job on two nodes."""

import pytest

from harness import line_of, wait_until

STEP = "step = 812 (ranks 0-1,3), 811 (rank 2)"


@pytest.fixture(scope="module")
def job(cluster, alice):
    with cluster.launch("srun-pmix", "variables/ranks.c", nodes=2, per_node=2) as job:
        wait_until(lambda: [(each["ranks"], each["frames"][-1]["function"]) for each in
                            alice.ranktop_json("stack", job.id, status=None)["classes"]] == [("0-3", "MPI_Recv")])
        yield job


def test_those_that_differ_come_first(alice, job):
    lines = [line.strip() for line in alice.ranktop("stack", "--locals", job.id).stdout.splitlines()]
    assert lines[lines.index(f"exchange  ranks.c:{line_of('variables/ranks.c', 'MPI_Recv')}") + 1:][:4] == [
        STEP, "rank = 0 (rank 0), 1 (rank 1), 2 (rank 2), 3 (rank 3)", 'token = "hunter2"', "value = 0"]
    (only,) = alice.ranktop_json("stack", "--locals", job.id, "-r", "1-3")["classes"]
    assert only["frames"][-2]["variables"][0] == {
        "name": "step", "type": "int", "argument": True,
        "values": [{"value": "812", "ranks": "1,3"}, {"value": "811", "ranks": "2"}]}


def test_padb(alice, job):
    tree = [line.strip() for line in alice.ranktop("padb", "-Xt", job.id).stdout.splitlines()]
    assert tree[tree.index("int step =") - 1:][:4] == ["params", "int step =", "'812' [0-1,3]", "'811' [2]"]
    assert "int value = '0' [0-3]" in tree
    one = alice.ranktop("padb", "-x", "-r2", "-Ostack-shows-params=yes", job.id).stdout
    assert "2:        int step = '811'\n" in one and "locals" not in one


def test_the_dashboard_leads_with_the_rank_in_view(alice, job):
    with alice.terminal("ranktop", job.id, columns=80, rows=24) as terminal:
        terminal.wait_until(lambda screen: screen.count("ranks.c") >= 4, "all ranks")
        terminal.keys("Home", "s")
        terminal.wait_for("=>")
        terminal.keys("v")
        terminal.wait_for(STEP)
        terminal.keys("n", "n")
        terminal.wait_for("step = 811 (rank 2), 812 (ranks 0-1,3)")


def test_nothing_holds_values_unless_asked(alice, job):
    snapshot = alice.make_folder() / "snapshot"
    alice.ranktop("save", job.id, "-o", snapshot, "--window", "1", status=None)
    kept = alice.run("zcat", "-f", snapshot).stdout + alice.ranktop("stack", "--json", job.id).stdout
    assert kept.count("exchange") >= 2 and "hunter2" not in kept and '"variables"' not in kept
