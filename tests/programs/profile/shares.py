"""A loop that keeps in times.0 how long each of its functions has taken, without the time in which it had no CPU."""

import os
import time
import zlib

BLOCK = os.urandom(1 << 18)


def parse():
    total = 0
    for number in range(600000):
        total += number * number


def compress():
    for _ in range(3):
        zlib.compress(BLOCK)


def rest():
    time.sleep(0.02)


def now():
    return time.monotonic() - int(os.pread(schedule, 96, 0).split()[1]) / 1e9


schedule = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
times = os.open("times.0", os.O_WRONLY | os.O_CREAT, 0o644)
spent = {parse: 0, compress: 0, rest: 0}
while True:
    for part in spent:
        before = now()
        part()
        spent[part] += now() - before
    os.pwrite(times, "".join(f"{part.__name__} {seconds:12.4f} " for part, seconds in spent.items()).encode(), 0)
