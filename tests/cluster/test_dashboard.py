"""The dashboard on real Slurm jobs, by keys alone."""

import contextlib
import re

from harness import compile_program, line_of, wait_until

QUICK = ("--window", "1", "--interval", "0.3", "--grace", "0.5")


def row(pattern):
    return re.compile(rf"^[> *!▸▾│]* *{pattern}", re.M)


def test_keys_lead_to_the_stuck_rank_stop_and_continue_it_and_end_the_job(cluster, alice):
    line = line_of("hang.c", "sem_wait")
    with (cluster.launch("sbatch-srun-pmix", arguments=["5"], nodes=4, per_node=2) as job,
          alice.terminal("ranktop", *QUICK, columns=80, rows=24) as terminal):
        stuck = job.ranks[5]
        terminal.wait_for(row(rf"{job.id} +hang .*running .*8 running"))
        terminal.keys("Enter")
        terminal.wait_for("HUNG for", "aa aa aB aa", row(rf"5 +n03 .*await_halo +hang\.c:{line}"))
        terminal.keys("n", "s")
        terminal.wait_for(re.compile(rf"=> +{line} +while \(sem_wait"))
        terminal.keys("Escape")
        terminal.wait_for("> ranks")

        terminal.keys("x", "s")
        terminal.wait_for("Send STOP to 1 rank", f"n03: rank 5 (pid {stuck.pid})")
        terminal.keys("y")
        terminal.wait_for("STOP reached 1 of 1", row(r"5 .* stopped"))
        assert [rank for rank in job.ranks if cluster.state_of(rank) == "T"] == [stuck]
        terminal.keys("x", "c", "y")
        terminal.wait_for("CONT reached 1 of 1", row(r"5 .* running"))
        wait_until(lambda: [job.signals(rank) for rank in range(8)] == [[]] * 5 + [["CONT"]] + [[]] * 2)

        terminal.keys("x", "C")
        terminal.wait_for("Cancel 1 job?", f"job {job.id} hang: running on n[01-04]")
        terminal.keys("y")
        terminal.wait_for("accepted for 1 of 1 job")
        wait_until(lambda: not any(cluster.state_of(rank) for rank in job.ranks))
        terminal.keys("2")
        terminal.wait_for(row(rf"{job.id} +hang .*aborted .*CANCELLED"))


def test_a_cut_node_shows_its_age_and_then_k_y_ends_the_guilty_rank(cluster, alice):
    with (cluster.launch("sbatch-srun-pmix", nodes=2, per_node=2) as job,
          alice.terminal("ranktop", job.id, *QUICK, "--timeout", "3", cwd=job.folder) as terminal):
        terminal.wait_for("HUNG for", "aB aa")
        cluster.control("cut", "n02")
        try:
            terminal.wait_for(row(r"2 +n02 .* unknown +\d+s "), row(r"0 +n01 .* running"), "n02 is unreachable")
            terminal.keys("3")
            terminal.wait_for(row(r"n02 +unreachable .* \d+s "), row(r"n01 +up .*(ssh|srun)"))
            terminal.keys("Escape")
            terminal.wait_until(lambda screen: "> ranks" in screen and "the other 3" not in screen, "a verdict without n02")
        finally:
            cluster.control("mend", "n02")
        terminal.wait_for("HUNG for", "the other 3 wait", "aB aa")  # the verdict that has seen n02 again

        terminal.keys("K", "y")
        screen = terminal.wait_for("1 of 1 rank ended", f"n01: rank 1 (pid {job.ranks[1].pid})")
        assert not cluster.state_of(job.ranks[1]) and job.signals(1)[0] == "TERM"
        (report,) = job.folder.glob("ranktop*.txt")
        assert report.name in screen and "await_halo" in report.read_text()


def test_k_offers_to_end_a_job_with_no_culprit_or_whose_other_ranks_hang_on(cluster, alice):
    with (cluster.submit(f"srun {compile_program('unruly.c')}", "--ntasks=3") as job,
          alice.terminal("ranktop", job.id, *QUICK, cwd=job.folder) as terminal):
        terminal.wait_for("HUNG for", " aaa  a letter")
        terminal.keys("K")
        terminal.wait_for(f"No single rank is to blame. End the whole job {job.id}?", "only briefly")
        terminal.keys("n")
        terminal.wait_for("Nothing was sent")
        terminal.keys("x", "s", "y")
        terminal.wait_for("HUNG for", re.compile(r"! +0 .* stopped"))
        terminal.keys("K", "y")
        terminal.wait_for("1 of 1 rank ended", "2 other ranks are still there. End the whole job?")
        assert len(cluster.host("n01").pids_of("unruly")) == 2
        terminal.keys("y")
        wait_until(lambda: not cluster.host("n01").pids_of("unruly"))


def test_an_array_folds_and_a_waiting_job_is_released_and_cancelled(cluster, alice, bob):
    name = "a\033[2J'$(id)"
    with (cluster.submit("sleep 600", "--array=1-9%2", "--job-name=sweep") as array,
          cluster.submit("sleep 600", "--hold", "--begin=now+1hour", f"--job-name={name}") as held,
          alice.terminal("ranktop", "--poll-floor", "0.2", columns=140) as terminal):
        wait_until(lambda: alice.run("squeue", "-h", "-t", "R").stdout.count("\n") == 2)
        terminal.keys("r")
        screen = terminal.wait_for(row(rf"{array.id}_\* +sweep .*7 pending, 2 running"), "a?[2J'$(id)")
        assert f"{array.id}_1" not in screen
        terminal.keys("g", "Enter")
        terminal.wait_for(row(rf"{array.id}_1 "), row(rf"{array.id}_\[3-9"))

        terminal.type("/held\r")
        terminal.wait_gone("sweep")
        terminal.keys("x")
        assert "TERM" not in terminal.wait_for(f"What to do with job {held.id}?", "release")
        terminal.keys("L", "y")
        terminal.wait_for("The release was accepted for 1 of 1 job")
        assert "JobHeld" not in alice.run("squeue", "-h", "-j", held.id, "-o", "%r").stdout

        with bob.terminal("ranktop", "--all-users", f"{array.id}_1") as other:
            other.wait_for("belongs to alice")


@contextlib.contextmanager
def stalled_mount(cluster, folder):
    """Lays a FUSE file system over the folder, on login alone, whose server never answers."""
    script = ('exec 3<>/dev/fuse; mount -i -t fuse -o fd=3,rootmode=40000,user_id=0,group_id=0,allow_other '
              'stalled "$0" && echo mounted && exec sleep 600')
    root = cluster.root("login")
    with root.spawn("sh", "-c", script, folder) as server:
        wait_until(lambda: "mounted" in server.stdout, lambda: f"the mount: {server.stderr}")
        try:
            yield
        finally:
            root.run("umount", "--lazy", "--no-canonicalize", "-i", folder)


def test_a_stalled_source_or_log_leaves_keys_working_and_recovers(cluster, alice):
    files = alice.make_folder()
    program = compile_program("unruly.c", flags=("-g", f"-fdebug-prefix-map=={files}/elsewhere"))
    with (cluster.submit(f"echo the output; srun {program}", f"--output={files}/log") as job,
          alice.terminal("ranktop", job.id, "--timeout", "2") as terminal):
        terminal.wait_for("unruly.c")
        with stalled_mount(cluster, files):
            for key, view in (("s", "> stack"), ("l", "> log")):
                terminal.keys(key)
                terminal.wait_for("cannot be read from here", "stalled", view)
        terminal.wait_for("the output")
