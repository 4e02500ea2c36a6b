"""Resource managers that cannot be installed here: stand-in commands, and real processes with their variables."""

import contextlib
import json
import re

import pytest

from harness import compile_program, conda_environment, line_of, wait_until
from harness.stand_ins import StandInSite, check_stack_and_signal, jobs_of, sample, variables

pytestmark = pytest.mark.slow


@pytest.fixture
def site(cluster):
    with contextlib.ExitStack() as cleanup:
        yield StandInSite(cluster, cleanup)


def openpbs_commands(site):
    site.script["flavour"] = "openpbs"
    site.answer("qstat --version", sample("openpbs/qstat-version.txt"))
    site.answer("qstat -f -w -t", sample("openpbs/qstat-f-w.txt"))
    site.answer("pbsnodes -a", sample("openpbs/pbsnodes-a.txt"))
    site.answer("qselect")
    site.answer("qdel")


def openpbs(site):
    openpbs_commands(site)
    site.start_ranks(lambda rank: {"PBS_JOBID": "37.head", "PMI_RANK": rank, "PMI_SIZE": 2})
    return "pbs", "37.head", "qdel 37.head"


def torque(site):
    site.script["flavour"] = "torque"
    site.answer("qstat --version", sample("torque/qstat-version.txt"))
    site.answer("qstat -x -t", sample("torque/qstat-x.xml"))
    site.answer("pbsnodes -a", sample("torque/pbsnodes-a.txt"))
    site.answer("qselect")
    site.answer("qdel")
    site.start_ranks(lambda rank: {**variables("torque/env-pbsdsh.txt"), "PBS_VNODENUM": rank})
    return "pbs", "0.head.cluster.example", "qdel 0.head.cluster.example"


def lsf(site, state="RUN"):
    record = {"JOBID": "7", "JOBINDEX": "2", "STAT": state, "USER": "alice", "EXEC_HOST": "1*n01:1*n02"}
    site.answer("bjobs -a -u alice -X", json.dumps({"COMMAND": "bjobs", "JOBS": 1, "RECORDS": [record]}))
    condensed = {**record, "EXEC_HOST": "2*n04"}  # a group, named so that a wrong look stays in the test cluster
    site.answer("bjobs -a -u alice", json.dumps({"RECORDS": [condensed]}))
    site.answer("bhosts -w -X", "HOST_NAME STATUS JL/U MAX NJOBS RUN SSUSP USUSP RSV\nn01 ok - 4 1 1 0 0 0\n")
    site.answer("lsid", "My cluster name is c1\nMy master name is login\n")
    site.answer("bkill")
    site.start_ranks(lambda rank: {"LSB_JOBID": 7, "LSB_JOBINDEX": 2, "LSF_PM_TASKID": rank + 1})
    return "lsf", "7[2]", "bkill 7[2]"


def flux_commands(site, jobs):
    site.env["FLUX_URI"] = "local:///run/flux/local"
    site.answer("flux jobs", json.dumps(jobs))
    site.answer("flux resource list", "allocated 0-1 n[01-02] rank[0-1]/core[0-1]\n")
    site.answer("flux getattr jobid-path", "/\n")
    site.answer("flux cancel")
    site.answer("flux proxy")


def flux(site):
    flux_commands(site, json.loads(sample("flux/jobs-a.json")))
    site.start_ranks(lambda rank: {"FLUX_JOB_ID": "ƒ2pshiFH", "FLUX_JOB_ID_PATH": "/ƒ2pshiFH", "FLUX_JOB_SIZE": 2,
                                   "FLUX_TASK_RANK": rank})
    return "flux", "f2pshiFH", "flux cancel f2pshiFH"


def flux_nested(site):
    jobs = json.loads(sample("flux/jobs-recursive.json"))
    by_name = {job["name"]: job for job in jobs["jobs"]}
    by_name["nested"]["jobs"] = [{**by_name["solver"], "jobid": "ƒGZsTd1"}]
    flux_commands(site, jobs)
    site.start_ranks(lambda rank: {**variables("flux/env-task-nested.txt"), "FLUX_JOB_SIZE": 2, "FLUX_TASK_RANK": rank})
    return "flux", "f4TMBwom/fGZsTd1", "flux proxy f4TMBwom flux cancel fGZsTd1"


