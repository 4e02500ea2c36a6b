"""Hangs. Worker 3 raises, and waits in MPI_Finalize at exit. The master waits for its result."""

from mpi4py import MPI

comm = MPI.COMM_WORLD


def master():
    for generation in range(100):
        for worker in range(1, comm.size):
            comm.send(generation, dest=worker)
        print(max(comm.recv(source=MPI.ANY_SOURCE) for _ in range(1, comm.size)))


def work():
    while True:
        generation = comm.recv(source=0)
        samples = [] if (comm.rank, generation) == (3, 2) else [0.5, generation]
        comm.send(sum(samples) / len(samples), dest=0)


master() if comm.rank == 0 else work()
