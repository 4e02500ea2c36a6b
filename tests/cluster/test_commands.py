"""ps, stack and kill on real jobs, and what wrong usage gets."""

import re

import pytest

from harness import line_of, wait_until


@pytest.fixture(scope="module")
def job(cluster):
    with cluster.launch("sbatch-srun-pmix", nodes=2, per_node=2) as running:
        yield running


def listed(alice, job_id):
    (universe,) = alice.ranktop_json("ps", "-j", job_id)["universes"]
    return universe["jobs"][0]


def test_ps_prints_aligned_tables(alice, job):
    text = alice.ranktop("ps", "-n").stdout
    for table in text.split("\n\n"):
        rows = [line for line in table.splitlines() if "|" in line]
        assert len({tuple(match.start() for match in re.finditer(r"\|", row)) for row in rows}) == 1
    for rank in job.ranks:
        assert re.search(rf"^ *{rank.rank} \| {rank.node} +\| +{rank.pid} \| hang ", text, re.M)
    assert "n04" in text


def test_ps_counts_all_of_a_clusters_nodes_or_none(alice, job):
    def universe(*words):
        titles, _, cells = alice.ranktop("ps", *words).stdout.splitlines()[:3]
        return dict(zip(titles.replace("|", "").split(), cells.replace("|", "").split()))

    assert universe("-n")["NODES"] == "4" and "NODES" not in universe()


def test_off_a_terminal_the_dashboard_is_ps(alice, job):
    assert f"Ranks of job {job.id}" in alice.ranktop().stdout


def test_ps_narrows_and_dumps(alice, job):
    (universe,) = alice.ranktop_json("ps", "--universe", "LAB", "-j", job.id, "-p", "2")["universes"]
    assert [rank["pid"] for rank in universe["jobs"][0]["ranks"]] == [job.ranks[2].pid]
    assert f"pid: {job.ranks[3].pid}" in alice.ranktop("ps", "-d").stdout


def test_no_ranks_asks_only_the_scheduler(alice, job):
    done = alice.ranktop("ps", "--no-ranks", "--json", "-v")
    assert f'"id":"{job.id}"' in done.stdout and '"ranks":[]' in done.stdout
    assert "asking slurm" in done.stderr and "agent" not in done.stderr


def test_stack_groups_equal_stacks(alice, job):
    result = alice.ranktop_json("stack")
    assert (result["version"], result["job"], result["missing"], result["errors"]) == (1, job.id, [], [])
    waiting, stuck = result["classes"]
    assert (waiting["ranks"], waiting["count"], waiting["frames"][-1]["function"]) == ("0,2-3", 3, "MPI_Allreduce")
    assert stuck["ranks"] == "1"
    assert ("await_halo", line_of("hang.c", "sem_wait")) in [(each["function"], each["line"]) for each in stuck["frames"]]

    text = alice.ranktop("stack", f"{job.id}.0").stdout
    assert text.index("[1] 1 rank") < text.index("[0,2-3] 3 ranks")
    assert "_start" not in text and "_start" in alice.ranktop("stack", "--full").stdout
    threads = alice.ranktop_json("stack", "-r", " 2 ", "--threads")["classes"]
    assert len(threads) > 1 and {each["ranks"] for each in threads} == {"2"}


@pytest.mark.parametrize("words, hint", [
    (["stak"], "stack"),
    (["ps", "--frob"], "--no-ranks"),
    (["ps", "--universe", "x"], "lab"),
    (["ps", "--rmgr", "x"], "slurm"),
    (["ps", "--transport", "x"], "libssh2"),
    (["ps", "--timeout", "soon"], "10m"),
    (["ps", "--hosts", "n[1-99999999999]"], "hosts"),
    (["stack", "99999"], "JOB"),
    (["stack", "JOB.7"], "JOB.0"),
    (["stack", "pid:4000000"], "no process"),
    (["stack", "JOB", "-r", "4"], "0-3"),
    (["stack", "JOB", "extra"], "too many"),
    (["kill"], "name the job"),
    (["kill", "JOB", "-s", "BOOM"], "TERM"),
    (["kill", "JOB", "-r", "1", "--cancel"], "only one"),
    (["kill", "JOB"], "--yes"),
    (["kill", "JOB", "--yes=no"], "takes no value"),
    (["kill", "JOB", "--hung", "--no-confirm", "--no-confirm=no"], "--yes"),
    (["kill", "JOB", "-r", "1", "--ranks=2", "--yes"], "only once"),
    (["ps", "--window", "0"], "above 0"),
    (["watch", "--on-hang", "x"], "requeue"),
])
def test_wrong_usage_names_the_choices(alice, job, words, hint):
    done = alice.ranktop(*(word.replace("JOB", job.id) for word in words), status=2)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1
    assert hint.replace("JOB", job.id) in done.stderr


def test_another_users_job_is_refused(bob, job):
    assert bob.ranktop_json("ps")["universes"][0]["jobs"] == []
    assert bob.ranktop_json("ps", "-u", "alice")["universes"][0]["jobs"][0]["id"] == job.id
    assert "belongs to alice" in bob.ranktop("kill", job.id, "--yes", status=1).stderr
    assert "denied" in bob.ranktop("kill", job.id, "--cancel", "--yes", "--all-users", status=1).stderr


