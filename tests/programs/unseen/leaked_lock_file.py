"""Hangs. An early return leaves rank 2's cache lock behind, and the rank polls for it on the next step."""

import os
import time

from mpi4py import MPI

comm = MPI.COMM_WORLD
LOCK = f"kernels.{comm.rank}.lock"


def acquire():
    while True:
        try:
            return os.close(os.open(LOCK, os.O_CREAT | os.O_EXCL))
        except FileExistsError:
            time.sleep(0.1)


def build_kernel(cached):
    acquire()
    if cached:
        return
    with open(f"kernels.{comm.rank}", "w") as cache:
        cache.write("kernel")
    os.remove(LOCK)


for step in range(100):
    print(f"rank {comm.rank}: step {step}", flush=True)
    build_kernel(cached=comm.rank == 2 and step == 2)
    comm.Barrier()
