"""Writes and reads one HDF5 file over MPI-IO: `snapshots.py SCENARIO [GUILTY_RANK]`."""

import itertools
import os
import sys

import h5py
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
scenario = sys.argv[1]
guilty = sys.argv[2:] == [str(world.rank)]
ROWS, WIDTH, FAULTY_STEP = 8, 20000, 2


def announce(step):
    if step == FAULTY_STEP:
        os.write(1, b"in phase\n")


def write_snapshot(step):
    goes_wrong = guilty and step == FAULTY_STEP
    with h5py.File("snapshot.h5", "w", driver="mpio", comm=world) as file:
        field = file.create_dataset("field", (ROWS, world.size * WIDTH), "f8")
        announce(step)
        if goes_wrong and scenario == "lone_flush":
            file.flush()
        if goes_wrong and scenario == "nothing_to_write":
            return
        for row in range(ROWS):
            with field.collective:
                field[row, world.rank * WIDTH:(world.rank + 1) * WIDTH] = numpy.random.random(WIDTH)


def read_snapshot(step):
    announce(step)
    with h5py.File("snapshot.h5", "r", driver="mpio", comm=world) as file:
        return world.allreduce(sum(row.sum() for row in file["field"]))


for step in itertools.count():
    if scenario == "read" and step:
        read_snapshot(step)
    else:
        write_snapshot(step)
