"""A pool of three workers with one task: pool.py busy|stuck"""

import multiprocessing
import os
import sys
import threading


def work(way):
    print(f"rank 0 on {os.uname().nodename} pid {os.getpid()}", flush=True)
    if way == "stuck":
        threading.Event().wait()  # never set
    total = 0
    while not os.path.exists("done"):
        total += sum(range(10000))


with multiprocessing.Pool(3) as pool:
    pool.map(work, sys.argv[1:])
