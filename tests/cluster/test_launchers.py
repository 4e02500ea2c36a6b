"""Every rank's node and pid, as ranktop gives them, against what the ranks say of themselves."""

import contextlib
import json
import shutil
import struct

import pytest

from harness import LAUNCHERS, compile_program, conda_environment, line_of, readable_copy, wait_until
from harness.jobs import Rank
from harness.programs import openmpi5

pytestmark = pytest.mark.slow

HOSTS = "n01:2,n02:2"
TORCH = {"GLOO_SOCKET_IFNAME": "eth0", "PYTHONUNBUFFERED": 1}
MPI_OF = {"mpirun.openmpi": "openmpi", "mpiexec.hydra": "mpich"}


def listed_jobs(host, *options):
    listing = host.ranktop_json("ps", *options)
    return [job for universe in listing["universes"] for job in universe["jobs"] if job.get("ranks")]


def placement(job):
    return sorted(Rank(rank["rank"], rank["node"], rank["pid"]) for rank in job["ranks"])


def check(job, *options):
    """The job is listed once, under its id, with exactly its ranks."""
    (listed,) = listed_jobs(job.host, *options)
    assert (listed["id"], placement(listed)) == (job.id, job.ranks)
    return listed


@pytest.fixture(scope="module")
def awkward():
    return compile_program("awkward.c")


@pytest.fixture(scope="module")
def wrap(alice):
    """Wraps odd ranks in Python and a shell, beside a helper; even ones are started directly."""
    return alice.write("wrap", """#!/bin/bash
(( ${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-$SLURM_PROCID}} % 2 )) || exec "$@"
tail -f /dev/null &
/usr/bin/python3 -S -c 'import subprocess, sys; subprocess.run(sys.argv[1:], close_fds=False)' "$@"
""", 0o755)


@pytest.mark.parametrize("launcher", [*LAUNCHERS, "sbatch-srun-pmix"])
def test_mpi_ranks_with_and_without_wrappers(cluster, wrap, launcher):
    with cluster.launch(launcher, wrapper=[wrap]) as job:
        listed = check(job)
        assert {(rank["program"], rank["state"]) for rank in listed["ranks"]} == {("hang", "running")}
        assert len({rank["step"] for rank in listed["ranks"]}) == 1 and listed["size"] == 4


@pytest.mark.parametrize("launcher", ["srun-pmi2", "mpirun", "hydra"])
def test_a_program_without_mpi_whose_workers_are_no_ranks(cluster, awkward, launcher):
    with cluster.launch(launcher, awkward, ["workers"], wrapper=["sh", "-c", '"$0" "$@" | cat']) as job:
        check(job)


@pytest.mark.parametrize("launcher, option", [("mpirun.openmpi", "--host"), ("mpiexec.hydra", "-hosts")])
def test_mpmd(cluster, alice, launcher, option):
    first = compile_program("hang.c", MPI_OF[launcher])
    second = shutil.copy(first, alice.home / "second")
    with cluster.start(launcher, option, HOSTS, "-n", 1, first, ":", "-n", 3, second) as job:
        job.wait_for_ranks(4)
        assert [rank["program"] for rank in check(job)["ranks"]] == ["hang", "second", "second", "second"]


def test_srun_multi_prog(cluster, alice, awkward):
    table = alice.write("multi.conf", f"0 {awkward} workers\n1-2 {awkward}\n")
    with cluster.start("srun", "--mpi=none", "-N2", "-n3", "--multi-prog", table) as job:
        job.wait_for_ranks(3)
        check(job)


def test_a_heterogeneous_step(cluster, alice, awkward):
    with cluster.start("srun", "-N1", "-n1", "-wn01", awkward, ":", "-N1", "-n2", "-wn02", awkward) as job:
        job.wait_for_ranks(3)
        assert sorted(rank for listed in listed_jobs(alice) for rank in placement(listed)) == job.ranks


@pytest.mark.parametrize("how", ["tree", "tree5", "detached"])
def test_open_mpi_however_its_daemons_start(cluster, awkward, how):
    words = {
        "tree": lambda: ["mpirun.openmpi", "--mca", "routed_radix", 2],
        "tree5": lambda: [openmpi5() / "bin/mpirun", "--prtemca", "prte_rml_radix", 2, "--prtemca", "rml_base_radix", 2],
        "detached": lambda: ["mpirun.openmpi", "--mca", "plm_rsh_no_tree_spawn", 1],
    }[how]()
    with cluster.start(*words, "--host", "n01,n02,n03,n04", awkward) as job:
        job.wait_for_ranks(4)
        check(job)


