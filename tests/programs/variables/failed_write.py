"""Rank 1 fails inside the `with`, and then waits in the collective close for ranks that wait for it."""
import os
import socket

import h5py
from mpi4py import MPI

world = MPI.COMM_WORLD
os.write(1, f"rank {world.rank} on {socket.gethostname()} pid {os.getpid()}\n".encode())
with h5py.File("field.h5", "w", driver="mpio", comm=world) as output:
    output.create_dataset("field", (world.size,))
    cell = int("hunter2" if world.rank == 1 else "0")
    world.allreduce(cell)
