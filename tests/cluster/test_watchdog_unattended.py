"""The watchdog in a batch script: it ends no healthy job, lasts as long as the script, and does not give up."""

import time

import pytest

from harness import compile_program, corpus, wait_until
from harness.mounts import Mount
from harness.site import Site

pytestmark = pytest.mark.slow

WATCH = "ranktop watch --window 1 --grace 0.5 --interval 0.25 --hung-for 1.5 --timeout 3"
SERVER = "srun --overlap -N1 -n1 python3 -c \"import socket; socket.create_server(('127.0.0.1', 0)).accept()\""
WORKER = "python3 -c \"import os\nn = 0\nwhile not os.path.exists('done'): n += sum(range(10000))\""
SHAPE = ["-N2", "--ntasks-per-node=1"]


@pytest.fixture(scope="module")
def hang():
    return f"srun --overlap --mpi=pmix -K {compile_program('hang.c', 'openmpi')}"


def await_output(job, text):
    wait_until(lambda: text in job.output, lambda: f"{text!r} in:\n{job.output}")


def await_cancel(alice, job):
    wait_until(lambda: "JobState=CANCELLED" in alice.run("scontrol", "show", "job", job.id).stdout, lambda: job.output)


@pytest.mark.parametrize("response, work", [("cancel", f"srun --overlap -N1 -n1 {WORKER}"), ("kill --whole-job", WORKER)],
                         ids=["step", "script"])
def test_an_idle_server_beside_work_ends_nothing(cluster, alice, hang, response, work):
    with cluster.submit(f"{WATCH} --on-hang {response} &\n{SERVER} &\n{work}\necho worked\n{hang}\necho went on\nwait", *SHAPE) as job:
        await_output(job, "so nothing is ended")
        if response == "cancel":
            refusal = alice.ranktop("kill", job.id, "--hung", "--yes", "--whole-job", "--hung-for", "0", status=1)
            assert "is not hung" in refusal.stderr
        assert "report" not in job.output
        (job.folder / "done").touch()
        await_output(job, "worked")
        if response == "cancel":
            await_cancel(alice, job)
        else:
            await_output(job, "went on")
            assert job.signals(1) == ["TERM"]


def test_it_outlasts_a_pause_between_two_steps(cluster, alice, hang):
    with cluster.submit(f"{WATCH} --on-hang cancel &\nsrun sleep 1\nsleep 5\n{hang}\nwait", *SHAPE) as job:
        await_cancel(alice, job)


def test_watchers_and_their_readers_do_not_hold_the_allocation(cluster):
    script = f"{WATCH} | tee log | cat &\n({WATCH}; true) &\ntimeout 1h {WATCH} &\nsrun sleep 1\nwait\necho released"
    with cluster.submit(script) as job:
        await_output(job, "released")
        assert job.output.count(f"no longer watching job {job.id}: the script has nothing else running") == 3


def test_it_tries_again_when_the_controller_is_back(cluster, alice):
    with cluster.submit(f"{WATCH} --on-hang cancel &\nsrun sh -c 'touch started; while [ ! -e go ]; do sleep 0.1; done; kill -STOP $$'",
                        *SHAPE) as job:
        await_output(job, "-> running")
        wait_until((job.folder / "started").exists)
        with corpus.filtered(cluster, "login", 'iifname != "lo" tcp dport 6817 reject with tcp reset'):
            (job.folder / "go").touch()
            wait_until(lambda: job.output.count("retry") >= 2, lambda: job.output)
        await_cancel(alice, job)
        assert len(list(job.folder.glob("ranktop-*.txt"))) == 1


def test_a_stalled_report_folder_is_passed_over(cluster, alice, hang):
    with Mount(cluster, "n01") as mount:
        mount.stall()
        with cluster.submit(f"HOME=$PWD {WATCH} --transport srun --on-hang kill --report-dir {Mount.FOLDER}/reports &\n{hang}\necho went on",
                            *SHAPE, "--nodelist=n01,n02") as job:
            await_output(job, "went on")
            mount.resume()
            assert "does not answer" in job.output and len(list(job.folder.glob("ranktop-*.txt"))) == 1


@pytest.mark.parametrize("output", [">/dev/full", ">pipe 2>&1"])
def test_output_that_cannot_be_written_holds_nothing_up(cluster, alice, hang, output):
    fill = "mkfifo pipe; exec 9<>pipe; dd if=/dev/zero of=pipe oflag=nonblock bs=4k 2>/dev/null"
    with cluster.submit(f"{fill}\n{WATCH} --on-hang cancel {output} &\n{hang}\nwait", *SHAPE) as job:
        await_cancel(alice, job)


@pytest.mark.parametrize("start, words", [("sbatch", "--requeue"), ("srun", "only a batch job")])
def test_a_requeue_that_cannot_work_is_refused_at_the_start(cluster, alice, start, words):
    with cluster.submit("sleep 600", "--no-requeue") if start == "sbatch" else cluster.start("srun", "sleep", "600") as job:
        assert words in alice.ranktop("watch", job.id, "--on-hang", "requeue", status=2).stderr


def test_steps_that_come_and_go_do_not_raise_the_rate_of_queries(cluster, alice):
    with Site(cluster) as site, cluster.submit("while :; do srun sleep 0.7; done") as job:
        site.write(site.folder / "squeue", '#!/bin/sh\necho >>"$0.calls"\nexec /usr/bin/squeue "$@"\n', 0o755)
        start = time.monotonic()
        with alice.spawn("ranktop", "watch", job.id, "--interval", "0.1", env={"PATH": f"{site.folder}:{alice.path}"}) as watch:
            wait_until(lambda: watch.stdout.count("-> terminated") >= 10, lambda: watch.stdout)
        assert len((site.folder / "squeue.calls").read_text()) <= 3 + (time.monotonic() - start) / 10
