# A parameter server polls with Testall for one gradient from each trainer.
# Mistake: rank 3 drops its non-finite gradient without telling the server, then awaits new weights.
import sys
import time

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, size = comm.Get_rank(), comm.Get_size()
GRADIENT, WEIGHTS = 1, 2
weights = np.ones(16)

for epoch in range(10):
    if epoch == 4:
        sys.stdout.write(f"rank {rank}: ready\n")
        sys.stdout.flush()
    if rank == 0:
        grads = np.zeros((size - 1, 16))
        pending = [comm.Irecv(grads[r - 1], source=r, tag=GRADIENT) for r in range(1, size)]
        while not MPI.Request.Testall(pending):
            time.sleep(0.005)
        weights -= 0.1 * grads.mean(axis=0)
        for r in range(1, size):
            comm.Send(weights, dest=r, tag=WEIGHTS)
    else:
        grad = weights * 0.01 * rank
        if (rank, epoch) == (3, 4):
            grad[7] = np.nan
        if np.isfinite(grad).all():
            comm.Send(grad, dest=0, tag=GRADIENT)
        comm.Recv(weights, source=0, tag=WEIGHTS)
