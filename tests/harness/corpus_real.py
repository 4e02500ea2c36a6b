"""Jobs of real programs on which the verdict is scored, model-labelled from what each job does.

Once launched, a job keeps its state for at least two minutes. Programs and inputs are in tests/programs/real/.
"""

import contextlib
import dataclasses
import re

from .corpus import FINE
from .places import SOURCE, check_call
from .programs import compile_program, readable_copy
from .waiting import wait_until

PATIENCE = 180  # seconds; some of these programs load slowly on a busy machine
PYTHON = "/usr/bin/python3"
ENVIRONMENT = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1, "GMX_MAXBACKUP": -1, "PYTHONUNBUFFERED": 1,
               "H5PY_ALWAYS_USE_MPI": 1}
LAUNCHERS = {
    "srun": "srun --mpi=pmix {as_rank.sh}",
    "mpirun": "mpirun.openmpi --bind-to none {as_rank.sh}",
    "srun-torch": "MASTER_ADDR=$SLURMD_NODENAME MASTER_PORT=$((20000 + SLURM_JOB_ID % 10000))"
                  f" srun --mpi=none {{as_rank.sh}} {PYTHON}",
    # Without --redirects and --tee, PyTorch 1.13's torchrun fails on Python 3.11.
    "torchrun": f"{PYTHON} -m torch.distributed.run --redirects 1 --tee 1 --nproc_per_node $SLURM_NTASKS"
                " --master_addr 127.0.0.1 --master_port $((20000 + SLURM_JOB_ID % 10000))",
}


@dataclasses.dataclass(frozen=True)
class RealCase:
    name: str
    verdict: str  # any of these words
    cause: str  # None unless certain
    suspects: str  # the guilty ranks; "" where no rank of the job is guilty; None for a healthy job
    command: str  # for the shell; {NAME} stands for tests/programs/real/NAME, built if it is a source file
    ranks: int
    steps: tuple  # each takes (cluster, job); after the last, the job is in its labelled state
    prepare: str = ""  # shell commands that run before the launcher
    nodes: int = 2
    launcher: str = "srun"
    spins: bool = False  # MPI polls at full speed, as it does outside tests


def says(text, file="output", times=1):
    """Waits until a file in the job's folder holds the text."""

    def step(_, job):
        path = job.folder / file
        wait_until(lambda: path.exists() and path.read_text(errors="replace").count(text) >= times,
                   lambda: f"{text!r} in {file}:\n{job.output}", PATIENCE)

    return step


def exists(file):
    def step(_, job):
        wait_until((job.folder / file).exists, lambda: f"{file}:\n{job.output}", PATIENCE)

    return step


def blocks_in(number, kernel_function):
    """Waits until a rank sleeps in that function of the kernel."""

    def step(cluster, job):
        rank = job.ranks[number]
        wait_until(lambda: kernel_function in cluster.root(rank.node).run("cat", f"/proc/{rank.pid}/wchan").stdout,
                   lambda: f"rank {number} to block in {kernel_function}:\n{job.output}", PATIENCE, 0.25)

    return step


def opens_fifo(number):
    return blocks_in(number, "wait_for_partner")


def stop(number):
    def step(cluster, job):
        rank = job.ranks[number]
        cluster.host(rank.node).run("kill", "-s", "STOP", rank.pid)
        wait_until(lambda: cluster.state_of(rank) == "T", f"rank {number} to stop")

    return step


def _case(name, verdict, cause, suspects, command, ranks, steps, **options):
    """With no steps given, the job is ready once every rank has printed "in phase"."""
    return RealCase(name, verdict, cause, suspects, command, ranks, steps or (says("in phase", times=ranks),),
                    **options)


def healthy(name, command, ranks, *steps, verdict=FINE, cause=None, **options):
    return _case(name, verdict, cause, None, command, ranks, steps, **options)


def hung(name, suspects, command, ranks, *steps, cause=None, **options):
    return _case(name, "hung", cause, suspects, command, ranks, steps, **options)


def waiting(name, suspects, command, ranks, *steps, **options):
    """The suspect waits for something outside the job, which goes on if that comes."""
    return _case(name, "slow", "waiting-outside", suspects, command, ranks, steps, **options)


