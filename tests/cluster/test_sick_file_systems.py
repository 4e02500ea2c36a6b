"""A stalled or full file system costs at most its node, and leaves nothing in the job."""

import contextlib
import json

import pytest

from harness import compile_program, wait_until
from harness.mounts import Mount
from harness.site import Site, ways_in

pytestmark = pytest.mark.slow

SICK = "n02"
FILE = f"{Mount.FOLDER}/file"


@pytest.fixture(scope="module")
def job(cluster):
    with cluster.launch("sbatch-srun-pmix", nodes=3, per_node=1) as running:
        yield running


@contextlib.contextmanager
def served(cluster, file, others):
    """FILE is on a Mount on the sick node, and an ordinary file on the others."""
    with Site(cluster) as site, Mount(cluster, SICK, file) as mount:
        site.as_root(others, f"mkdir {Mount.FOLDER}; cp {file} {FILE}", f"rm -r {Mount.FOLDER}")
        yield mount


def forbid_programs(site):
    """In every folder that the agent could be sent to."""
    site.noexec([SICK], "/tmp", "/dev/shm")
    site.as_root([SICK], "mount --rbind /var/tmp /var/tmp; mount -o remount,bind,noexec /var/tmp", "umount -l /var/tmp")


def starts_on(cluster, node):
    return [line for line in cluster.root(node).run("ps", "-u", "alice", "-o", "args=").stdout.splitlines()
            if "ranktop" in line.replace("ranktop-tests", "").replace(cluster.name, "")]


def agent_steps(alice):
    return alice.run("squeue", "-h", "-s", "-o", "%j").stdout.split().count("ranktop-agent")


def test_a_step_never_touches_a_shared_file_system(cluster, alice, prefix, job):
    with served(cluster, prefix / "libexec/ranktop/ranktop-agent", ["n01", "n03"]) as mount:
        mount.stall()
        stacks = alice.ranktop_json("stack", job.id, "--transport", "srun", "--agent", FILE,
                                    env={"PATH": f"{alice.path}:{Mount.FOLDER}", "LD_LIBRARY_PATH": Mount.FOLDER})
        assert sum(each["count"] for each in stacks["classes"]) == 3
        wait_until(lambda: not starts_on(cluster, SICK) and not agent_steps(alice),
                   lambda: f"{starts_on(cluster, SICK)} and {agent_steps(alice)} steps to end:\n{mount.server.stdout}")
        assert "held" not in mount.server.stdout


def test_a_shared_agent_runs_where_none_can_be_sent(cluster, alice, prefix, job):
    with served(cluster, prefix / "libexec/ranktop/ranktop-agent", ["n01", "n03"]), Site(cluster) as site:
        forbid_programs(site)
        assert alice.ranktop_json("ps", "-j", job.id, "--transport", "srun", "--agent", FILE)["errors"] == []


def test_a_start_that_hangs_is_not_followed_by_another(cluster, alice, prefix, job):
    with served(cluster, prefix / "libexec/ranktop/ranktop-agent", ["n01", "n03"]) as mount:
        mount.stall()
        with alice.spawn("ranktop", "watch", job.id, "-v", "--timeout", "3", "--agent", FILE) as watch:
            wait_until(lambda: watch.stderr.count(f"{SICK}: no answer") >= 3, lambda: watch.stderr)
            assert FILE in watch.stdout
            assert len(starts_on(cluster, SICK)) == 1 and not agent_steps(alice)
            mount.resume()
            wait_until(lambda: "unreachable -> up" in watch.stdout, lambda: watch.stdout + watch.stderr)


@pytest.mark.parametrize("way", ["libssh2", "srun"])
def test_a_full_folder_is_passed_over(cluster, alice, prefix, job, way):
    with Site(cluster) as site:
        site.hide(["n01", SICK, "n03"], prefix)
        site.as_root([SICK], "mount -t tmpfs -o size=64k,mode=1777 full /dev/shm", "umount -l /dev/shm")
        assert ways_in(alice.ranktop("stack", job.id, "-v", "--transport", way)) == dict.fromkeys(["n01", SICK, "n03"], way)


def test_a_node_with_no_room_at_all_costs_only_itself(cluster, alice, prefix, job):
    with Site(cluster) as site:
        site.hide(["n01", SICK, "n03"], prefix)
        forbid_programs(site)
        (error,) = alice.ranktop_json("stack", job.id, "--transport", "srun", status=3)["errors"]
        assert error["source"] == SICK and "no folder" in error["message"]


def errors_of(answer):
    return {error["source"]: error["message"] for error in answer["errors"]}


def start_served(cluster):
    job = cluster.submit(f"srun --mpi=pmix -K {FILE}", "-N2", "--ntasks-per-node=1")
    job.wait_for_ranks(2)
    return job


def test_a_program_on_a_stalled_mount_is_judged_and_ended(cluster, alice):
    with served(cluster, compile_program("hang.c", "openmpi"), ["n01", "n03", "n04"]) as mount, start_served(cluster) as job:
        mount.stall()
        answer = alice.ranktop_json("why", job.id, status=10)
        assert answer["suspects"] == "1" and FILE in errors_of(answer)[SICK]
        with alice.spawn("ranktop", "watch", job.id, "--on-hang", "kill", "--hung-for", "1", "--json", cwd=job.folder) as watch:
            wait_until(lambda: '"SIGTERM"' in watch.stdout, lambda: watch.stdout + watch.stderr)
        mount.resume()


def test_a_stall_in_a_file_that_is_open_is_named(cluster, alice):
    program = compile_program("hang.c", "openmpi", ("-g3", "-O0"))
    with served(cluster, program, ["n01", "n03", "n04"]) as mount, start_served(cluster) as job:
        mount.stall(only_reads=True)
        answer = alice.ranktop_json("why", job.id, status=12)
        assert answer["cause"] == "silent-node" and FILE in errors_of(answer).get(SICK, ""), answer
        mount.resume()


def test_others_writes_are_not_the_progress_of_a_stalled_flush(cluster):
    node = cluster.host(SICK)
    script = (f"import os, signal\nfile = os.open('{FILE}', os.O_RDONLY)\nsignal.pthread_sigmask(0, [10])\n"
              "print('open', flush=True)\nsignal.sigwait([10])\nos.fsync(file)")
    with Mount(cluster, SICK) as mount, node.spawn("python3", "-c", script) as flusher, \
            node.spawn("sh", "-c", "while :; do dd if=/dev/zero of=ballast bs=1M count=2 conv=fsync; sleep 0.1; done"):
        wait_until(lambda: flusher.stdout)
        mount.stall()
        flusher.signal("USR1")
        wait_until(lambda: "held" in mount.server.stdout)
        answer = json.loads(node.ranktop("why", f"pid:{flusher.pid}", "--json", status=10).stdout)
        assert answer["cause"] == "blocked-io" and FILE in answer["summary"]
        mount.resume()
