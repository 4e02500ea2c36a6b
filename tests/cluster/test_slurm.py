"""Slurm's jobs, steps and nodes, on the real thing."""

import contextlib
import json
import re
import types

import pytest

from harness import compile_program, wait_until

FORGED = "x|y\n999 batch fake alice R\n\033[31m@0123456789ab@"
HIDING = {"SQUEUE_STATES": "CD", "SQUEUE_NAMES": "none", "SQUEUE_USERS": "bob", "SINFO_PARTITION": "none",
          "SCANCEL_STATE": "SUSPENDED", "SLURM_TIME_FORMAT": "relative", "SLURM_BITSTR_LEN": "3"}


def universe(host, *flags, **options):
    return host.ranktop_json("ps", "--rmgr", "slurm", *flags, **options)["universes"][0]


def jobs(host, *flags, **options):
    return {job["id"]: job for job in universe(host, *flags, **options)["jobs"]}


def slurm_state(alice, job):
    return alice.run("squeue", "-h", "-t", "all", "-j", job, "-o", "%T").stdout.strip()


@pytest.fixture(scope="module")
def queue(cluster):
    parked = compile_program("parked.c")
    with contextlib.ExitStack() as stack:
        def submit(script, *options):
            return stack.enter_context(cluster.submit(script, "--open-mode=append", *options))

        made = types.SimpleNamespace(
            steps=submit(f"srun --exact -N2 -n2 {parked} & srun --exact -N1 -n1 {parked} & wait",
                         "-N2", "-n4", "-J", FORGED),
            array=submit(f"srun {parked}", "--array=0-20:2%1"),
            parts=submit(f"srun {parked} : {parked}", "-w", "n03", ":", "-w", "n04", "-n2"),
            held=submit("true", "--hold"))
        wait_until(lambda: sum(len(cluster.host(node).pids_of("parked")) for node in cluster.nodes) == 7)
        yield made


def test_listing(alice, queue):
    listed = jobs(alice, "--no-ranks", env=HIDING)
    array = queue.array.id
    assert set(listed) == {queue.steps.id, f"{array}_0", f"{array}_[2-20:2%1]", f"{queue.parts.id}+0",
                           f"{queue.parts.id}+1", queue.held.id}
    assert listed[queue.steps.id]["name"] == FORGED
    assert (listed[queue.steps.id]["size"], listed[queue.steps.id]["nodes"]) == (4, "n[01-02]")
    assert (listed[queue.held.id]["state"], listed[queue.held.id]["reason"]) == ("held", "JobHeldUser")
    assert listed[f"{array}_[2-20:2%1]"]["state"] == "pending"


def test_nodes(alice, queue):
    cluster = universe(alice, "--nodes", "--no-ranks", env=HIDING)
    assert (cluster["name"], cluster["host"]) == ("lab", "login")
    assert [node["slots"] for node in cluster["nodes"]] == [16] * 4
    assert sum(node["slots_in_use"] for node in cluster["nodes"]) == 8


@pytest.mark.parametrize("transport", ["auto", "srun"])
def test_ranks_of_steps_tasks_and_parts(alice, queue, transport):
    listed = jobs(alice, "--transport", transport)
    steps = listed[queue.steps.id]["ranks"]
    assert sorted(rank["rank"] for rank in steps) == [0, 0, 1]
    assert {rank["step"] for rank in steps} == {"0", "1"}
    assert [rank["program"] for rank in listed[f"{queue.array.id}_0"]["ranks"]] == ["parked"]
    assert [(rank["rank"], rank["node"]) for rank in listed[f"{queue.parts.id}+0"]["ranks"]] == [
        (0, "n03"), (1, "n04"), (2, "n04")]


def test_srun_from_inside_another_job(cluster, queue):
    command = f"ranktop ps --json --transport srun -j {queue.parts.id} >ps.part && mv ps.part ps.json"
    with cluster.submit(command, "-n3", "--ntasks-per-node=3", "-c2") as inside:
        wait_until((inside.folder / "ps.json").exists, lambda: f"ps to end:\n{inside.output}")
        listing = json.loads((inside.folder / "ps.json").read_text())
    assert [rank["node"] for rank in listing["universes"][0]["jobs"][0]["ranks"]] == ["n03", "n04", "n04"]


def test_cancelling_waiting_tasks_spares_the_running_one(alice, queue):
    array = queue.array.id
    alice.ranktop("kill", f"{array}_[2-20:2%1]", "--cancel", "--yes", env=HIDING)
    assert alice.run("squeue", "-h", "-j", array, "-o", "%i").stdout == f"{array}_0\n"


def test_cancelling_is_for_the_owner(alice, bob, queue):
    refusal = bob.ranktop("kill", queue.held.id, "--cancel", "--yes", status=1)
    assert "denied" in refusal.stderr
    alice.ranktop("kill", queue.held.id, "--cancel", "--yes", env=HIDING)
    assert slurm_state(alice, queue.held.id) == "CANCELLED"


