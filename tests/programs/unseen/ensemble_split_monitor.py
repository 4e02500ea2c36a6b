# Splits the world into ensemble members, keeping the last rank aside as a monitor.
# Mistake: the monitor does not call Split (it should pass MPI.UNDEFINED) and waits for reports.
import sys

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size = world.Get_rank(), world.Get_size()
MONITOR, REPORT = size - 1, 21


def run_member():
    team = world.Split(color=rank // 4, key=rank)
    state = np.full(50, float(rank))
    score = team.allreduce(float(state.mean()))
    if team.Get_rank() == 0:
        world.send(score, dest=MONITOR, tag=REPORT)
    team.Free()


world.Barrier()
sys.stdout.write(f"rank {rank}: ready\n")
sys.stdout.flush()
if rank == MONITOR:
    scores = [world.recv(source=MPI.ANY_SOURCE, tag=REPORT) for _ in range(MONITOR // 4)]
else:
    run_member()
world.Barrier()
