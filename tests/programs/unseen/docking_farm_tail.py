# A task farm whose last outstanding task takes six minutes; the other workers are idle in recv.
# No mistake: the job is healthy.
import sys
import time

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, size = comm.Get_rank(), comm.Get_size()
TASK, RESULT = 1, 2


def dock(seconds):
    rng = np.random.default_rng(rank)
    best, end = np.inf, time.monotonic() + seconds
    while time.monotonic() < end:
        poses = rng.random((5000, 3))
        best = min(best, float(((poses - 0.4) ** 2).sum(axis=1).min()))
    return best


comm.Barrier()
sys.stdout.write(f"rank {rank}: ready\n")
sys.stdout.flush()
if rank == 0:
    queue = [0.02] * 10 + [360.0] + [0.02] * 2
    for worker in range(1, size):
        comm.send(queue.pop(), dest=worker, tag=TASK)
    busy, status = size - 1, MPI.Status()
    while busy:
        comm.recv(source=MPI.ANY_SOURCE, tag=RESULT, status=status)
        if queue:
            comm.send(queue.pop(), dest=status.Get_source(), tag=TASK)
        else:
            busy -= 1
    for worker in range(1, size):
        comm.send(None, dest=worker, tag=TASK)
else:
    while (task := comm.recv(source=0, tag=TASK)) is not None:
        comm.send(dock(task), dest=0, tag=RESULT)
