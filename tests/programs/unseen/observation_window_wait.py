# Data assimilation: the ingest rank sleeps until the observation window closes in five minutes,
# while the others wait on a non-blocking broadcast. No mistake: the job is healthy.
import sys
import time

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.Get_rank()
INGEST = 2
state = np.full(64, 280.0 + rank)
observations = np.zeros(64)
window_closes = comm.bcast(time.time() + 300.0, root=INGEST)

sys.stdout.write(f"rank {rank}: ready\n")
sys.stdout.flush()
if rank == INGEST:
    time.sleep(max(0.0, window_closes - time.time()))
    observations[:] = np.linspace(279.0, 284.0, 64)
request = comm.Ibcast(observations, root=INGEST)
gain = 1.0 / (2.0 + rank)
request.Wait()
state += gain * (observations - state)
mean = np.empty_like(state)
comm.Allreduce(state, mean, op=MPI.SUM)
