"""Parameter sweeps with mpi4py, as a farm or in two teams: `sweep.py SCENARIO [GUILTY_RANK]`."""

import itertools
import os
import sys

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
scenario = sys.argv[1]
guilty = sys.argv[2:] == [str(world.rank)]
TASK, RESULT, FAILURE = 1, 2, 3


def simulate(seed):
    points = numpy.random.default_rng(seed).random((2, 200000))
    return float((numpy.hypot(*points) < 1).mean())


def farm_round(step, goes_wrong):
    if world.rank == 0:
        for worker in range(1, world.size):
            world.send(step * world.size + worker, worker, TASK)
        return [world.recv(source=worker, tag=RESULT) for worker in range(1, world.size)]
    result = simulate(world.recv(source=0, tag=TASK))
    if goes_wrong and scenario == "farm_swallowed_error":
        return None
    return world.send(result, 0, FAILURE if goes_wrong and scenario == "farm_wrong_tag" else RESULT)


def team_round(step, goes_wrong):
    mean = numpy.array([simulate(step)])
    (world if goes_wrong else team).Allreduce(MPI.IN_PLACE, mean)
    world.Barrier()


team = world.Split(world.rank % 2)
play = farm_round if scenario.startswith("farm") else team_round
for step in itertools.count():
    if step == 3:
        os.write(1, b"in phase\n")
    play(step, guilty and step == 3)
