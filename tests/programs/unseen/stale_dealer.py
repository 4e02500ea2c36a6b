"""Hangs. The root of a scatter moves on each turn, but rank 1, whose turn it is, keeps the old one."""

from array import array

from mpi4py import MPI

comm = MPI.COMM_WORLD
deck, hand = array("d", range(4 * comm.size)), array("d", range(4))
print(f"rank {comm.rank}: ready", flush=True)
dealer = 0
for turn in range(comm.size):
    if comm.rank != turn:
        dealer = turn
    comm.Scatter(deck, hand, root=dealer)
    comm.Barrier()
