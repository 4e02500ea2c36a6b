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
    marker: str = "ready"  # printed as the job enters its state
    markers: int | None = None  # how many times; by default, once for each rank
    suspects: str | None = None  # "" if no single rank is guilty, None if the job is healthy
    cause: None = None
    mistake: str = ""
    flags: tuple[str, ...] = ("-g", "-O2")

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

STRIPPED, UNOPTIMISED = ("-O2", "-s"), ("-g", "-O0")

# MPI deadlocks, then healthy jobs that look like them. They are asked live only, and have no recordings.
DEADLOCKS = [
    Case("outflow_tag.c", "srun-pmi2", 3, 2, suspects="4-5", mistake="tag 21 for 22", flags=UNOPTIMISED),
    Case("transposed_owner.c", "srun-pmix", 2, 3, suspects="0", mistake="sent to rank 1 instead of 3", flags=STRIPPED),
    Case("counted_from_one.f90", "hydra", 2, 2, suspects="2-3", mistake="receives from rank 1 instead of 2"),
    Case("restart_reader.c", "mpirun", 2, 2, suspects="2", mistake="broadcast with root 0 for 2", flags=UNOPTIMISED),
    Case("probe_owner.f90", "srun-pmi2", 4, 1, suspects="3", mistake="reduction with root 3 for 0"),
    Case("group_writer.cpp", "srun-pmix", 3, 2, suspects="3,5", mistake="both are the root of a gather", flags=STRIPPED),
    Case("stale_dealer.py", "srun-pmix", 2, 2, suspects="1", mistake="scatter with root 0 for 1"),
    Case("library_communicator.c", "srun-pmi2", 2, 2, suspects="1-2", mistake="sent on another communicator"),
    Case("row_for_column.c", "srun-pmix", 4, 4, suspects="6", mistake="collective on another communicator"),
    Case("opaque_slab.f90", "srun-pmix", 4, 2, suspects="3", mistake="skipped send", flags=STRIPPED),
    Case("short_collection.cpp", "hydra", 3, 2, suspects="0", mistake="skipped receive", flags=UNOPTIMISED),
    Case("empty_batch.py", "srun-pmix", 2, 2, suspects="2", mistake="skipped collective"),
    Case("timed_input.f90", "sbatch-mpirun", 2, 2, suspects="0", mistake="collectives in another order", flags=UNOPTIMISED),
    Case("periodic_sweep.c", "srun-pmi2", 4, 4, suspects="0-15", mistake="cycle of receives", flags=STRIPPED),
    Case("block_migration.c", "srun-pmix", 4, 2, suspects="1,4,6", mistake="cycle of large sends"),
    Case("greedy_wildcard.c", "srun-pmi2", 3, 1, suspects="0-1", mistake="receives from rank 2, but rank 1's message is left", flags=UNOPTIMISED),
    Case("idle_worker.cpp", "mpirun", 2, 2, suspects="0", mistake="finalizes without sending to rank 3", flags=STRIPPED),
    Case("one_way_neighbour.cpp", "srun-pmi2", 3, 2, suspects="5", mistake="never sends to rank 2"),
    Case("polled_overset.f90", "srun-pmix", 2, 2, suspects="1,3", mistake="tag 103 for 101", flags=STRIPPED),
    Case("unstarted_request.c", "srun-pmix", 2, 2, suspects="2", mistake="persistent send not started"),
    Case("coupler_field.c", "srun-pmi2", 2, 3, suspects="1,4", mistake="tag 31 for 30", flags=STRIPPED),
    Case("rootless_broadcast.f90", "srun-pmix", 2, 2, suspects="0", mistake="broadcast with no root"),
    Case("polled_control.py", "srun-pmix", 3, 1, suspects="0,2", mistake="sent on another communicator"),
    Case("pipelined_residual.c", "hydra", 2, 2, suspects="1", mistake="skipped nonblocking collective", flags=STRIPPED),

    Case("early_header.c", "srun-pmix", 2, 2, flags=UNOPTIMISED),
    Case("standing_wildcard.cpp", "srun-pmi2", 2, 2, flags=STRIPPED),
    Case("persistent_refinement.f90", "srun-pmix", 2, 2),
    Case("overlapped_collectives.c", "srun-pmi2", 2, 2),
    Case("staged_pipeline.py", "srun-pmix", 3, 1),
    Case("token_ring.c", "srun-pmix", 3, 2, flags=STRIPPED),
]