LIQUID = "lmp -in {liquid.lammps} -log none -screen none -var phase"
TEMPER = "lmp -in {temper.lammps} -partition 2x3"
LAMMPS = [
    healthy("lammps-melt", f"{LIQUID} melt", 4, exists("marker")),
    healthy("lammps-melt-spin", f"{LIQUID} melt", 2, exists("marker"), spins=True, launcher="mpirun"),
    healthy("lammps-write", f"{LIQUID} write", 3, exists("marker")),
    healthy("lammps-read", f"{LIQUID} read", 2, exists("marker")),
    healthy("lammps-temper", TEMPER, 6, says("\n20 ", "log.lammps"), prepare="touch settings.0 settings.1"),
    hung("lammps-dump-fifo", "2", f"{LIQUID} dump_per_rank", 4, opens_fifo(2), prepare="mkfifo atoms.2"),
    # The batch script holds the FIFO open and never reads.
    hung("lammps-full-pipe", "0", f"{LIQUID} dump 9>&-", 3, blocks_in(0, "pipe_write"),
         prepare="mkfifo atoms.all; exec 9<>atoms.all", launcher="mpirun"),
    hung("lammps-temper-fifo", "3", TEMPER, 6, opens_fifo(3), exists("marker.0"),
         prepare="touch settings.0; mkfifo settings.1"),
    hung("lammps-stopped", "4", f"{LIQUID} melt", 5, exists("marker"), stop(4), cause="stopped"),
]

MDRUN = "gmx_mpi -quiet mdrun -v -ntomp 1 -pin off -notunepme"
STEPPING = says("step 100")
GROMACS = [
    healthy("gromacs-md", MDRUN, 2, STEPPING, prepare="{salt.sh} cut-off"),
    healthy("gromacs-pme", f"{MDRUN} -npme 1", 4, STEPPING, prepare="{salt.sh} pme", launcher="mpirun"),
    hung("gromacs-pme-stopped", "3", f"{MDRUN} -npme 1", 4, STEPPING, stop(3), prepare="{salt.sh} pme",
         cause="stopped"),
    # GROMACS opens its trajectory for reading too, so it blocks only once the FIFO is full.
    hung("gromacs-trajectory-fifo", "0", MDRUN, 3, blocks_in(0, "pipe_write"),
         prepare="{salt.sh} cut-off; mkfifo traj.trr"),
    hung("gromacs-multidir-fifo", "2", f"{MDRUN} -multidir a b -replex 100", 4, opens_fifo(2),
         says("Reading file topol.tpr"),
         prepare="{salt.sh} cut-off; mkdir a b; cp topol.tpr a; mkfifo b/topol.tpr"),
]

HPCC_INPUT = "cp {hpccinf.txt} hpccinf.txt"
RANDOM_ACCESS = says("Begin of MPIRandomAccess section", "hpccoutf.txt")
HPCC = [
    healthy("hpcc-running", "hpcc", 4, RANDOM_ACCESS, prepare=HPCC_INPUT),
    # In RandomAccess the others would go on until their send buffers fill. Small matrices reach PTRANS soon,
    # unless MPI naps.
    hung("hpcc-stopped-spin", "2", "hpcc", 4, says("Begin of PTRANS section", "hpccoutf.txt"), stop(2),
         cause="stopped", spins=True, prepare="sed s/4000/400/g {hpccinf.txt} >hpccinf.txt"),
    hung("hpcc-input-fifo", "0", "hpcc", 4, opens_fifo(0), prepare="mkfifo hpccinf.txt", launcher="mpirun"),
]

PETSC = [
    healthy("petsc-solve", "{poisson.c} solve -1", 3),
    healthy("petsc-write", "{poisson.c} write -1", 4),
    hung("petsc-skipped-assembly", "2", "{poisson.c} skipped_assembly 2", 4),
    hung("petsc-lone-norm", "0", "{poisson.c} lone_norm 0", 3, launcher="mpirun"),
    hung("petsc-output-fifo-spin", "0", "{poisson.c} write -1", 2, opens_fifo(0), prepare="mkfifo solution.txt",
         spins=True),
]

SNAPSHOTS = f"{PYTHON} {{snapshots.py}}"
H5PY = [
    healthy("h5py-write", f"{SNAPSHOTS} write", 4),
    healthy("h5py-read", f"{SNAPSHOTS} read", 2),
    hung("h5py-lone-flush", "0", f"{SNAPSHOTS} lone_flush 0", 3),
    hung("h5py-nothing-to-write", "3", f"{SNAPSHOTS} nothing_to_write 3", 4),
]

