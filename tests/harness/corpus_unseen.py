"""Jobs that were written and model-labelled without sight of the verdict's rules. They are in tests/programs/unseen/."""

import contextlib
import dataclasses
from pathlib import Path

from .jobs import MPI_OF
from .places import SOURCE
from .programs import compile_program, readable_copy
from .waiting import wait_until


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    launcher: str
    nodes: int
    per_node: int
    marker: str  # printed as the job enters its state
    markers: int | None = None  # how many times; by default, once for each rank
    suspects: str | None = None  # "" if no single rank is guilty, None if the job is healthy
    cause: None = None

    @property
    def name(self):
        return Path(self.source).stem

    @property
    def verdict(self):
        return "progressing slow unknown" if self.suspects is None else "hung"


CASES = [
    Case("serial_eigensolve.f90", "srun-pmix", 2, 2, "band structure"),
    Case("monte_carlo_tail.c", "srun-pmi2", 2, 2, "tracking"),
    Case("checkpoint_in_turn.c", "mpirun", 2, 2, "checkpoint"),
    Case("farm_last_task.py", "srun-pmix", 2, 2, "running task", markers=3),
    Case("paced_forecast.cpp", "srun-pmix", 3, 1, "cycling"),
    Case("async_partitioner.cpp", "hydra", 3, 1, "partitioning"),
    Case("torch_validation.py", "srun-pmix", 2, 1, "epoch done"),
    Case("slow_archive.py", "srun-pmix", 3, 1, "downloading", markers=1),
    Case("pair_latency.c", "srun-pmi2", 2, 2, "measuring"),
    Case("ensemble_analysis.py", "sbatch-mpirun", 2, 2, "analysis"),

    Case("local_convergence.f90", "srun-pmix", 2, 2, "iteration 10", suspects="2"),
    Case("empty_cell.c", "srun-pmi2", 2, 3, "step 5", suspects="4"),
    Case("drifting_tag.c", "srun-pmix", 2, 2, "step 4", suspects="1-2"),
    Case("output_queue.cpp", "mpirun", 2, 2, "step 4", suspects="3"),
    Case("torch_best_model.py", "srun-pmix", 3, 1, "epoch 1 done", suspects="0"),
    Case("chatty_mesher.py", "srun-pmix", 3, 1, "meshing", suspects="1"),
    Case("worker_exception.py", "srun-pmix", 2, 2, "ZeroDivisionError", markers=1, suspects="3"),
    Case("stiff_chemistry.c", "hydra", 2, 3, "step 3", suspects="5"),
    Case("growing_halo.f90", "sbatch-mpirun", 3, 1, "level 3", suspects="0-2"),
    Case("leaked_lock_file.py", "srun-pmix", 2, 2, "step 3", suspects="2"),
]


@contextlib.contextmanager
def launch(cluster, case):
    """Yields the case's job once it has printed its markers."""
    source = f"unseen/{case.source}"
    if source.endswith(".py"):
        cheap_wait = compile_program(SOURCE / "demo/cheap_wait.c", flags=("-O2", "-shared", "-fPIC"))
        preload = [] if case.name.startswith("torch_") else [f"LD_PRELOAD={cheap_wait}"]
        program = readable_copy(source)
        wrapper = ["env", "OMP_NUM_THREADS=1", *preload, "/usr/bin/python3"]
    else:
        program = compile_program(source, MPI_OF[case.launcher.removeprefix("sbatch-")], flags=("-g", "-O2"))
        wrapper = []
    markers = case.markers or case.nodes * case.per_node
    with cluster.launch(case.launcher, program, nodes=case.nodes, per_node=case.per_node, wrapper=wrapper,
                        wait=False) as job:
        wait_until(lambda: job.output.count(case.marker) >= markers,
                   lambda: f"{case.name} to print {case.marker!r} {markers} times:\n{job.output}", timeout=120)
        yield job
