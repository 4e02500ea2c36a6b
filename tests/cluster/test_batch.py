"""A batch script's own processes, as the step "batch"."""

import json
import re

import pytest

from harness import compile_program, line_of, readable_copy, wait_until
from harness.mounts import Mount

QUICK = ["--window", "1", "--grace", "0.5", "--interval", "0.25"]
WATCH = "ranktop watch --window 1 --grace 0.5 --interval 0.25 --hung-for 1"
WORK = "python3 -c \"import os\nn = 0\nwhile not os.path.exists('done'): n += sum(range(10000))\""
slow = pytest.mark.slow


@pytest.fixture(scope="module")
def stuck():
    return compile_program("awkward.c")


def listed(host, job):
    (entry,) = host.ranktop_json("ps", "-j", job.id)["universes"][0]["jobs"]
    return entry


def await_programs(host, job, *programs, step="batch"):
    """Waits until the job's ranks run just these, and returns the ranks."""
    ranks = []

    def arrived():
        ranks[:] = listed(host, job)["ranks"]
        return [(rank["step"], rank["rank"], rank["program"]) for rank in ranks] == [
            (step, number, program) for number, program in enumerate(programs)]

    wait_until(arrived, lambda: f"{programs}, not {ranks}\n{job.output}", interval=0.2)
    return ranks


def await_output(job, text):
    wait_until(lambda: text in job.output, lambda: f"{text!r} in:\n{job.output}")


def test_a_serial_program_has_stack_verdict_and_signals(cluster, alice, stuck):
    with cluster.submit(f"exec > >(tee log)\ntime {stuck} plain\necho went on") as job:
        (said,) = job.wait_for_ranks(1)
        (rank,) = await_programs(alice, job, "awkward")
        assert (rank["node"], rank["pid"]) == (said.node, said.pid)
        assert listed(alice, job)["steps"] == [{"id": "batch", "name": f"{stuck} plain", "launcher": "batch", "size": 1}]
        assert f"awkward.c:{line_of('awkward.c', '    for (;;)') + 1}" in alice.ranktop("stack", f"{job.id}.batch").stdout
        why = alice.ranktop_json("why", job.id, *QUICK, status=10)
        assert (why["step"], why["suspects"], why["evidence"][0]) == ("batch", "0", f"the script runs: {stuck} plain")
        alice.ranktop("kill", job.id, "--yes")
        await_output(job, "went on")


@slow
def test_a_script_stuck_in_cp_between_launches(cluster, alice, stuck):
    with Mount(cluster, "n01") as mount:
        mount.stall(only_reads=True)
        script = f"srun true\ncp {Mount.FOLDER}/input .\nsrun {stuck}"
        with cluster.submit(script, "-N2", "--nodelist=n01,n02") as job:
            await_programs(alice, job, "cp")
            why = alice.ranktop_json("why", job.id, *QUICK, status=10)
            assert why["cause"] == "blocked-io" and why["evidence"][0] == f"the script runs: cp {Mount.FOLDER}/input ."
            alice.ranktop("save", job.id, "-o", "saved", *QUICK, cwd=job.folder)
            assert alice.ranktop_json("why", "--from", job.folder / "saved", status=10)["step"] == "batch"
            mount.resume()
            await_programs(alice, job, "awkward", "awkward", step="1")


@slow
@pytest.mark.parametrize("start", ["script", "outside"])
def test_a_launch_hides_the_script(cluster, alice, stuck, start):
    launch = f"srun {stuck}" if start == "script" else "sleep 600"
    with cluster.submit(f"tail -f /dev/null &\n{launch}", "-N2") as job:
        wait_until(lambda: alice.run("squeue", "-h", "-tR", "-j", job.id).stdout)
        outside = ["srun", f"--jobid={job.id}", "-N2", stuck] if start == "outside" else ["true"]
        with alice.spawn(*outside, cwd=job.folder):
            await_programs(alice, job, "awkward", "awkward", step="0")
            assert [step["id"] for step in listed(alice, job)["steps"]] == ["0"]
            done = alice.ranktop("why", job.id, *QUICK, status=10)
            assert done.stdout.startswith(f"job {job.id}: HUNG") and "batch" not in done.stdout + done.stderr


@slow
@pytest.mark.parametrize("shape, command", [("cancel", "STUCK"), ("kill | cat", "STUCK"), ("kill", "mkfifo pipe; read <pipe")],
                         ids=["cancel", "kill", "the-shell-itself"])
def test_the_watchdog_ends_a_stuck_script_from_inside(cluster, alice, stuck, shape, command):
    with cluster.submit(f"{WATCH} --on-hang {shape} &\n{command.replace('STUCK', str(stuck))}\nwait\necho released") as job:
        if shape == "kill | cat":
            await_output(job, "released")
        wait_until(lambda: not alice.run("squeue", "-h", "-j", job.id).stdout, lambda: job.output)
        (report,) = job.folder.glob("ranktop-*.txt")
        assert "suspects: 0\n" in report.read_text() and "rank 1" not in report.read_text()


HEALTHY = {
    "sleep": ("srun true\nsleep 600\nsrun true", {"slow"}),
    "placeholder": ("sleep infinity", {"slow"}),
    "tail": ("tail -f /dev/null", {"slow"}),
    "wait": (f"STUCK &\n({WORK}; true) &\nwait", {"progressing"}),
    "cp": ("cp /dev/zero /dev/null", {"progressing"}),
    "tar": ("truncate -s 500G hole\ntar cf - hole | gzip -1 | cat >/dev/null", {"progressing"}),
    "short-commands": ("STUCK &\nwhile :; do /bin/true; done", {"progressing"}),
    "builtins": ("STUCK &\nwhile :; do ((n++)); done", {"progressing"}),
    "polling": ("STUCK &\nuntil [ -e done ]; do sleep 1.3; done", {"progressing", "slow"}),
    "xargs": ("seq 1000 | xargs -P2 -I{} timeout 1.5 cp /dev/zero /dev/null", {"progressing"}),
    "pool": ("python3 POOL busy", {"progressing"}),
    "ssh": ("ssh n04 \"cd $PWD && sleep 600\"", {"slow"}),
}