def test_intel_mpi_starts_its_proxies_as_a_tree(cluster, awkward):
    intel = conda_environment("impi_rt")
    with cluster.start(intel / "bin/mpiexec.hydra", "-hosts", "n01,n02,n03,n04", "-branch-count", 2, "-ppn", 1,
                       awkward, env={"I_MPI_ROOT": intel}) as job:
        job.wait_for_ranks(4)
        check(job)


def test_spawned_ranks_are_a_step_of_their_own(cluster, alice):
    with cluster.start("mpirun.openmpi", "--bind-to", "none", "--host", HOSTS, "-n", 2,
                       compile_program("spawn.c", "openmpi")) as job:
        job.wait_for_ranks(4)
        (listed,) = listed_jobs(alice)
        steps = {rank["step"] for rank in listed["ranks"]}
        found = [placement({"ranks": [rank for rank in listed["ranks"] if rank["step"] == step]}) for step in steps]
        assert sorted(found) == [job.ranks[:2], [rank._replace(rank=rank.rank - 100) for rank in job.ranks[2:]]]


@pytest.mark.parametrize("launcher, which", [("srun-pmi2", []), ("mpirun", [1]), ("hydra", [2])])
def test_ranks_that_are_not_dumpable(cluster, alice, awkward, launcher, which):
    with cluster.launch(launcher, awkward, ["hidden", *which], per_node=3) as job:
        check(job)
        assert "not dumpable" in alice.ranktop_json("stack", job.id, status=3)["missing"][0]["reason"]


@contextlib.contextmanager
def hidepid(cluster, *nodes):
    try:
        for node in nodes:
            cluster.root(node).run("mount", "-o", "remount,hidepid=invisible", "/proc")
            cluster.host(node).run("test", "!", "-e", "/proc/1")
        yield
    finally:
        for node in nodes:
            cluster.root(node).run("mount", "-o", "remount,hidepid=off", "/proc")


@pytest.mark.parametrize("launcher", ["srun-pmix", "sbatch-hydra"])
def test_hidepid(cluster, alice, launcher):
    with hidepid(cluster, "n01", "n02"), cluster.launch(launcher) as job:
        check(job)
        assert "await_halo" in alice.ranktop("stack", job.id, "-r", 1).stdout


def test_ranks_in_namespaces_of_their_own(cluster, alice, awkward):
    container = ["unshare", "--user", "--map-root-user", "--pid", "--fork", "--mount"]
    with cluster.launch("srun-pmi2", awkward, wrapper=container, per_node=1) as job:
        assert {rank.pid for rank in job.ranks} == {1}
        job.ranks = [rank._replace(pid=cluster.host(rank.node).pids_of("awkward")[0]) for rank in job.ranks]
        check(job)
        assert [group["ranks"] for group in alice.ranktop_json("stack", job.id)["classes"]] == ["0-1"]


def test_ranktop_inside_the_job_is_no_rank(cluster, alice, awkward):
    with cluster.launch("srun-pmi2", awkward) as job:
        inside = alice.run("srun", f"--jobid={job.id}", "--overlap", "-N1", "-n1", "sh", "-c",
                           "ranktop ps --json --transport srun; exit")
        (listed,) = json.loads(inside.stdout)["universes"][0]["jobs"]
        assert placement(listed) == job.ranks


def check_stack_and_signal(cluster, job, function, *options):
    assert function in job.host.ranktop("stack", job.id, "-r", 1, *options).stdout
    job.host.ranktop("kill", job.id, "-r", 1, "-s", "STOP", "--yes", *options)
    wait_until(lambda: cluster.state_of(job.ranks[1]) == "T")
    assert "T" not in [cluster.state_of(rank) for rank in job.ranks if rank.rank != 1]


def test_pals_on_named_hosts(cluster, alice, awkward):
    start = f"ssh n0$((rank + 1)) cd $PWD '&&' PALS_APID=6e0f-41 PALS_RANKID=$rank PALS_LOCAL_RANKID=0 {awkward}"
    with cluster.start("sh", "-c", f"for rank in 0 1; do {start} & done; wait") as job:
        job.wait_for_ranks(2)
        assert not listed_jobs(alice)
        (listed,) = listed_jobs(alice, "--hosts", "n[01-03]")
        assert placement(listed) == job.ranks
        job.id = listed["id"]
        check_stack_and_signal(cluster, job, "wait_for_ever", "--hostfile", alice.write("hosts", "n01\nn02\n"))


def test_pals_without_a_size_misses_its_last_rank(cluster, alice, awkward):
    apinfo = alice.home / "apinfo"
    # A header of version 1, and three ranks' entries.
    apinfo.write_bytes(struct.pack("iNNNiNNiNNiNNiNNi4x", 1, 172, *[0] * 6, 12, 136, 3, *[0] * 6) + bytes(36))
    start = f"PALS_APID=6e0f-42 PALS_APINFO={apinfo} PALS_RANKID=$rank {awkward}"
    with cluster.start("sh", "-c", f"for rank in 0 1; do {start} & done; wait") as job:
        job.wait_for_ranks(2)
        (listed,) = listed_jobs(alice)
        assert placement(listed) == job.ranks and [step["size"] for step in listed["steps"]] == [3]


