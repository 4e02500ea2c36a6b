#!/usr/bin/python3
"""Mistakes in the use of mpi4py: `mistakes.py SCENARIO`. ODD_RANK makes them."""

import os
import socket
import sys

from mpi4py import MPI

world = MPI.COMM_WORLD
rank, size, odd = world.rank, world.size, int(os.environ["ODD_RANK"])
before, after = (rank - 1) % size, (rank + 1) % size


def pickled_tag():
    world.send({"from": rank}, after, tag=78 if rank == odd else 77)
    world.recv(source=before, tag=77)


def both_listen():
    if rank in (0, odd):
        world.Recv(bytearray(8), source=odd - rank, tag=5)


def idle_team():
    team = world.Split(rank // 3)
    team.name = "team"
    if rank != odd:
        team.Barrier()


def forgotten_result():
    if rank not in (0, odd):
        world.send(rank, 0, tag=2)
    if rank == 0:
        MPI.Request.Waitall([world.Irecv(bytearray(64), worker, 2) for worker in range(1, size)])


world.Barrier()
print(f"rank {rank} on {socket.gethostname()} pid {os.getpid()}\n", end="", flush=True)
globals()[sys.argv[1]]()
world.Barrier()