@slow
@pytest.mark.parametrize("kind", HEALTHY)
def test_a_healthy_script_is_never_hung(cluster, alice, stuck, kind):
    script, verdicts = HEALTHY[kind]
    script = script.replace("STUCK", str(stuck)).replace("POOL", str(readable_copy("python/pool.py")))
    with cluster.submit(f"{WATCH} --json --slow-for 1 --on-hang cancel &\n{script}", "--nodelist=n01") as job:
        await_output(job, '"step":"batch"')
        why = alice.ranktop_json("why", job.id, "--hung-for", "0", status=None)
        assert why["verdict"] in verdicts and why["step"] == "batch", why
        told = [json.loads(line) for line in job.output.splitlines() if line.startswith("{")]
        assert not [each for each in told if each["to"] == "hung" or each["event"] == "action"], job.output
        assert not [each for each in told if each["event"] == "rank" and each["step"] == "batch"], job.output


@slow
def test_thousands_of_short_commands_cost_no_memory(cluster, alice):
    script = "while :; do for i in {1..100}; do /bin/true; done; sleep 1.05 & echo hundred; done"
    with cluster.submit(script, "--nodelist=n01") as job, \
            alice.spawn("ranktop", "watch", job.id, "--interval", "0.05") as watch:
        node = cluster.host("n01")

        def heap_after(thousands):
            wait_until(lambda: job.output.count("hundred") >= 10 * thousands, timeout=180)
            texts = [alice.run("cat", f"/proc/{watch.pid}/status").stdout,
                     node.run("cat", f"/proc/{node.pids_of('ranktop-agent')[0]}/status").stdout]
            return [int(re.search(r"RssAnon:\s+(\d+)", text)[1]) for text in texts]

        wait_until(lambda: "progressing" in watch.stdout, lambda: watch.stdout)
        start = job.output.count("hundred") // 10 + 1
        before, after = heap_after(start), heap_after(start + 3)
        assert after[0] - before[0] < 512 and after[1] - before[1] < 4096, (before, after)
        assert "hung" not in watch.stdout and len(watch.stdout.splitlines()) < 10, watch.stdout


@slow
@pytest.mark.parametrize("pool, programs", [
    ("seq 3 | xargs -P3 -I{} STUCK", ["awkward"] * 3),
    ("parallel --will-cite --ungroup -j3 -N0 STUCK ::: 1 2 3", ["parallel", *["awkward"] * 3]),
], ids=["xargs", "parallel"])
def test_a_pool_shows_its_workers(cluster, alice, stuck, pool, programs):
    with cluster.submit(pool.replace("STUCK", str(stuck))) as job:
        workers = job.wait_for_ranks(3)
        ranks = await_programs(alice, job, *programs)
        assert sorted(rank["pid"] for rank in ranks[-3:]) == [worker.pid for worker in workers]


@slow
def test_a_stuck_worker_of_a_python_pool(cluster, alice):
    with cluster.submit(f"python3 {readable_copy('python/pool.py')} stuck") as job:
        (said,) = job.wait_for_ranks(1)
        (worker,) = [str(rank["rank"]) for rank in await_programs(alice, job, *["pool.py"] * 4) if rank["pid"] == said.pid]
        assert f"pool.py:{line_of('python/pool.py', 'never set')}" in alice.ranktop("stack", job.id, "-r", worker).stdout
        why = alice.ranktop_json("why", job.id, "--window", 2, status=10)
        assert why["suspects"] == worker, why


@slow
def test_ranktop_is_no_rank_of_the_script(cluster, alice, stuck):
    script = f"({WATCH} --hung-for 1h | cat | cat; true) &\ntimeout 1h {WATCH} --hung-for 1h --transport srun &\n{stuck}"
    with cluster.submit(script, "-N2") as job:
        wait_until(lambda: job.output.count("rank 0 hung") >= 2, lambda: job.output)
        await_programs(alice, job, "awkward")


@slow
def test_an_interactive_shell_is_no_rank(cluster, alice):
    with cluster.start("salloc", "-N1", "-wn01", "sh", "-c", "ssh n01 true; touch ready; read x; sleep 600") as job:
        wait_until((job.folder / "ready").exists)
        assert alice.ranktop_json("why", job.id, *QUICK, status=12)["cause"] == "no-ranks"


def test_why_on_an_array_lists_the_odd_tasks_first(cluster, alice, stuck):
    script = f'echo started\nif [ "$SLURM_ARRAY_TASK_ID" = 2 ]; then {stuck}; else sleep 600; fi'
    with cluster.submit(script, "--array=0-4%3", "--open-mode=append") as job:
        job.wait_for_ranks(1)
        wait_until(lambda: job.output.count("started") == 3)
        why = alice.ranktop_json("why", job.id, *QUICK, status=10)
        assert (why["job"], why["step"], why["suspects"]) == (f"{job.id}_2", "batch", "0")
        assert [(task["job"], task["verdict"]) for task in why["tasks"]] == [
            (f"{job.id}_2", "hung"), (f"{job.id}_0", "slow"), (f"{job.id}_1", "slow")]
        lines = alice.ranktop("why", f"{job.id}_*", *QUICK, status=10).stdout.splitlines()
        assert lines[0] == f"array {job.id}: 3 running tasks: 1 hung, 2 slow" and lines[1].startswith(f"  {job.id}_2 hung: ")
