"""Hangs. Rank 1 waits for a tool before reading its output, and the tool has filled the pipe."""

import subprocess

from mpi4py import MPI

comm = MPI.COMM_WORLD


def make_mesh(cells):
    tool = subprocess.Popen(["seq", str(cells)], stdout=subprocess.PIPE)
    print(f"rank {comm.rank}: meshing", flush=True)
    tool.wait()
    return len(tool.stdout.readlines())


print(comm.allgather(make_mesh(500000 if comm.rank == 1 else 100)))
