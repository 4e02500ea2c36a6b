"""Healthy. One of two ensembles has a long analysis on its leader. The other naps on a non-blocking barrier."""

import time

import numpy as np
from mpi4py import MPI

world = MPI.COMM_WORLD
member = world.rank // 2
ensemble = world.Split(member)


def analyse(seconds):
    random, end, spread = np.random.default_rng(member), time.monotonic() + seconds, 0.0
    while time.monotonic() < end:
        spread += np.linalg.svd(random.normal(size=(700, 700)))[1][0]
    return spread


print(f"rank {world.rank}: analysis", flush=True)
ensemble.bcast(analyse(600 * member) if ensemble.rank == 0 else None)
request = world.Ibarrier()
while not request.Test():
    time.sleep(0.1)
