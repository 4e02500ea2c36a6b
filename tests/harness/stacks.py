"""The programs of tests/programs/stacks/, running."""

import contextlib

from .programs import compile_program
from .waiting import wait_until


def build(name, *flags):
    return compile_program(f"stacks/{name}", flags=flags or ("-g", "-O0"))


def wait_ready(process, times=1):
    wait_until(lambda: process.stdout.count("ready") >= times, lambda: f"ready: {process.stderr}", interval=0.005)


@contextlib.contextmanager
def started(host, *command):
    with host.spawn(*command) as process:
        wait_ready(process)
        yield process
