"""The last rank retries and logs while the others wait: `retries.py endless`, or `in_fits` for a step every 2.5 s."""

import itertools
import os
import socket
import sys
import time

from mpi4py import MPI

world = MPI.COMM_WORLD
world.Barrier()
os.write(1, f"rank {world.rank} on {socket.gethostname()} pid {os.getpid()}\n".encode())
while True:
    if world.rank == world.size - 1:
        for attempt, pause in zip(itertools.count(), itertools.repeat(0.3) if sys.argv[1] == "endless" else [2.5]):
            print("attempt", attempt, "failed", flush=True)
            time.sleep(pause)
        print("step", flush=True)
    request = world.Ibarrier()
    while not request.Test():
        time.sleep(0.01)
