"""As scripted.c, with mpi4py."""

import mmap
import os
import signal
import sys
import time

from mpi4py import MPI

rank = MPI.COMM_WORLD.rank
comms, requests = [MPI.COMM_WORLD], []
kinds = {4: MPI.INT, 8: MPI.DOUBLE, 12: MPI.INT.Create_vector(3, 1, 2).Commit()}
out, into = mmap.mmap(-1, 64 << 20), mmap.mmap(-1, 64 << 20)


def started(request):
    request.Start()
    return request


def act(word, number, peer, tag, count, size):
    comm = comms[number]
    peer, tag = MPI.ANY_SOURCE if peer < 0 else peer, MPI.ANY_TAG if tag < 0 else tag
    kind = kinds[size]
    sent, received = [out, count, kind], [into, count, kind]

    def poll(ask):
        while not ask():
            if count:
                time.sleep(count / 1e6)

    result = {
        "split": lambda: comm.Split(peer, tag),
        "dup": comm.Dup,
        "inter": lambda: comm.Create_intercomm(0, MPI.COMM_WORLD, peer, tag),
        "name": lambda: comm.Set_name(f"c{number}"),
        "ready": lambda: os.write(1, f"rank {rank} on here pid {os.getpid()}\n".encode()),
        "finalize": MPI.Finalize,
        "isend": lambda: comm.Isend(sent, peer, tag),
        "issend": lambda: comm.Issend(sent, peer, tag),
        "irecv": lambda: comm.Irecv(received, peer, tag),
        "ssend_init": lambda: started(comm.Ssend_init(sent, peer, tag)),
        "recv_init": lambda: started(comm.Recv_init(received, peer, tag)),
        "ibarrier": comm.Ibarrier,
        "iallreduce": lambda: comm.Iallreduce(sent, received),
        "null": MPI.Request,
        "send": lambda: comm.Send(sent, peer, tag),
        "ssend": lambda: comm.Ssend(sent, peer, tag),
        "recv": lambda: comm.Recv(received, peer, tag),
        "probe": lambda: comm.Probe(peer, tag),
        "mprobe": lambda: comm.Mprobe(peer, tag),
        "sendrecv": lambda: comm.Sendrecv(sent, (peer + 1) % comm.size, tag + 1, received, peer, tag),
        "wait": lambda: requests[-1].Wait(),
        "waitall": lambda: MPI.Request.Waitall(requests),
        "waitany": lambda: MPI.Request.Waitany(requests),
        "waitsome": lambda: MPI.Request.Waitsome(requests),
        "test": lambda: poll(requests[-1].Test),
        "testall": lambda: poll(lambda: MPI.Request.Testall(requests)),
        "testany": lambda: poll(lambda: MPI.Request.Testany(requests)[1]),
        "iprobe": lambda: poll(lambda: comm.Iprobe(peer, tag)),
        "barrier": comm.Barrier,
        "bcast": lambda: comm.Bcast(received, peer),
        "reduce": lambda: comm.Reduce(sent, received, root=peer),
        "allreduce": lambda: comm.Allreduce(sent, received),
        "gather": lambda: comm.Gather(sent, received, peer),
        "scatter": lambda: comm.Scatter(sent, received, peer),
        "allgather": lambda: comm.Allgather(sent, received),
        "alltoall": lambda: comm.Alltoall(sent, received),
    }[word]()
    if isinstance(result, MPI.Comm):
        comms.append(result)
    elif isinstance(result, MPI.Request):
        requests.append(result)


with open(sys.argv[1]) as script:
    for who, word, *numbers in map(str.split, script):
        if int(who) == rank:
            act(word, *map(int, numbers))
os.write(1, f"rank {rank} is through\n".encode())
signal.pause()