def test_root_may_look_at_any_job(cluster, job):
    assert len(cluster.root("login").ranktop_json("stack", job.id)["classes"]) == 2


def test_only_a_confirmed_signal_is_sent(alice, job):
    plan = alice.ranktop_json("kill", job.id, "-s", "hup", "--dry-run", "--read-only")
    assert [(each["rank"], each["node"], each["pid"]) for each in plan["targets"]] == job.ranks
    assert "read-only" in alice.ranktop("kill", job.id, "-s", "HUP", "--yes", "--read-only", status=1).stderr
    for answer, status in [("", 1), ("n", 1), ("yes please", 1), ("y", 0)]:
        with alice.terminal("ranktop", "kill", job.id, "-r", "2", "-s", "USR2" if answer == "y" else "HUP") as terminal:
            terminal.wait_for(f"n02: rank 2 (pid {job.ranks[2].pid})", "[y/N]")
            terminal.type(answer + "\r")
            assert terminal.wait_exit() == status
    wait_until(lambda: job.signals(2))
    assert [job.signals(rank) for rank in range(4)] == [[], [], ["USR2"], []]


@pytest.mark.parametrize("launcher", ["sbatch-mpirun", "hydra"])
def test_a_whole_job_signal_reaches_each_rank_once(cluster, alice, launcher):
    with cluster.launch(launcher) as job:
        result = alice.ranktop_json("kill", job.id, "-s", "sigusr1", "--yes")
        assert [each["result"] for each in result["targets"]] == ["sent"] * 4
        wait_until(lambda: all(job.signals(rank) for rank in range(4)))
        assert listed(alice, job.id)["state"] == "running"
        assert [job.signals(rank) for rank in range(4)] == [["USR1"]] * 4

        alice.ranktop("kill", job.id, "--cancel", "--yes")
        wait_until(lambda: not any(cluster.state_of(rank) for rank in job.ranks))


def test_cancels_a_pending_job_and_a_whole_array(cluster, alice):
    with cluster.submit("true", "--hold") as held, cluster.submit("sleep 600", "--array=0-5%1") as array:
        assert "--cancel" in alice.ranktop("kill", held.id, "--yes", status=1).stderr
        assert alice.ranktop_json("kill", held.id, "--cancel", "--yes")["cancelled"] == [held.id]
        assert listed(alice, held.id)["state"] == "aborted"
        assert alice.ranktop_json("kill", f"{array.id}_3", "--cancel", "--yes")["cancelled"] == [f"{array.id}_3"]
        left = alice.run("squeue", "-h", "--array", "-j", array.id, "-o", "%K").stdout
        assert sorted(left.split()) == ["0", "1", "2", "4", "5"]
        alice.ranktop("why", f"{array.id}_9", status=2)
        tasks = alice.ranktop_json("ps", "--no-ranks", "-j", f"{array.id}_*")["universes"][0]["jobs"]
        assert tasks and {each["array"] for each in tasks} == {array.id}
        alice.ranktop("kill", array.id, "--cancel", "--yes")
        wait_until(lambda: not alice.run("squeue", "-h", "-j", array.id).stdout)


def test_several_steps_and_jobs_must_be_told_apart(cluster, alice, job):
    with cluster.submit("srun --overlap -n2 sleep 600 & srun --overlap -n1 sleep 601 & wait", "-n2") as two:
        wait_until(lambda: len(listed(alice, two.id)["ranks"]) == 3)
        assert f"{two.id}.1" in alice.ranktop("stack", two.id, "-r", "0", status=2).stderr
        assert {each["step"] for each in alice.ranktop_json("stack", two.id)["classes"]} == {"0", "1"}
        assert [each["step"] for each in alice.ranktop_json("kill", f"{two.id}.1", "-r", "0", "--dry-run")["targets"]] == ["1"]
        assert f"job {two.id}.1\n" in alice.ranktop("kill", f"{two.id}.1", "--dry-run").stdout
        # The two sruns race for their step numbers.
        assert re.search(rf"step {two.id}\.[01] is slow", alice.ranktop("why", two.id, "--window", "0.5", status=11).stderr)
        choices = alice.ranktop("stack", status=2).stderr
        assert job.id in choices and two.id in choices
        assert alice.ranktop_json("stack", env={"SLURM_JOB_ID": job.id})["job"] == job.id


def test_the_sites_read_only_cannot_be_overridden(alice, job, prefix):
    site = alice.make_folder() / "site"
    alice.run("cp", "-r", prefix, site)
    alice.write(site / "etc/ranktop.conf", "read-only = true\ntimeout = 0.001\n")
    mine = alice.write(site / "mine.conf", "read-only = false\ntimeout = 20\n")
    done = alice.run(site / "bin/ranktop", "kill", job.id, "-s", "HUP", "--yes", "--config", mine, status=1)
    assert "the site has made ranktop read-only" in done.stderr
