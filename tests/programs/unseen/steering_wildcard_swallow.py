# A chain of filters passes a frame along; rank 2 also listens for steering commands.
# Mistake: its listener uses ANY_SOURCE and ANY_TAG, so it swallows the frame meant for its Recv.
import sys

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
rank, size = comm.Get_rank(), comm.Get_size()
FRAME = 40
frame = np.arange(16.0)
command = np.zeros(16)
listener = None
if rank == 2:
    listener = comm.Irecv(command, source=MPI.ANY_SOURCE, tag=MPI.ANY_TAG)

comm.Barrier()
sys.stdout.write(f"rank {rank}: ready\n")
sys.stdout.flush()
if rank > 0:
    comm.Recv(frame, source=rank - 1, tag=FRAME)
frame = np.convolve(frame, [0.25, 0.5, 0.25], mode="same")
if rank < size - 1:
    comm.Send(frame, dest=rank + 1, tag=FRAME)
comm.Bcast(frame, root=size - 1)
if listener is not None:
    listener.Cancel()
    listener.Wait()
