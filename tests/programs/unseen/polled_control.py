"""Hangs. Rank 0 polls the world for a report that rank 2 has sent on the control communicator."""

import time

from mpi4py import MPI

REPORT = 40
world = MPI.COMM_WORLD
control = world.Dup()
control.Set_name("control")
print(f"rank {world.rank}: ready", flush=True)
if world.rank == 2:
    control.send({"done": True}, dest=0, tag=REPORT)
if world.rank == 0:
    while not world.iprobe(source=2, tag=REPORT):
        time.sleep(0.01)
    world.recv(source=2, tag=REPORT)
plan = world.bcast("stop", root=0)
