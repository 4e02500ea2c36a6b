"""Jobs on the test cluster, under each launcher."""

import collections
import re
import shlex
import shutil

from .hosts import kill_working_in
from .programs import compile_program, openmpi5
from .waiting import wait_until

# Each launcher's MPI. With "sbatch-" before its name, it runs inside a batch job.
MPI_OF = {"srun-pmix": "openmpi", "srun-pmi2": "mpich", "mpirun": "openmpi", "mpirun5": "openmpi5",
          "hydra": "mpich"}
LAUNCHERS = ["srun-pmix", "srun-pmi2", "mpirun", "sbatch-mpirun", "hydra", "sbatch-hydra", "mpirun5",
             "sbatch-mpirun5"]

# Ranks outnumber cores, and Open MPI's shared memory set-up sometimes crashes under srun.
MPI_ENVIRONMENT = {"OMPI_MCA_mpi_yield_when_idle": "1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_pml": "ob1"}

Rank = collections.namedtuple("Rank", "rank node pid")


class Job:
    """A job with a working folder of its own. Leaving its `with` block ends it and all that it started."""

    def __init__(self, host):
        self.host = host
        self.folder = host.make_folder()
        self.id = None  # as ranktop names it
        self.launcher = None  # the Process, for a job outside sbatch
        self.ranks = []

    def submit(self, script, *options, env=None):
        """Hands a shell script to sbatch."""
        path = self.host.write(self.folder / "job.sh", f"#!/bin/bash\n{script}\n", 0o755)
        self.id = self.host.run("sbatch", "--parsable", "--output=output", *options, path, cwd=self.folder,
                                env={**MPI_ENVIRONMENT, **(env or {})}).stdout.strip()

    def start(self, *command, env=None):
        """Runs a launcher's whole command line."""
        self.launcher = self.host.spawn(*command, cwd=self.folder, env={**MPI_ENVIRONMENT, **(env or {})})
        self.id = f"pid:{self.launcher.pid}"
        if command[0] in ("srun", "salloc"):
            self.id = wait_until(self._slurm_ids, lambda: f"Slurm to list the job:\n{self.output}")[0]

    def launch(self, launcher, program="hang.c", arguments=(), nodes=2, per_node=2, options=(), wrapper=(),
               env=None, wait=True):
        """Starts `program`: a source file's name in tests/programs/, or the Path of a built one."""
        in_batch, launcher = launcher.startswith("sbatch-"), launcher.removeprefix("sbatch-")
        if isinstance(program, str):
            program = compile_program(program, MPI_OF[launcher])
        shape = [f"--nodes={nodes}", f"--ntasks-per-node={per_node}"]
        hosts = None if in_batch else ",".join(f"n{number:02}:{per_node}" for number in range(1, nodes + 1))
        command = [*_launcher_words(launcher, shape, hosts), "-n", nodes * per_node, *options, *wrapper, program,
                   *arguments]
        if in_batch:
            self.submit(shlex.join(map(str, command)), *shape, f"--job-name={program.name}", env=env)
        else:
            self.start(*command, env=env)
        if wait:
            self.wait_for_ranks(nodes * per_node)

    def wait_for_ranks(self, count):
        """Waits for that many lines "rank R on NODE pid P" in the output, and keeps them in `ranks`."""

        def reported():
            lines = re.findall(r"rank (\d+) on (\S+) pid (\d+)\n", self.output)
            return sorted(Rank(int(rank), node, int(pid)) for rank, node, pid in lines)

        wait_until(lambda: len(reported()) >= count, lambda: f"{count} ranks to report:\n{self.output}")
        self.ranks = reported()
        return self.ranks

    @property
    def output(self):
        if self.launcher:
            return self.launcher.stdout + self.launcher.stderr
        path = self.folder / "output"
        return path.read_text(errors="replace") if path.exists() else ""

    def signals(self, rank):
        """The names of the signals that a rank of hang.c has caught: ["USR1", "CONT"]."""
        path = self.folder / f"signals.{rank}"
        return path.read_text().split() if path.exists() else []

    def close(self):
        if not self.folder.exists():
            return
        if ids := self._slurm_ids():
            self.host.run("scancel", *ids, status=None)
            kill_working_in(self.folder, but=["srun"])  # Slurm would spend seconds trying to reach it
            wait_until(lambda: not self._slurm_ids(), f"Slurm to end job {ids}")
        kill_working_in(self.folder)
        if self.launcher:
            self.launcher.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _slurm_ids(self):
        rows = self.host.run("squeue", "--noheader", "--format=%A %Z", status=None).stdout.splitlines()
        return [row.split()[0] for row in rows if row.endswith(f" {self.folder}")]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def _launcher_words(launcher, shape, hosts):
    if launcher.startswith("srun-"):
        return ["srun", f"--mpi={launcher.removeprefix('srun-')}", *shape]
    if launcher == "hydra":
        return ["mpiexec.hydra", *(["-hosts", hosts] if hosts else [])]
    mpirun = openmpi5() / "bin/mpirun" if launcher == "mpirun5" else "mpirun.openmpi"
    return [mpirun, "--bind-to", "none", *(["--host", hosts] if hosts else [])]