LATER_DEADLOCKS = [
    Case("upwind_restart_tag.c", "srun-pmix", 3, 2, suspects="3-4", mistake="wrong receive tag after restart"),
    Case("ocean_zonal_mean.c", "srun-pmi2", 3, 4, suspects="6",
         mistake="skipped Allreduce on Cartesian row", flags=STRIPPED),
    Case("tracer_dump_open.c", "hydra", 2, 3, suspects="1,4", mistake="collective File_open skipped"),
    Case("particle_migration_waitsome.c", "mpirun", 2, 4, suspects="5",
         mistake="empty message not sent, Waitsome unmatched"),
    Case("refined_patch_swap.c", "srun-pmix", 4, 2, suspects="2,5", mistake="head-to-head large sends", flags=STRIPPED),
    Case("logger_flush_order.c", "srun-pmi2", 2, 2, suspects="3", mistake="collectives reordered across duplicates"),
    Case("sweep_table_pipe.c", "mpirun", 3, 3, suspects="4",
         mistake="blocked reading a pipe outside MPI", flags=STRIPPED),
    Case("block_cache_lock.cpp", "hydra", 2, 2, suspects="2", mistake="lock held across Recv blocks sender thread"),
    Case("front_neighbor_exchange.cpp", "srun-pmix", 3, 3, suspects="7", mistake="skipped neighbourhood collective"),
    Case("coupler_mprobe_comm.cpp", "srun-pmi2", 1, 4, suspects="1,3",
         mistake="send on wrong communicator, Mprobe waits", flags=STRIPPED),
    Case("periodic_wrap_sendrecv.f90", "mpirun", 3, 2, suspects="0,5", mistake="Sendrecv from wrong neighbour"),
    Case("scf_local_convergence.f90", "srun-pmix", 3, 1, suspects="2",
         mistake="early Finalize on local convergence", flags=STRIPPED),
    Case("node_numbering_scan.f90", "mpirun", 2, 3, suspects="3", mistake="skipped Scan"),
    Case("spectrum_gatherv_root.f90", "hydra", 4, 2, suspects="7", mistake="wrong Gatherv root"),
    Case("ensemble_split_monitor.py", "srun-pmix", 3, 3, suspects="8", mistake="Comm_split skipped"),
    Case("river_network_cycle.py", "srun-pmix", 2, 3, suspects="1,3-4", mistake="receive cycle"),
    Case("gradient_poll_testall.py", "srun-pmix", 2, 2, suspects="3", mistake="skipped send, Testall loop unmatched"),
    Case("steering_wildcard_swallow.py", "srun-pmix", 4, 1, suspects="2",
         mistake="wildcard receive swallows a message"),

    Case("coarse_grid_serial_solve.c", "srun-pmi2", 2, 3, flags=STRIPPED),
    Case("throttled_archiver.c", "mpirun", 2, 2),
    Case("replica_finishes_late.c", "srun-pmix", 3, 2),
    Case("annealer_control_listener.cpp", "hydra", 3, 1),
    Case("layer_relay_pipeline.f90", "srun-pmix", 2, 3, flags=STRIPPED),
    Case("silent_oscillator_sync.f90", "mpirun", 2, 1),
    Case("docking_farm_tail.py", "srun-pmix", 2, 3),
    Case("observation_window_wait.py", "srun-pmix", 2, 2),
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
        program = compile_program(source, MPI_OF[case.launcher.removeprefix("sbatch-")], flags=case.flags)
        wrapper = []
    markers = case.markers or case.nodes * case.per_node
    with cluster.launch(case.launcher, program, nodes=case.nodes, per_node=case.per_node, wrapper=wrapper,
                        wait=False) as job:
        wait_until(lambda: job.output.count(case.marker) >= markers,
                   lambda: f"{case.name} to print {case.marker!r} {markers} times:\n{job.output}", timeout=120)
        yield job
