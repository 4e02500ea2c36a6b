# River routing: each reach receives from the reaches upstream, then sends downstream.
# Mistake: a canal closes a loop 1 -> 3 -> 4 -> 1, so those three all receive first.
import sys

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank = comm.Get_rank()
LINKS = [(0, 1), (1, 3), (2, 3), (3, 4), (4, 5), (4, 1)]
upstream = [a for a, b in LINKS if b == rank]
downstream = [b for a, b in LINKS if a == rank]
flow = np.full(4, 1.0 + rank)
inflow = np.empty(4)

comm.Barrier()
sys.stdout.write(f"rank {rank}: ready\n")
sys.stdout.flush()
for day in range(30):
    for reach in upstream:
        comm.Recv(inflow, source=reach, tag=day)
        flow += inflow
    for reach in downstream:
        comm.Send(flow / len(downstream), dest=reach, tag=day)
    stored = np.empty(4)
    comm.Allreduce(flow, stored, op=MPI.SUM)
