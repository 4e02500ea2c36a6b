"""Runs the agent and eu-stack on the same processes, and prints how they compare."""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class EuStack:
    """`eu-stack -s -i` on one process after another."""

    def __init__(self, host, pids):
        script = 'for pid; do eu-stack -s -i -p "$pid"; done'
        start = time.monotonic()
        with subprocess.Popen(host.argv("sh", "-c", script, "sh", *pids), stdout=subprocess.PIPE, text=True) as shell:
            self.output = shell.stdout.read()
            usage = os.wait4(shell.pid, 0)[2]
        self.seconds = time.monotonic() - start
        self.cpu_seconds = usage.ru_utime + usage.ru_stime
        self.megabytes = usage.ru_maxrss / 1024


def compare(title, unit, ours, theirs, target):
    """Prints the medians and ranges of two lists of figures."""

    def summary(figures):
        return f"{statistics.median(figures):.4g} {unit} ({min(figures):.4g} to {max(figures):.4g})"

    ratio = statistics.median(theirs) / statistics.median(ours)
    print(f"{title}\n  agent {summary(ours)}, eu-stack {summary(theirs)}: 1/{ratio:.1f}; target {target}")
