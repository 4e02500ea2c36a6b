"""Says of each loop whether it watches the clock, and waits inside it for a byte on stdin."""

import datetime
import os
import sched
import sys
import time
from time import monotonic as seconds, sleep

WARM = 100  # turns, after which the interpreter has specialised the bytecode


def last_turn(kind, turns=[]):
    turns.append(kind)
    if turns.count(kind) < WARM:
        return False
    os.write(1, kind + b"\n")
    return os.read(0, 1) or sys.exit()


class Budget:
    @property
    def left(self):
        return 1e18 - time.perf_counter()


class Job(Budget):
    def spent(self):
        return self.left < 0


def due():
    return datetime.datetime.now().year < 2000


def guarded(kind):
    with open(os.devnull):
        pass
    return last_turn(kind)


def poll():
    while not last_turn(b"poll, called from a timed loop"):
        time.sleep(0)


def run(job):
    start = time.time()
    while time.time() > 0 and not last_turn(b"clock in the test"):
        time.sleep(0)
    while not last_turn(b"poll between clocks"):
        os.path.exists("never")
        time.sleep(0)
    while seconds() and not last_turn(b"clock under another name"):
        sleep(0)
    while not due() and not last_turn(b"clock in a function"):
        pass
    while not job.spent() and not last_turn(b"clock in an inherited property"):
        pass
    while not guarded(b"clock around a function with a handler"):
        time.time()
    while True:
        if last_turn(b"clock after a continue"):
            break
        if start < 0:
            continue
        time.time()
    for _ in range(1):
        start = time.time()
        while not last_turn(b"poll inside a timed loop"):
            time.sleep(0)
        poll()


def retry():
    while not last_turn(b"clock in a handler"):
        try:
            os.stat("never")
        except OSError:
            time.time()


run(Job())
agenda = sched.scheduler()
while not last_turn(b"clock in a scheduler"):
    agenda.run(blocking=False)
retry()
while not last_turn(b"poll in a module"):
    time.sleep(0)
while time.time() and not last_turn(b"clock in a module"):
    time.sleep(0)
