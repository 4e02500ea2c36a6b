"""kill --hung, watch and snapshots on real hung jobs."""

import json
import shlex
import stat
from pathlib import Path

import pytest

from harness import compile_program, line_of, wait_until

QUICK = ["--window", "1", "--grace", "0.5", "--interval", "0.25"]
GUILTY_LINE = f"hang.c:{line_of('hang.c', 'sem_wait')}"


def events(text):
    return [json.loads(line) for line in text.splitlines(keepends=True) if line.startswith("{") and line.endswith("\n")]


def test_kills_the_guilty_rank_and_keeps_the_evidence(cluster, alice):
    with cluster.launch("sbatch-srun-pmi2", options=["--kill-on-bad-exit=0"]) as job:
        result = alice.ranktop_json("kill", job.id, "--hung", "--yes", "--hung-for", "2", "--report-dir", "new/hangs",
                                    *QUICK, cwd=job.folder)
        assert [(each["rank"], each["result"]) for each in result["targets"]] == [(1, "sent")]
        assert cluster.state_of(job.ranks[1]) is None and job.signals(1) == ["TERM"]
        report = Path(result["report"])
        assert report.parent == job.folder / "new/hangs" and stat.S_IMODE(report.stat().st_mode) == 0o600
        assert all(text in report.read_text() for text in ("HUNG", GUILTY_LINE, "MPI_Allreduce", "rank 3 on n02"))
        saved = alice.ranktop_json("why", "--from", result["snapshot"], status=10)
        assert saved["suspects"] == "1" and saved["held_seconds"] >= 2


@pytest.mark.slow
def test_a_person_is_warned_and_offered_the_rest(cluster, alice):
    full = alice.make_folder()
    cluster.root("login").run("mount", "-t", "tmpfs", "-o", "size=4k,mode=777", "full", full)
    try:
        alice.run("dd", "if=/dev/zero", f"of={full}/ballast", status=1)
        with cluster.submit("srun sh -c 'trap \"\" TERM; exec sleep 600'", "-n2") as job:
            wait_until(lambda: len(alice.ranktop_json("ps")["universes"][0]["jobs"][0]["ranks"]) == 2)
            alice.ranktop("kill", job.id, "-r", "1", "-s", "STOP", "--yes")
            with alice.terminal("ranktop", "kill", job.id, "--hung", "--report-dir", full, *QUICK, columns=200) as terminal:
                terminal.wait_for("only briefly", "Kill 1 rank?")
                terminal.type("y\r")
                terminal.wait_for("No space left", f"report {alice.home}/", "1 other rank hangs on")
                terminal.type("y\r")
                assert terminal.wait_exit() == 0
            wait_until(lambda: not alice.run("squeue", "-h").stdout)
        assert alice.run("ls", full).stdout == "ballast\n"
    finally:
        cluster.root("login").run("umount", full)


def test_refuses_a_healthy_job(alice):
    with alice.spawn("python3", "-c", "n = 0\nwhile True: n += 1") as busy:
        done = alice.ranktop("kill", f"pid:{busy.pid}", "--hung", "--yes", "--whole-job", "--hung-for", "0", status=1)
        assert "progressing, not hung" in done.stderr and busy.running


def test_no_single_culprit_needs_whole_job(cluster, alice):
    with cluster.launch("mpirun", "head_on.c", per_node=1) as job:
        words = ["kill", job.id, "--hung", "--yes", "--hung-for", "0", *QUICK]
        assert "--whole-job" in alice.ranktop(*words, status=1).stderr
        assert alice.ranktop_json(*words, "--whole-job", cwd=job.folder)["cancelled"] == [job.id]
        assert not any(cluster.state_of(rank) for rank in job.ranks)


def test_watch_tells_of_each_change_and_only_reports(cluster, alice):
    with cluster.launch("sbatch-srun-pmix", options=["--job-name=x"]) as job, \
            alice.spawn("ranktop", "watch", job.id, "--json", "--hung-for", "1", *QUICK, cwd=job.folder) as watch:

        def await_event(**wanted):
            return wait_until(lambda: [each for each in events(watch.stdout) if wanted.items() <= each.items()],
                              lambda: f"{wanted} in\n{watch.stdout}{watch.stderr}")[0]

        await_event(event="verdict", to="hung", ranks="1", job=job.id)
        assert GUILTY_LINE in Path(await_event(event="action", to="report")["detail"]).read_text()
        alice.ranktop("kill", job.id, "-r", "2", "-s", "STOP", "--yes")
        await_event(event="rank", ranks="2", to="stopped", **{"from": "running"})
        assert job.signals(1) == []
        alice.run("scancel", "--signal=KILL", job.id)
        await_event(event="job", to="aborted")
        assert watch.wait() == 0


