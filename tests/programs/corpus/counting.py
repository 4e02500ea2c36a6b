#!/usr/bin/python3
"""A healthy rank whose only change, between its sleeps, is a variable."""

import os
import socket
import time

print("rank", os.environ["SLURM_PROCID"], "on", socket.gethostname(), "pid", os.getpid(), flush=True)
for step in range(6000):
    time.sleep(0.1)
