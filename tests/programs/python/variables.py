"""Says each kind of change twice, and waits for a byte on stdin each time: before the change, and after it."""

import array
import collections
import os
import queue
import sys
import threading


class State:
    def __init__(self):
        self.name = "state"
        self.step = 1000


class Trainer:
    def __init__(self):
        self.state = State()


class Slotted:
    __slots__ = ("step",)


def turn(kind):
    os.write(1, kind)
    if not os.read(0, 1):
        sys.exit()


def twice(kind, change):
    turn(kind)
    change()
    turn(kind)


def count():
    step = 1000
    while True:
        step += 1
        yield


def run():
    steps, recent, event = count(), collections.deque([0], maxlen=1), threading.Event()
    next(steps)
    trainer, plain, slotted, table, losses = Trainer(), State(), Slotted(), {"a": 1, 2: 0.5}, [0.5] * 50
    vars(plain)
    del trainer.state.name
    slotted.step = 1000
    buffer, doubles, shared, number = bytearray(8), array.array("d", [0]), 1000, 0.5

    def bump():
        global counter
        counter += 1

    def bump_shared():
        nonlocal shared
        shared += 1

    def poll():
        try:
            queue.Queue().get(timeout=0.001)
        except queue.Empty:
            event.wait(0.001)

    def same_value():
        plain.step = plain.step + 1 - 1

    twice(b"moved global\n", bump)
    twice(b"moved cell\n", bump_shared)
    twice(b"moved attribute\n", lambda: setattr(trainer.state, "step", 1001))
    twice(b"moved attribute in a dictionary\n", lambda: setattr(plain, "step", 1001))
    twice(b"moved slot\n", lambda: setattr(slotted, "step", 1001))
    twice(b"moved dictionary\n", lambda: table.update({2: 0.25}))
    twice(b"moved list\n", lambda: losses.append(0.5))
    twice(b"moved string\n", lambda: setattr(plain, "name", "other"))
    twice(b"moved bytearray\n", lambda: buffer.__setitem__(3, 1))
    twice(b"moved array\n", lambda: doubles.__setitem__(0, 1))
    twice(b"moved generator\n", lambda: next(steps))
    twice(b"moved deque\n", lambda: recent.append(0))
    twice(b"still after a poll\n", poll)
    twice(b"still with an equal number\n", same_value)
    turn(b"moved local\n")
    number *= 2
    turn(b"moved local\n")
    turn(b"still with the result of a first time-out\n")
    success, data, ready, count_read = False, None, [], 0
    turn(b"still with the result of a first time-out\n")
    first, second = True, False
    turn(b"moved flag from one local to another\n")
    first, second = second, first
    turn(b"moved flag from one local to another\n")
    turn(b"moved local from empty\n")
    ready.append((success, data, count_read))
    turn(b"moved local from empty\n")
    for _ in [None, None]:
        turn(b"moved iterator\n")


counter = 1000
run()