TORCHRUN = {"launcher": "torchrun", "nodes": 1}
SRUN_TORCH = {"launcher": "srun-torch"}
TORCH = [
    healthy("torch-train", "{train.py} train", 2, **TORCHRUN),
    healthy("torch-checkpoint", "{train.py} checkpoint", 3, **SRUN_TORCH),
    hung("torch-forked-lock", "2", "{train.py} forked_lock 2", 3, **TORCHRUN),
    hung("torch-shard-fifo", "0", "{train.py} shard_fifo 0", 2, prepare="mkfifo shard", **SRUN_TORCH),
    hung("torch-uneven-shards", "1", "{train.py} uneven_shards 1", 3, **SRUN_TORCH),
    # The ranks expect a third, which was never launched.
    hung("torch-absent-rank", "", "{train.py} absent_rank", 2, prepare="export WORLD_SIZE=3", **SRUN_TORCH),
]

THREADS = {"prepare": "export OMP_NUM_THREADS=2 OMP_WAIT_POLICY=passive"}
HYBRID = [
    healthy("hybrid-relax", "{heat.f90} relax -1", 4, **THREADS),
    healthy("hybrid-serial-output", "{heat.f90} serial_output 0", 3, exists("history.txt"), verdict="slow", **THREADS),
    hung("hybrid-kept-lock", "3", "{heat.f90} kept_lock 3", 4, **THREADS),
    # All six end up in MPI_Allreduce: ranks 3 and 5 on their half's communicator, the rest on the world's.
    hung("hybrid-skipped-sum", "4", "{heat.f90} skipped_sum 4", 6, cause="absent-from-collective", **THREADS),
    hung("hybrid-wrong-neighbour", "1-2", "{heat.f90} wrong_neighbour 2", 5, cause="wrong-source", **THREADS),
]

SWEEP = f"{PYTHON} {{sweep.py}}"
MPI4PY = [
    healthy("mpi4py-farm", f"{SWEEP} farm", 3),
    hung("mpi4py-wrong-tag", "0,2", f"{SWEEP} farm_wrong_tag 2", 4, cause="wrong-tag"),
    hung("mpi4py-swallowed-error", "3", f"{SWEEP} farm_swallowed_error 3", 5, cause="missing-send"),
    hung("mpi4py-wrong-communicator", "5", f"{SWEEP} teams 5", 6, launcher="mpirun"),
]

OUTSIDE = f"{PYTHON} {{outside.py}}"
WAITING = [
    waiting("outside-c-file", "2", "{outside.c} file 2", 3),
    waiting("outside-c-port", "0", "{outside.c} port 0", 4),
    waiting("outside-python-file", "3", f"{OUTSIDE} file 3", 4),
    # srun forwards its input, on which nothing comes, to the ranks.
    waiting("outside-pdb", "2", f"{OUTSIDE} prompt 2 <>keyboard", 3, says("-> return step"), prepare="mkfifo keyboard"),
    waiting("outside-pdb-terminal", "0", f"{OUTSIDE} prompt_on_terminal 0", 2, says("-> return step")),
    healthy("python-rate-limited", f"{OUTSIDE} rate_limit 1", 3, verdict="slow progressing"),
]

CASES = LAMMPS + GROMACS + HPCC + PETSC + H5PY + TORCH + HYBRID + MPI4PY + WAITING


def _provide(name):
    """The path, readable on the cluster, of a script or an input, or of the program built from a source file."""
    if not name.endswith((".c", ".f90")):
        return readable_copy(f"real/{name}")
    flags = ["-g", "-O2"]
    if name == "poisson.c":
        flags += check_call("pkgconf", "--cflags", "--libs", "petsc").split()
    if name == "heat.f90":
        flags.append("-fopenmp")
    return compile_program(f"real/{name}", "openmpi", flags, cheap_wait=False)


@contextlib.contextmanager
def launch(cluster, case):
    """Yields the batch job once it is in its labelled state."""
    script = f"set -e\n{case.prepare}\n{LAUNCHERS[case.launcher]} {case.command}"
    script = re.sub(r"\{(\w+\.\w+)\}", lambda match: str(_provide(match[1])), script)
    env = dict(ENVIRONMENT)
    if not case.spins and "torch" not in case.launcher:
        env["RANK_PRELOAD"] = compile_program(SOURCE / "demo/cheap_wait.c", flags=("-O2", "-shared", "-fPIC"))
    with cluster.submit(script, f"--nodes={case.nodes}", f"--ntasks={case.ranks}", f"--job-name={case.name}",
                        env=env) as job:
        if case.launcher != "torchrun":
            job.wait_for_ranks(case.ranks)
        for step in case.steps:
            step(cluster, job)
        yield job