def test_requeue_hold_and_release(cluster, alice):
    with (cluster.submit("sleep 600", "--requeue", "-J", "rerun") as job,
          alice.terminal("ranktop", columns=140) as terminal):
        def wait_for_state(state):
            terminal.wait_until(lambda screen: re.search(rf"rerun .* batch +{state}", screen) or terminal.keys("r"), state)

        terminal.wait_for("rerun")
        terminal.keys("/")
        terminal.type("rerun")
        terminal.keys("Enter")
        wait_for_state("running")
        for key, state in ("R", "pending"), ("H", "held"), ("L", "pending"):
            terminal.keys("x", key, "y")
            terminal.wait_for("was accepted for 1 of 1")
            terminal.keys("Escape")
            terminal.wait_gone("was accepted")
            wait_for_state(state)
        assert slurm_state(alice, job.id) == "PENDING"


@pytest.mark.slow
def test_the_menu_aims_at_one_waiting_task(cluster, alice):
    with (cluster.submit("true", "--hold", "--array=1-9", "-J", "sweep") as job,
          alice.terminal("ranktop", columns=80, rows=24) as terminal):
        terminal.wait_for("sweep")
        terminal.keys("/")
        terminal.type("sweep")
        terminal.keys("Enter", "x")
        terminal.wait_for("one of the waiting tasks")
        terminal.keys("n", "7", "0", "Enter")
        terminal.wait_for("has no task '70'")
        terminal.keys("BSpace", "Enter")
        terminal.wait_for(f"What to do with job {job.id}_7?")
        terminal.keys("C", "y")
        terminal.wait_for("was accepted for 1 of 1")
        assert alice.run("squeue", "-h", "-j", job.id, "-o", "%i").stdout == f"{job.id}_[1-6,8-9]\n"


@pytest.mark.slow
def test_an_output_pattern_that_this_slurm_does_not_know_stays_in_the_name(cluster, alice):
    with cluster.submit("echo first light; sleep 600", "--output=out-%j-%r") as job:
        wait_until(lambda: list(job.folder.glob("out-*")))
        with alice.terminal("ranktop", job.id, columns=120) as terminal:
            terminal.wait_for(f"job {job.id}")
            terminal.keys("l")
            terminal.wait_for("first light")


@pytest.fixture
def private_nodes(cluster):
    path = cluster.state / "etc/slurm/slurm.conf"
    settings = path.read_text()

    def configure(text, status):
        path.write_text(text)
        cluster.root("login").run("scontrol", "reconfigure")
        wait_until(lambda: cluster.alice.run("sinfo", status=None).returncode == status)

    try:
        configure(f"{settings}PrivateData=jobs,nodes,partitions\n", 1)
        yield
    finally:
        configure(settings, 0)


@pytest.mark.slow
def test_jobs_work_where_sinfo_is_refused(alice, queue, private_nodes):
    listed = universe(alice, "--nodes")
    assert listed["state"] == "up" and "nodes are not listed" in listed["note"]
    assert len(alice.ranktop_json("map", queue.steps.id)["map"]) == 3
    alice.ranktop("save", queue.steps.id, "-o", alice.make_folder() / "saved")
    assert "lab lists" in alice.ranktop("doctor", queue.steps.id).stdout


def test_a_frozen_controller_is_no_empty_queue(cluster, alice, queue):
    root = cluster.root("login")
    (controller,) = root.run("pidof", "-s", "slurmctld").stdout.split()
    with alice.terminal("ranktop", "--timeout", "2", columns=140, rows=24) as terminal:
        terminal.wait_for("slurm:lab up", f"{queue.parts.id}+0")
        root.run("kill", "-STOP", controller)
        try:
            terminal.keys("r")
            listing = alice.ranktop_json("ps", "--timeout", "1", status=(1, 3))
            assert listing["universes"][0]["state"] == "down"
            assert listing["errors"][0]["source"] == "slurm"
            terminal.wait_for("slurm:lab down", f"{queue.parts.id}+0")
        finally:
            root.run("kill", "-CONT", controller)
        terminal.wait_for("slurm:lab up")


def test_a_controller_that_is_not_there_is_no_empty_queue(alice):
    """A port on which nothing listens gives the clients what a stopped controller does."""
    settings = alice.run("grep", "-v", "-i", "^SlurmctldPort\\|^MessageTimeout", "/etc/slurm/slurm.conf").stdout
    path = alice.write(alice.make_folder() / "slurm.conf", f"{settings}SlurmctldPort=6899\nMessageTimeout=1\n")
    listing = alice.ranktop_json("ps", env={"SLURM_CONF": path}, status=(1, 3))
    assert listing["universes"][0]["state"] == "down"
    assert "Unable to contact slurm controller" in listing["errors"][0]["message"]
