"""Healthy. A task farm in which each task is an external command, and one task takes ten minutes."""

import subprocess

from mpi4py import MPI

comm = MPI.COMM_WORLD


def master():
    for worker in range(1, comm.size):
        comm.send(600 if worker == 2 else 0.1, dest=worker)
    results = [comm.recv(source=MPI.ANY_SOURCE) for _ in range(1, comm.size)]
    for worker in range(1, comm.size):
        comm.send(None, dest=worker)
    print(results)


def work():
    while (seconds := comm.recv(source=0)) is not None:
        print(f"rank {comm.rank}: running task", flush=True)
        done = subprocess.run(f"timeout {seconds} sha256sum /dev/zero; echo finished", shell=True,
                              capture_output=True, text=True)
        comm.send(done.stdout, dest=0)


master() if comm.rank == 0 else work()