def mpd(site):
    first, second = site.start_ranks(lambda rank: {"PMI_RANK": rank, "PMI_SIZE": 2})
    blocks = [block for block in sample("mpd/mpdlistjobs.txt").split("\n\n") if "solver" in block]
    site.answer("mpdlistjobs", f"{blocks[0].replace('2717', str(first))}\n\n{blocks[1].replace('2716', str(second))}\n")
    site.answer("mpdkilljob")
    return "mpd", "2@n01_41000", "mpdkilljob 2@n01_41000"


def orte_commands(site, pids):
    rows = [f"  parked | [[61029,1],{rank}] | 0 | {pid} | n0{rank + 1} | Running |\n" for rank, pid in enumerate(pids)]
    site.answer("orte-ps", "  Process Name | ORTE Name | Local Rank | PID | Node | State |\n" + "".join(rows))


def orte(site):
    orte_commands(site, site.start_ranks(lambda rank: {}))
    site.flags = ["--rmgr", "orte"]
    return "orte", "61029", None


def rms(site):
    site.answer("prun")
    site.answer("rmsquery select jobs.name,resources.username,", "12 alice 2 n[01-02]\n")
    site.start_ranks(lambda rank: {"RMS_JOBID": 12, "RMS_PROCID": rank, "RMS_NPROCS": 2})
    return "rms", "12", None


def lsf_rms(site):
    rms(site)
    site.flags = ["--rmgr", "lsf-rms"]
    site.answer("bjobs -r", "JOBID USER STAT QUEUE FROM_HOST EXEC_HOST\n500 alice RUN normal login n01\n")
    site.answer("rinfo -m", "lab\n")
    site.answer("rmsquery select jobs.name,resources.batchid,", "11 lab@500 2 n01\n12 lab@500 2 n[01-02]\n")
    site.answer("bkill")
    return "lsf-rms", "500", "bkill 500"


def slurm_on_rms(site):
    job = site.cleanup.enter_context(site.cluster.submit("sleep 600", "--nodes=2"))
    wait_until(lambda: site.alice.run("squeue", "-h", "-j", job.id, "-o", "%T %N").stdout == "RUNNING n[01-02]\n")
    site.start_ranks(lambda rank: {"SLURM_JOBID": job.id, "RMS_RESOURCEID": "parallel.3", "RMS_PROCID": rank})
    return "slurm", job.id, None


@pytest.mark.parametrize("manager", [openpbs, torque, lsf, flux, flux_nested, mpd, orte, rms, lsf_rms, slurm_on_rms])
def test_from_listing_to_signal(site, manager):
    rmgr, job, cancel = manager(site)
    listed = jobs_of(site.json("ps", "--nodes", "-j", job), rmgr)[job]
    assert listed["state"] == "running"
    assert [(rank["rank"], rank["node"], rank["pid"]) for rank in listed["ranks"] if rank.get("pid")] == [
        (0, "n01", site.ranks[0].pid), (1, "n02", site.ranks[1].pid)]
    check_stack_and_signal(site, job, 1, site.ranks[1])
    assert "USR1" not in site.ranks[0].stdout
    if cancel:
        site.json("kill", job, "--cancel", "--yes")
        assert cancel in site.calls


def all_jobs(listing):
    return [job["id"] for universe in listing["universes"] for job in universe["jobs"]]


def test_an_mpirun_that_orte_ps_knows_is_listed_once(site, cluster):
    with cluster.launch("mpirun", nodes=2, per_node=1) as job:
        orte_commands(site, [rank.pid for rank in job.ranks])
        assert all_jobs(site.json("ps")) == [job.id]
        assert not (site.folder / "calls").exists()
        assert all_jobs(site.json("ps", "--rmgr", "orte")) == ["61029"]


def test_open_mpi_3_needs_no_orte_ps(site, cluster):
    programs = conda_environment("openmpi=3.1.4") / "bin"
    site.env["PATH"] = f"{programs}:{site.env['PATH']}"
    with cluster.start(programs / "mpirun", "--host", "n01,n02", compile_program("parked.c")) as job:
        wait_until(lambda: job.output.count("parked\n") == 2)
        assert all_jobs(site.json("ps")) == [job.id]
        check_stack_and_signal(site, job.id, 1, job.launcher)
        (error,) = site.json("ps", "--rmgr", "orte", status=(1, 3))["errors"]
        assert "without --rmgr orte" in error["message"]


