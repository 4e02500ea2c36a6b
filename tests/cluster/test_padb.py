"""padb's command line, on a hung MPI job."""

import re

import pytest

from harness import compile_program, line_of, wait_until


def at(function, text):
    return f"{function}() at hang.c:{line_of('hang.c', text)}"


WAITING = [at("main", "residual(error);"), at("residual", "MPI_Allreduce(&local"), "MPI_Allreduce() at ?:?"]
STUCK = [at("main", "    await_halo();"), at("await_halo", "sem_wait")]


def padb(host, *words, **options):
    return host.ranktop("padb", *words, **options).stdout


@pytest.fixture(scope="module")
def job(cluster, alice):
    with cluster.launch("sbatch-srun-pmi2") as started:
        settled = {f"{rank}:{line}" for rank in range(4) for line in (STUCK if rank == 1 else WAITING)}
        wait_until(lambda: settled <= set(padb(alice, "-ax", status=None).splitlines()))
        yield started


def test_tree_through_a_link(alice, job, prefix):
    link = alice.make_folder() / "padb"
    link.symlink_to(prefix / "bin/ranktop")
    rule = "-" * 17
    lines = alice.run(link, "--all", "--stack-trace", "--tree").stdout.splitlines()
    assert lines[:11] == [rule, "[0,2-3] (3 processes)", rule, WAITING[0], f"  {WAITING[1]}", f"    {WAITING[2]}",
                          rule, "1 (1 processes)", rule, STUCK[0], f"  {STUCK[1]}"]


def test_orte_ps_link(alice, job, prefix):
    folder = alice.make_folder()
    (folder / "orte-ps").symlink_to(prefix / "bin/ranktop")
    table = alice.run("orte-ps", env={"PATH": f"{folder}:/usr/bin:/bin"}).stdout
    assert re.search(rf"n02 .*\b{job.ranks[3].pid}\b|\b{job.ranks[3].pid}\b.* n02", table)


def test_shapes(alice, job):
    rule = "-" * 16
    assert padb(alice, "-x", "-r2", job.id).splitlines() == [f"2:{line}" for line in WAITING]
    assert padb(alice, "-Axc", "--rank=[0,2]", "-r", "3").splitlines() == [rule, "[0,2-3]", rule, *WAITING]
    assert padb(alice, "-xC", "-r", "2-3", job.id).splitlines() == [
        rule, "2", rule, *WAITING, rule, "3", rule, *WAITING]


def test_stripping(alice, job):
    whole = padb(alice, "-x", "-r0", "--nostrip-below-main", "--no-strip-above-wait", job.id).splitlines()
    assert whole[0].startswith("0:_start()")
    assert whole.index(f"0:{WAITING[2]}") < len(whole) - 1
    named = padb(alice, "-x", "-r1", job.id, env={"PADB_STACK_STRIP_ABOVE": "await_halo"})
    assert named.splitlines() == [f"1:{line}" for line in STUCK]


def test_listings(alice, bob, job):
    assert padb(alice, "--show-jobs", "-Ormgr=slurm") == f"{job.id}\n"
    assert padb(bob, "--show-jobs", "-u", "alice") == f"{job.id}\n"
    managers = padb(alice, "--list-rmgrs").splitlines()
    assert {f"slurm: {job.id}", "rms: Not detected on system.", "mpirun: No active jobs."} <= set(managers)
    assert "no active jobs" in bob.ranktop("padb", "-ax", status=1).stderr


def test_processes(cluster, alice, job):
    header, *rows = padb(alice, "--proc-summary", job.id).splitlines()
    assert header.split() == "rank hostname pid vmsize vmrss S uptime %cpu lcore command".split()
    for row, rank in zip(rows, job.ranks, strict=True):
        place = f" *{rank.rank} +{rank.node} +{rank.pid}"
        assert re.fullmatch(rf"{place}( +\d+ kB){{2}} +[RSDt] +[\d.]+ +\d+ +\d+ +hang", row)
    stuck = job.ranks[1]
    assert padb(alice, "--proc-format=rank,pid=P", "-r1", job.id).split() == ["rank", "P", "1", str(stuck.pid)]
    assert f"1:exe: {compile_program('hang.c', 'mpich')}" in padb(alice, "--proc-info", "-r1", job.id).splitlines()
    threads = cluster.host(stuck.node).run("ls", "-v", f"/proc/{stuck.pid}/task").stdout.split()
    assert padb(alice, "--list-threads", "-r1", job.id) == f"1:{','.join(threads)}\n"


def test_full_report(alice, job):
    report = padb(alice, f"--full-report={job.id}")
    assert f"full job report for job {job.id}" in report
    assert "vmrss" in report and "[0,2-3] (3 processes)" in report


def test_watch(alice, job):
    rounds = padb(alice, "--watch", "-Ointerval=0.1", "-O", "watch_limit=3", "-x", "-r2", job.id)
    assert rounds.splitlines() == [f"2:{line}" for line in WAITING] * 3


def test_kill(alice, job):
    assert "read-only" in alice.ranktop("padb", "--kill", "--read-only", job.id, status=1).stderr
    alice.ranktop("padb", "--kill", "--rank=", job.id, status=2)
    padb(alice, "--kill", "--signal", "usr1", "--rank", "2", job.id)
    wait_until(lambda: job.signals(2))
    assert [job.signals(rank) for rank in range(4)] == [[], [], ["USR1"], []]


def test_core_stack(alice):
    folder, program = alice.make_folder(), compile_program("parked.c")
    with alice.spawn(program) as process:
        wait_until(lambda: process.stdout)
        alice.run("gcore", "-o", folder / "core", process.pid)
    stack = padb(alice, "--core-stack", "--core", folder / f"core.{process.pid}", "--exe", program)
    assert f"0:park() at parked.c:{line_of('parked.c', 'pause();')}" in stack.splitlines()


@pytest.mark.parametrize("words, message", [
    (["-g", "-a"], "--group has no equivalent: 'ranktop why JOB'"),
    (["--command=ls %p"], "--command has no equivalent"),
    (["-x", "--kill"], "--stack-trace and --kill cannot be used together"),
    (["--kill"], "--kill needs a job"),
    (["-xO", "edb=/x"], "-O edb: ranktop has no such option"),
    (["-x", "--frobnicate"], "--frobnicate is not one of padb's flags"),
    (["-xr"], "--rank needs a value"),
])
def test_refusals(alice, words, message):
    assert message in alice.ranktop("padb", *words, status=2).stderr


def test_padbrc(alice, job):
    home = alice.make_folder()
    alice.write(home / ".padbrc", "\ufeff# mine\r\nProc_Show_Header = No \r\n\r\nedb = /old\r\n")
    done = alice.ranktop("padb", "--proc-format=rank", job.id, env={"HOME": home})
    assert done.stdout.split() == ["0", "1", "2", "3"]
    assert ".padbrc:4: ignoring edb" in done.stderr
