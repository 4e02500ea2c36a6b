"""Every binding of both MPIs is shown by the standard's name, under the user's own function."""

from unittest.mock import ANY

import pytest

from harness import compile_program, line_of, wait_until
from harness.jobs import MPI_OF


def last_frames(host, job):
    """For each class: the function that made the MPI call, its line, and the call."""
    classes = host.ranktop_json("stack", job.id, status=(0, 3))["classes"]
    return {each["ranks"]: (caller["function"], caller["line"], call["function"])
            for each in classes for caller, call in [each["frames"][-2:]]}


def assert_settles_on(host, job, expected):
    wait_until(lambda: last_frames(host, job) == expected, lambda: f"{expected}, not {last_frames(host, job)}")


@pytest.mark.parametrize("launcher", ["srun-pmix", "srun-pmi2"])
@pytest.mark.parametrize("binding", ["mpi", "mpi_f08"])
def test_fortran(cluster, alice, launcher, binding):
    source = "stacks/calls.f90"
    program = compile_program(source, MPI_OF[launcher], ("-g", "-O0", "-cpp", f"-DBINDING={binding}"))
    with cluster.launch(launcher, program, nodes=1, per_node=3) as job:
        assert_settles_on(alice, job, {
            "0": ("mpi_setup", line_of(source, "MPI_Recv"), "MPI_Recv"),
            "1": ("mpi_setup", line_of(source, "MPI_Barrier"), "MPI_Barrier"),
            "2": ("calls", ANY, "MPI_Finalize"),  # gfortran 12 may give this call the program's first line
        })


@pytest.mark.parametrize("launcher", ["srun-pmix", "srun-pmi2"])
def test_c(cluster, alice, launcher):
    with cluster.launch(launcher, nodes=1, per_node=2) as job:
        expected = ("residual", line_of("hang.c", "MPI_Allreduce(&"), "MPI_Allreduce")
        wait_until(lambda: last_frames(alice, job).get("0") == expected, lambda: str(last_frames(alice, job)))


@pytest.mark.slow
def test_coarrays(cluster, alice):
    source = "stacks/images.f90"
    program = compile_program(source, "openmpi", ("-g", "-fcoarray=lib", "-lcaf_openmpi"))
    with cluster.launch("srun-pmix", program, nodes=1, per_node=3, env={"OMPI_MCA_osc": "sm,pt2pt"}, wait=False) as job:
        wait_until(lambda: len(cluster.host("n01").pids_of("images")) == 3, lambda: job.output)
        assert_settles_on(alice, job, {"0": ("images", line_of(source, "event wait"), "_gfortran_caf_event_wait"),
                                       "1-2": ("images", line_of(source, "sync all"), "_gfortran_caf_sync_all")})
        assert alice.ranktop_json("why", job.id, "--window", 2, status=10)["suspects"] == "0"


@pytest.mark.slow
def test_openshmem(cluster, alice):
    source = "stacks/one_sided.c"
    program = compile_program(source, "openmpi", ("-g", "-loshmem"))
    with cluster.launch("mpirun", program, nodes=1, per_node=3, wait=False,
                        env={"OMPI_MCA_memheap_base_max_segments": 128, "SHMEM_SYMMETRIC_HEAP_SIZE": "8M"}) as job:
        wait_until(lambda: len(cluster.host("n01").pids_of("one_sided")) == 3, lambda: job.output)
        assert_settles_on(alice, job, {"0": ("main", line_of(source, "wait_until"), "shmem_long_wait_until"),
                                       "1-2": ("main", line_of(source, "barrier_all"), "shmem_barrier_all")})
        assert alice.ranktop_json("why", job.id, "--window", 2, status=10)["suspects"] == "0"
