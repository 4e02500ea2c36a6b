"""An mpi4py job that hangs through rank 1's fault, or trains without end: mpi_job.py SCENARIO"""

import multiprocessing
import os
import queue
import sys
import threading
import time
from types import SimpleNamespace

from mpi4py import MPI

world = MPI.COMM_WORLD
guilty = world.rank == 1


def check(batch):
    if guilty:
        raise ValueError(f"bad batch {batch}")  # the exception


def exception():
    check(3)
    world.Barrier()


def caught():
    try:
        check(3)
        world.Barrier()
    except ValueError:
        world.bcast(None, root=0)  # the error path


def skipped():
    if not guilty:
        world.Allreduce(MPI.IN_PLACE, bytearray(8), MPI.BOR)
    world.Barrier()  # past the all-reduce


def loader():
    batches = multiprocessing.Queue()
    while guilty:
        try:
            batches.get(timeout=0.05)  # the empty loader
        except queue.Empty:
            pass
    world.Barrier()


def stale_file():
    start = time.time()
    while guilty and not os.path.exists("never"): time.sleep(0.02)  # the poll
    world.Barrier()
    print(time.time() - start)


def deadline():
    end = time.time() + 3600
    while guilty and time.time() < end:
        time.sleep(0.1)
    world.Barrier()


def listening():
    start, (commands, _) = time.monotonic(), multiprocessing.Pipe(duplex=False)
    while guilty and time.monotonic() - start < 3600:
        commands.poll(0.1)
    world.Barrier()


def timer():
    if guilty:
        thread = threading.Timer(3600, print)
        thread.start()
        thread.join()
    world.Barrier()


def counting():
    for _ in range(10**12):
        world.Barrier()
        time.sleep(0.01)


def attribute():
    trainer = SimpleNamespace(state=SimpleNamespace(step=0))
    while True:
        time.sleep(0.05 * guilty)
        world.Barrier()
        trainer.state.step += 1


def in_place():
    import numpy
    field = numpy.zeros((64, 64))
    while guilty:
        field[1:-1, 1:-1] += 1
        time.sleep(0.02)
    world.Barrier()


def computing():
    total = 0.0
    while guilty:
        total += 1
    world.Barrier()


def builtin():
    if guilty:
        sum(range(10**15))
    world.Barrier()


world.Barrier()
os.write(1, f"rank {world.rank} on {os.uname().nodename} pid {os.getpid()}\n".encode())
globals()[sys.argv[1]]()