def test_mpirun_rsh_by_stand_ins(cluster, alice, awkward):
    head, daemon = (shutil.copy("/bin/dash", alice.home / name) for name in ("mpirun_rsh", "mpispawn"))
    spawn = alice.write("spawn", f"PMI_ID=$1 {awkward}; exit\n")
    start = (f"ssh n0$((rank + 1)) cd $PWD '&&' env MPISPAWN_MPIRUN_HOST=login MPISPAWN_MPIRUN_ID=$$"
             f" MPISPAWN_GLOBAL_NPROCS=2 {daemon} {spawn} $rank")
    with cluster.start(head, "-c", f"for rank in 0 1; do {start} & done; wait") as job:
        job.wait_for_ranks(2)
        assert [(step["launcher"], step["size"]) for step in check(job)["steps"]] == [("mpirun_rsh", 2)]
        check_stack_and_signal(cluster, job, "wait_for_ever")


@pytest.mark.parametrize("driver", [
    "srun -N2 -n2 hostname; touch finished",
    "python3 -c 'import subprocess; subprocess.check_output([\"srun\", \"-N2\", \"-n2\", \"hostname\"])'",
], ids=["shell", "python"])
def test_a_task_whose_own_step_cannot_start(cluster, alice, driver):
    task = alice.write("driver.sh", f'if [ "$SLURM_PROCID" = 0 ]; then\n{driver}\nfi\n')
    with cluster.submit(f"srun -N2 -n2 bash {task}", "-N2", "-n2", "-wn01,n02") as job:
        wait_until(lambda: len(cluster.host("n01").pids_of("srun")) == 3 and not cluster.host("n02").pids_of("bash"))
        why = alice.ranktop_json("why", job.id, "--window", 2, status=10)
        assert (why["cause"], why["suspects"]) == ("blocked-step", "0") and "cannot start" in why["summary"], why


def test_a_task_whose_own_step_waits_its_turn(cluster, alice):
    work = "srun -N1 -n1 -wn02 cp /dev/zero /dev/null &\nuntil squeue -hs | grep -q cp; do sleep 0.2; done"
    with cluster.submit(f"{work}\nsrun -N1 -n1 -wn01 srun -N1 -n1 -wn02 true", "-N2", "-n2", "-wn01,n02") as job:
        wait_until(lambda: len(cluster.host("n01").pids_of("srun")) == 5)
        why = alice.ranktop_json("why", job.id, "--window", 2, status=11)
        assert why["cause"] == "waiting-for-step", why


@pytest.fixture
def train():
    if not shutil.which("torchrun", path="/usr/bin"):
        pytest.skip("python3-torch is absent")
    return readable_copy("python/torch_job.py")


def torchrun(node_rank, per_node):
    """On Python 3.11, torchrun 1.13 fails unless it is told where output goes."""
    return f"torchrun -r1 -t1 --nnodes=2 --nproc_per_node={per_node} --node_rank={node_rank} --master_addr=n01"


def test_torchrun_as_slurm_tasks(cluster, alice, train):
    script = f"srun sh -c '{torchrun('$SLURM_NODEID', 2)} {train} skipped'"
    with cluster.submit(script, "-N2", "--ntasks-per-node=1", "-wn01,n02", env=TORCH) as job:
        job.wait_for_ranks(4)
        check(job)
        (job.folder / "go-wrong").touch()
        place = f"torch_job.py:{line_of('python/torch_job.py', 'instead of the all-reduce')}"
        wait_until(lambda: place in alice.ranktop("stack", job.id, "-r", 1).stdout)
        why = alice.ranktop_json("why", job.id, "--window", 2, status=10)
        assert why["suspects"] == "1"
        check_stack_and_signal(cluster, job, "train")


def test_torchrun_on_named_hosts_has_no_ranks_among_its_loaders(cluster, alice, train):
    settings = " ".join(f"{name}={value}" for name, value in TORCH.items())
    start = f"ssh n0$((node + 1)) cd $PWD '&&' {settings} {torchrun('$node', 1)} {train} loader"
    with cluster.start("sh", "-c", f"for node in 0 1; do {start} & done; wait") as job:
        job.wait_for_ranks(2)
        wait_until(lambda: cluster.host("n02").run("pgrep", "-P", job.ranks[1].pid, status=None).stdout)
        (listed,) = listed_jobs(alice, "--hosts", "n01,n02")
        assert placement(listed) == job.ranks
