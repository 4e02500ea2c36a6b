"""`why` on jobs that have ended or wait, and the list of those that ended lately."""

import contextlib
import os
import re
import time

import pytest

from harness import compile_program, wait_until
from harness.stand_ins import StandInSite, jobs_of, sample

slow = pytest.mark.slow
UNKNOWN = 12


def await_end(job):
    wait_until(lambda: not job.host.run("squeue", "-h", "-j", job.id).stdout, lambda: f"the job to end:\n{job.output}")


def why_ended(job, *flags):
    await_end(job)
    why = job.host.ranktop_json("why", job.id, *flags, status=UNKNOWN)
    assert (why["verdict"], why["cause"], why["waiting"]) == ("unknown", "no-ranks", None)
    return why


@pytest.mark.parametrize("launcher, how, ranks, node, signal", [
    ("sbatch-srun-pmix", "segv", "3", "n02", "SEGV"),
    pytest.param("sbatch-srun-pmix", "abort", "3", "n02", None, marks=slow),
    pytest.param("sbatch-mpirun", "segv", "3", "n02", "SEGV", marks=slow),
    pytest.param("sbatch-mpirun", "exit", "3", None, None, marks=slow)])
def test_the_first_rank_to_fail(cluster, launcher, how, ranks, node, signal):
    options = ["--kill-on-bad-exit"] * ("srun" in launcher)
    with cluster.launch(launcher, "dies.c", arguments=[how], options=options, wait=False) as job:
        ended = why_ended(job)["ended"]
        assert (ended["kind"], ended["ranks"], ended["node"], ended["signal"]) == ("failed", ranks, node, signal), job.output
        assert ("Segmentation fault" if how == "segv" else "ERROR: cannot open mesh.dat") in ended["lines"][0]


def test_a_traceback_in_the_error_file(cluster, alice):
    script = "echo fine; python3 -c 'def load():\n  raise KeyError(\"\\033[2J\")\nload()'"
    with cluster.submit(script, "--error=errors-%j") as job:
        await_end(job)
        text = alice.ranktop("why", job.id, status=UNKNOWN).stdout
        assert re.match(rf"job {job.id}: UNKNOWN: it failed after \ds, with exit code 1\n", text)
        assert "line 2, in load\n" in text and "KeyError" in text and "held for" not in text
        assert job.id not in jobs_of(alice.ranktop_json("ps", "--no-ranks"), "slurm")
        assert jobs_of(alice.ranktop_json("ps", "--no-ranks", "--ended"), "slurm")[job.id]["state"] == "aborted"


@slow
def test_a_script_that_goes_on_after_a_crash_and_a_file_used_again(cluster):
    with cluster.submit(f"ulimit -c 0; srun {compile_program('abort.c')}; echo done", "-wn03") as job:
        why = why_ended(job)
        assert re.match(r"it completed after \ds, but rank 0 on n03 failed first, with signal ABRT", why["summary"])
        os.utime(job.folder / "output", (time.time() + 3600,) * 2)
        why = why_ended(job)
        assert why["ended"]["lines"] == [] and "written since the job ended" in why["evidence"][-1]
        other = job.host.write(job.folder / "other", "srun: error: n03: task 2: Bus error\n")
        assert why_ended(job, "--log", other)["ended"]["signal"] == "BUS"


@slow
def test_an_ended_array_and_an_output_that_cannot_be_made(cluster, alice):
    with cluster.submit("exit $((SLURM_ARRAY_TASK_ID == 2 ? 127 : 0))", "--array=1-3") as job:
        await_end(job)
        done = alice.ranktop("why", job.id, status=UNKNOWN)
        assert f"1 of the 3 tasks on record did not complete: {job.id}_2" in done.stderr
        assert done.stdout.startswith(f"job {job.id}_2: ") and "was not found" in done.stdout
    with cluster.submit("true", "--output=absent/output") as job:
        assert "its output file cannot be created" in why_ended(job)["summary"]


@slow
def test_a_failed_node(cluster):
    with cluster.submit("srun sh -c 'echo up; sleep 600'", "-wn03,n04", "-N2", "--no-requeue") as job:
        wait_until(lambda: job.output.count("up") == 2)
        cluster.root("login").run("scontrol", "update", "nodename=n04", "state=down", "reason=fan")
        try:
            why = why_ended(job)
        finally:
            cluster.root("login").run("scontrol", "update", "nodename=n04", "state=resume", status=None)
        assert why["ended"]["kind"] == "node-failed"
        assert why["ended"]["node"] == "n04" or "of its nodes, these are down now: n04" in why["evidence"]
    wait_until(lambda: cluster.alice.run("sinfo", "-h", "-o", "%t").stdout == "idle\n")


def test_a_waiting_job(cluster, alice):
    with cluster.submit("true", "--begin=now+3hours") as job:
        why = alice.ranktop_json("why", job.id, status=UNKNOWN)
        start = alice.run("squeue", "-h", "-j", job.id, "-o", "%S", env={"TZ": "UTC"}).stdout.strip()
        assert why["waiting"] == {"reason": "BeginTime", "explanation": "its start time has not come", "expected_start": f"{start}Z"}
        assert re.search("expects it to start in (2h5|3h00)", why["summary"]) and why["ended"] is None
        alice.run("scancel", job.id)
        assert why_ended(job)["summary"] == "it was cancelled before it ran"
        listed = jobs_of(alice.ranktop_json("ps", "--no-ranks", "--ended"), "slurm")[job.id]
        assert listed["reason"] is None and listed["size"] <= 1


@slow
def test_the_dashboard_lists_and_explains_a_job_that_ended_before_it_began(cluster, alice):
    with cluster.submit("echo 'ERROR: no mesh'; kill -SEGV $$", "-J", "lastnight") as job:
        await_end(job)
        with alice.terminal("ranktop", columns=80, rows=24) as terminal:
            terminal.wait_for("lastnight")
            terminal.keys("/")
            terminal.type(f"{job.id}")
            terminal.keys("Enter", "w")
            terminal.wait_for("ENDED", "signal SEGV", "ERROR: no mesh")


@slow
def test_a_job_that_only_the_history_has(cluster):
    """The cluster keeps no accounts, so sacct replays what a real one printed."""
    with contextlib.ExitStack() as cleanup:
        site = StandInSite(cluster, cleanup)
        (row,) = [row for row in sample("slurm/sacct.txt").splitlines(True) if row.startswith("27@")]
        row = row.replace("27@", "900027@").replace("/home/alice", str(site.folder))
        site.script["refused"] = "StdOut|StdErr"
        site.answer("sacct", row)
        output = site.alice.write(site.folder / "slurm-900027.out", sample("output/node-failure.txt"))
        os.utime(output, (int(row.split("@MARK@")[7]),) * 2)
        assert site.json("why", "900027", status=UNKNOWN)["summary"] == "it lost a node, n04, after 6s"