@pytest.mark.parametrize("rmgr", ["local", "local-fd"])
def test_local(site, rmgr):
    held = site.alice.write(site.folder / "held", "")
    program = compile_program("parked.c")
    site.flags = ["--rmgr", rmgr, "--local-fd-name", held]
    with site.alice.spawn("sh", "-c", f"exec {program} <{held}") as holder, site.alice.spawn(program) as other:
        wait_until(lambda: holder.stdout and other.stdout)
        jobs = jobs_of(site.json("ps", "--no-ranks"), rmgr)
        assert jobs[f"pid:{holder.pid}"]["name"] == "parked"
        assert (f"pid:{other.pid}" in jobs) == (rmgr == "local")
        check_stack_and_signal(site, holder.pid, 0, holder)
        assert "lists only this host" in site.alice.ranktop("ps", *site.flags, "--hosts", "n01", status=None).stderr


# No module can add /proc/qsnet here, so a private mount namespace gets a /proc of links with that folder in it.
# The real one is bound read-only, as the modes of its files are shared by the whole machine.
QSNET = """
umask 022; mkdir "$1/real" "$1/fake"; mount --bind -o ro /proc "$1/real"; mount -t tmpfs -o mode=755 none "$1/fake"
mkdir -p "$1/fake/qsnet/elan"; touch "$1/fake/qsnet/elan/user"
ln -s "$1"/real/[a-z]* $(seq -f "$1/real/%g" $$ $(($$ + 500))) "$1/fake"; mount --bind "$1/fake" /proc
exec setpriv --reuid alice --regid alice --init-groups env -C "$1" HOME="$1" USER=alice sh -ec '
"$0" </proc/qsnet/elan/user >out & trap "kill $!" EXIT; until [ -s out ]; do sleep 0.05; done
echo $!; ranktop padb -Ormgr=local-qsnet --show-jobs; ranktop padb -Ormgr=local-qsnet --all --stack-trace
ranktop kill --rmgr local-qsnet $! -s USR1 --yes; until grep USR1 out; do sleep 0.05; done' "$2"
"""


def test_local_qsnet(site, cluster):
    output = cluster.root("login").run("unshare", "--mount", "sh", "-ec", QSNET, "sh", site.folder,
                                       compile_program("parked.c")).stdout.splitlines()
    assert output[1] == f"pid:{output[0]}"
    assert f"0:park() at parked.c:{line_of('parked.c', 'pause();')}" in output
    assert output[-1] == "USR1"


def test_a_pbs_server_that_is_down_is_no_empty_queue(site):
    openpbs_commands(site)
    site.answer("qstat -f -w -t", sample("openpbs/server-down-qstat-f.stderr"), status=255)
    listing = site.json("ps", "--rmgr", "pbs", status=(1, 3))
    assert listing["universes"][0]["state"] == "down"
    assert "cannot connect to server" in listing["errors"][0]["message"]


class Watch:
    def __init__(self, site, *flags):
        self.process = site.cleanup.enter_context(
            site.alice.spawn("ranktop", "watch", "--all", "--json", "--rmgr", "pbs", *flags, env=site.env))

    def events(self, job):
        lines = [json.loads(line) for line in self.process.stdout.splitlines(keepends=True) if line.endswith("\n")]
        return [line["to"] for line in lines if line.get("job") == job and line["event"] in ("job", "action")]


def test_pbs_log_is_followed_without_qstat(site):
    openpbs_commands(site)
    site.answer("qstat -f -w -t", "")
    site.env["PBS_HOME"] = site.folder
    today = site.alice.write(site.folder / "server_logs/20261225", "")
    watch = Watch(site, "--poll-floor", "600")

    def log(path, text):
        with open(path, "a") as file:
            file.write(text)

    def lines_of(job):
        return [line for line in sample("openpbs/server_log-20261225").splitlines(True) if f";{job};" in line]

    wait_until(lambda: log(today, lines_of("9.head")[1]) or watch.events("9.head"), interval=0.2)
    story = "".join(lines_of("13.head"))
    cut = story.index("Job Rerun") + 5
    log(today, story[:cut])
    wait_until(lambda: watch.events("13.head")[:3] == ["pending", "running", "signalled"])
    log(today, story[cut:])
    site.alice.write(today.with_name("20261226"), "12/26/2026 00:00:01;0010;Server@head;Job;13.head;Exit_status=0\n")
    wait_until(lambda: "terminated" in watch.events("13.head"))
    states = [state for state in watch.events("13.head") if state != "signalled"]
    assert states == ["pending", "running", "pending", "running", "terminated"]
    assert site.calls.count("qstat -f -w -t") == 1
    wait_until(lambda: "pbs: following the server's log" in watch.process.stderr)
    today.with_name("20261226").unlink()
    wait_until(lambda: "pbs: polling, since" in watch.process.stderr)


