"""killer.py PID COUNT: kills `ranktop stack`, or its agent, at a random moment, that many times."""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

pid, count = sys.argv[1], int(sys.argv[2])
command = ["ranktop", "stack", f"pid:{pid}", "--threads", "--rmgr", "local"]


def children_of(process):
    return [int(child) for path in Path(f"/proc/{process.pid}/task").glob("*/children")
            for child in path.read_text().split()]


def whole_run():
    start = time.monotonic()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.monotonic() - start


random.seed(1)
duration = min(whole_run() for _ in range(3))
kills = 0
while kills < count:
    ranktop = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    time.sleep(random.uniform(0, duration))
    with contextlib.suppress(OSError, IndexError):
        if ranktop.poll() is None:
            os.kill(children_of(ranktop)[0] if kills % 2 else ranktop.pid, signal.SIGKILL)
            kills += 1
    ranktop.kill()
    ranktop.wait()
