"""Healthy. Each stage waits for a frame while its label, with the same tag, lies on another communicator. Rank 0 renders."""

from mpi4py import MPI

frames = MPI.COMM_WORLD
labels = frames.Dup()
rank, last = frames.rank, frames.size - 1
if rank < last:
    labels.send(f"stage {rank}", dest=rank + 1, tag=1)
print(f"rank {rank}: ready", flush=True)
if rank == 0:
    frame = 0
    for pixel in range(10**11):
        frame += pixel % 7
else:
    frame = frames.recv(source=rank - 1, tag=1)
    print(labels.recv(source=rank - 1, tag=1))
if rank < last:
    frames.send(frame, dest=rank + 1, tag=1)
