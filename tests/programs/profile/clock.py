"""clock.py SECONDS: as clock.c, in Python."""

import os
import sys
import time


def lost_in(seconds):
    lost, last = 0, time.perf_counter()
    end = last + seconds
    while last < end:
        now = time.perf_counter()
        if now - last > 2e-6:
            lost += now - last
        last = now
    return lost / seconds


def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else lost_in(seconds)


while not os.path.exists("go"):
    descend(15, 0.01)
os.write(1, b"lost %f\n" % descend(15, float(sys.argv[1])))
while True:
    descend(15, 1)
