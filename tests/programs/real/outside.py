"""One rank waits for a file, a person or a quota, and the others for it: `outside.py SCENARIO WAITING_RANK`."""

import itertools
import os
import sys
import time
from pathlib import Path

from mpi4py import MPI


def file(step):
    while not Path("weights.done").exists():
        time.sleep(0.5)
    return step


def prompt(step):
    breakpoint()
    return step


def prompt_on_terminal(step):
    """As under `xterm -e`: the rank has a terminal of its own, on which nothing is typed."""
    os.dup2(os.openpty()[1], 0)
    return prompt(step)


def rate_limit(step):
    time.sleep(3)
    return sum(number * step % 7 for number in range(500000))


world = MPI.COMM_WORLD
fetch = globals()[sys.argv[1]]
world.allreduce(0)
os.write(1, b"in phase\n")
for step in itertools.count():
    world.allreduce(fetch(step) if world.rank == int(sys.argv[2]) else 0)