def test_without_a_pbs_log_polling_tells_how_a_job_ended(site):
    openpbs_commands(site)
    finished = next(record for record in sample("openpbs/qstat-x-f-finished.txt").split("\n\n") if " 9.head" in record)
    site.answer("qstat -f -w -t", finished.replace("job_state = F", "job_state = Q"))
    site.answer("qstat -x -f -w 9.head", finished)
    with site.alice.terminal("ranktop", "--rmgr", "pbs", env=site.env, columns=160, rows=24) as terminal:
        terminal.wait_for("9.head", "pending")
        site.answer("qstat -f -w -t", "")
        terminal.keys("r")
        terminal.wait_for("aborted", "exit code 3")
        terminal.keys("1")
        terminal.wait_for("polling, since")


def test_an_id_that_two_schedulers_have_is_refused(site):
    with site.cluster.submit("sleep 600") as job:
        openpbs_commands(site)
        site.answer("qstat -f -w -t", sample("openpbs/qstat-f-w.txt").replace("Job Id: 37.head", f"Job Id: {job.id}.head"))
        (error,) = site.json("kill", job.id, "--cancel", "--yes", status=2)["errors"]
        assert f"job {job.id} of slurm" in error["message"] and f"job {job.id}.head of pbs" in error["message"]
        assert site.json("kill", f"{job.id}.head", "--cancel", "--yes")["cancelled"] == [f"{job.id}.head"]
        assert site.alice.run("squeue", "-h", "-o", "%i").stdout == f"{job.id}\n"
        assert site.json("kill", job.id, "--cancel", "--yes", "--rmgr", "slurm")["cancelled"] == [job.id]


def test_the_watchdog_ends_the_ranks_where_pbs_refuses(site):
    _, job, qdel = openpbs(site)
    site.answer("qdel", f"qdel: Unauthorized Request  {job}\n", status=159)
    site.answer("qstat -B -f", "Server: head\n    managers = root@head\n    operators = malice@head\n")
    assert "needs an operator" in site.json("watch", job, "--on-hang", "requeue", status=2)["errors"][0]["message"]
    with site.alice.spawn("ranktop", "watch", job, "--on-hang", "cancel", "--hung-for", "1", "--window", "1",
                          "--interval", "0.25", "--grace", "0.5", env=site.env, cwd=site.folder) as watch:
        wait_until(lambda: not any(rank.running for rank in site.ranks), lambda: watch.stdout + watch.stderr)
    assert site.calls.count(qdel) == 1


def test_an_operator_may_have_the_watchdog_requeue(site):
    _, job, _ = openpbs(site)
    site.answer("qrerun")
    site.answer("qstat -B -f", "Server: head\n    operators = bob@head,ali\n\tce@*\n")
    with site.alice.spawn("ranktop", "watch", job, "--on-hang", "requeue", "--hung-for", "1", "--window", "1",
                          "--interval", "0.25", env=site.env, cwd=site.folder) as watch:
        wait_until(lambda: (site.folder / "calls").exists() and f"qrerun {job}" in site.calls, lambda: watch.stdout + watch.stderr)


def live_openpbs(site):
    """The queue of a real server: jobs 3 and 4[1] run, and array 10[] is held."""
    openpbs_commands(site)
    site.answer("qstat -f -w -t", sample("openpbs/run/qstat-mixed.txt"))
    site.flags = ["--rmgr", "pbs"]


