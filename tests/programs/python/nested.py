"""Parks threads in many kinds of frames, prints CPython's own view of them as JSON, and waits to be killed.

With "spin", one more thread keeps the GIL; with "churn", the main thread calls and returns without end.
"""

import json
import os
import sys
import threading
import time

never = threading.Lock()
never.acquire()
parked = []


def park():
    frame, frames = sys._getframe(), []
    while frame:
        frames.insert(0, [frame.f_code.co_name, frame.f_code.co_filename, frame.f_lineno])
        frame = frame.f_back
    frames[-1][2] = sys._getframe().f_lineno + 1
    parked.append(frames) or never.acquire()


def größe():
    return [park() for _ in range(1)]


def 計算():
    yield größe()


class Model:
    def __init__(self):
        self.weights = sorted(
            [1],
            key=lambda _: next(計算()),
        )


def build():
    for attempt in range(200):  # enough for the interpreter to specialise the call
        Quick(attempt == 199)


class Quick:
    def __init__(self, last):
        if last:
            Model()


def recurse(depth):
    return recurse(depth - 1) if depth else park()


async def handle():
    try:
        raise ValueError
    except ValueError:
        park()


def far_down():
    source = "def far():\n" + "    x = 1\n" * 300 + "\n" * 40000 + "    park()\nfar()"
    exec(compile(source, "generated \U0001f40d.py", "exec"), globals())


def spin():
    while True: pass  # one line, so that there is one right answer


def first():
    return sum(map(second, range(3)))


def second(number):
    return [*third(number)][0]


def third(number):
    yield number


def report(count):
    while len(parked) < count:
        time.sleep(0.01)
    if "spin" in sys.argv:
        threading.Thread(target=spin).start()
    os.write(1, json.dumps(parked).encode() + b"\n")


starts = [build, lambda: recurse(40), lambda: handle().send(None), far_down]
for start in starts:
    threading.Thread(target=start).start()
if "churn" in sys.argv:
    report(len(starts))
    while True:
        first()
threading.Thread(target=report, args=(len(starts) + 1,)).start()
park()