def test_the_watchdog_ends_a_hang_from_inside_and_lets_the_job_go(cluster, alice):
    watch = shlex.join(["ranktop", "watch", "--on-hang", "kill", "--hung-for", "1", *QUICK,
                        "--exec", 'echo "$RANKTOP_SUSPECTS|$RANKTOP_JOB_NAME|$RANKTOP_REPORT" >facts'])
    script = f"{watch} &\nsrun --mpi=pmix -K {compile_program('hang.c', 'openmpi')}\nwait\necho released"
    with cluster.submit(script, "-N2", "--ntasks-per-node=1", "--job-name=$(touch owned)") as job:
        wait_until(lambda: "released" in job.output, lambda: job.output)
        suspects, name, report = (job.folder / "facts").read_text().strip().split("|")
        assert (suspects, name) == ("1", "$(touch owned)") and Path(report).exists()
        assert job.signals(1) == ["TERM"] and not (job.folder / "owned").exists()


@pytest.mark.slow
def test_the_watchdog_leaves_a_script_that_starts_no_rank(cluster):
    with cluster.submit("ranktop watch &\nwait\necho released") as job:
        wait_until(lambda: "released" in job.output, lambda: job.output)


@pytest.mark.slow
def test_a_job_that_is_requeued_is_followed(cluster, alice):
    with cluster.launch("sbatch-srun-pmix", per_node=1) as job, \
            alice.spawn("ranktop", "watch", job.id, "--on-hang", "requeue", "--hung-for", "1", *QUICK, cwd=job.folder) as watch:
        wait_until(lambda: "-> pending" in watch.stdout, lambda: watch.stdout + watch.stderr)
        # Slurm fails a job that starts again within the second of its requeue.
        alice.run("scontrol", "update", f"jobid={job.id}", "starttime=now+2")
        wait_until(lambda: "running" in watch.stdout.split("-> pending")[1], lambda: watch.stdout)


@pytest.mark.slow
def test_a_job_that_ends_while_it_is_looked_at(cluster, alice):
    with cluster.launch("sbatch-srun-pmix", per_node=1) as job, \
            alice.spawn("ranktop", "why", job.id, "--json", "-v", "--window", "1h") as why, \
            alice.spawn("ranktop", "kill", job.id, "--hung", "--yes", "-v", "--hung-for", "1h", *QUICK) as kill:
        for command in (why, kill):
            wait_until(lambda: command.stderr.count("agent started") == 3, lambda: command.stderr)
        alice.run("scancel", "--signal=KILL", job.id)
        assert why.wait() == 12 and json.loads(why.stdout)["suspects"] == ""
        assert kill.wait() == 1 and kill.stdout == ""


@pytest.mark.slow
@pytest.mark.parametrize("lost", ["job", "agent"])
def test_an_agent_that_ends_with_its_job_is_no_fault_of_the_node(cluster, alice, lost):
    with cluster.launch("sbatch-srun-pmix", per_node=1) as job, \
            alice.spawn("ranktop", "watch", job.id, "--json", "--transport", "srun", *QUICK) as watch:

        def told(kind):
            return [each["to"] for each in events(watch.stdout) if each["event"] == kind]

        wait_until(lambda: "hung" in told("verdict"), lambda: watch.stdout + watch.stderr)
        if lost == "agent":
            node = cluster.host("n02")
            node.run("kill", "-s", "KILL", *node.pids_of("ranktop-agent"))
            wait_until(lambda: told("node")[:1] == ["unreachable"] and told("node")[-1] == "up", lambda: watch.stdout)
        else:
            alice.run("scancel", "--signal=KILL", job.id)
            assert watch.wait() == 0
            assert told("job")[-1] == "aborted" and told("node") == [], watch.stdout
            assert "do not answer" not in watch.stdout


@pytest.mark.slow
def test_a_snapshot_outlives_the_cluster(cluster, alice, local):
    with cluster.launch("sbatch-srun-pmix", env={"API_TOKEN": "hunter2"}) as job:
        stacks = alice.ranktop_json("stack", job.id)
        verdict = alice.ranktop_json("why", job.id, *QUICK, status=10)
        alice.ranktop("save", job.id, "-o", "plain", *QUICK, cwd=job.folder)
        alice.ranktop("save", job.id, "-o", "whole", "--environment", *QUICK, cwd=job.folder)
        plain = (job.folder / "plain").read_text()
        assert stat.S_IMODE((job.folder / "plain").stat().st_mode) == 0o600
        assert "API_TOKEN" in plain and "hunter2" not in plain and "hunter2" in (job.folder / "whole").read_text()
    cluster.restart()
    file = local.write("saved", plain)
    assert local.ranktop_json("stack", "--from", file) == stacks
    saved = local.ranktop_json("why", "--from", file, status=10)
    assert [saved[key] for key in ("cause", "suspects", "summary")] == [verdict[key] for key in ("cause", "suspects", "summary")]
    ranks = local.ranktop_json("ps", "--from", file)["universes"][0]["jobs"][0]["ranks"]
    assert [(each["rank"], each["node"], each["pid"]) for each in ranks] == job.ranks