def test_a_pbs_array_is_acted_on_once(site):
    live_openpbs(site)
    site.answer("qhold")
    site.answer("qrls")
    for typed in "4", "4[]", "4[].login":
        assert site.json("kill", typed, "--cancel", "--yes")["cancelled"] == [f"4[{index}].login" for index in range(1, 5)]
    site.json("kill", "4[2]", "--cancel", "--yes")
    with site.alice.terminal("ranktop", *site.flags, env=site.env, columns=80, rows=24) as terminal:
        for array, key, note in ("10[]", "L", "3 jobs with its tasks"), ("4[]", "H", "1 more does not allow"):
            terminal.wait_for(array)
            terminal.keys("/")
            terminal.type(array[:-1])
            terminal.keys("Enter", "x", key)
            terminal.wait_for(f"job {array}.login", note)
            terminal.keys("y")
            terminal.wait_for("was accepted for 1 of 1")
            terminal.keys("Escape")
            terminal.wait_gone("was accepted")
            terminal.keys("Escape")
    assert [call for call in site.calls if call.startswith(("qdel", "qhold", "qrls"))] == [
        *["qdel 4[].login"] * 3, "qdel 4[2].login", "qrls 10[].login", "qhold 4[].login"]


def test_a_pbs_job_that_has_just_ended_is_found(site):
    live_openpbs(site)
    site.answer("qstat -x -f -w 19", sample("openpbs/run/qstat-x-finished.txt"))
    site.answer("qstat -x -f -w 77", "qstat: Unknown Job Id 77.login\n", status=153)
    assert jobs_of(site.json("ps", "-j", "19"), "pbs")["19.login"]["state"] == "terminated"
    assert "it has ended" in site.json("stack", "19.login", status=1)["errors"][0]["message"]
    assert "no job '77'" in site.json("stack", "77", status=2)["errors"][0]["message"]


def test_a_deleted_pbs_job_runs_until_its_exit_is_logged(site):
    live_openpbs(site)
    site.env["PBS_HOME"] = site.folder
    today = site.alice.write(site.folder / "server_logs/20261229", "")
    watch = Watch(site, "--poll-floor", "600")
    wait_until(lambda: "following the server's log" in watch.process.stderr)
    lines = sample("openpbs/run/server_log-one-qdel")
    cut = lines.rindex("\n", 0, lines.index("3.login;Exit_status")) + 1
    today.write_text(lines[:cut])
    wait_until(lambda: watch.events("4[1].login")[-1] == "aborted")
    assert watch.events("3.login") == ["running", "signalled", "deleted"]
    assert watch.events("6.login") == ["pending", "aborted"]
    with open(today, "a") as log:
        log.write(lines[cut:])
    wait_until(lambda: watch.events("3.login")[-1] == "aborted")


def test_the_log_of_a_running_pbs_job_comes_from_its_first_node(site):
    live_openpbs(site)
    node, spool = site.cluster.host("n01"), "/tmp/3.login.OU"
    site.cleanup.callback(node.run, "rm", "-f", spool)
    shell = site.cleanup.enter_context(node.spawn("sh", "-c", f"exec >>{spool}; echo early line; exec sleep 600"))
    final = site.alice.write(site.folder / "job.o3", "an older run\n")
    record = sample("openpbs/run/qstat-mixed.txt").split("\n\n")[0]
    record = re.sub("Output_Path = .*", f"Output_Path = login:{final}", re.sub(r"session_id = \d+", f"session_id = {shell.pid}", record))
    site.answer("qstat -f -w -t", record)
    site.start_ranks(lambda rank: {"PBS_JOBID": "3.login", "PMI_RANK": rank, "PMI_SIZE": 2})
    with site.alice.terminal("ranktop", "3", *site.flags, env=site.env, columns=80, rows=24) as terminal:
        terminal.wait_for("parked")
        terminal.keys("l")
        terminal.wait_for(f"n01:{spool}", "early line")
        node.run("sh", "-c", f"echo later line >>{spool}")
        terminal.wait_for("early line", "later line")
        site.json("save", "3", "-o", site.folder / "saved")
        site.alice.write(final, "copied back\n")
        site.answer("qstat -f -w -t", record.replace("job_state = R", "job_state = F"))
        terminal.keys("r")
        terminal.wait_for("copied back")
    with site.alice.terminal("ranktop", "open", site.folder / "saved") as terminal:
        terminal.wait_for("parked")
        terminal.keys("l")
        terminal.wait_for("later line")


def test_an_lsf_job_in_unkwn_gets_a_verdict(site):
    _, job, _ = lsf(site, "UNKWN")
    assert jobs_of(site.json("ps"), "lsf")[job]["state"] == "unknown"
    assert site.json("why", "--window", "1", status=None)["verdict"] == "hung"
