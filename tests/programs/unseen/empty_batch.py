"""Hangs. Rank 2's last batch is empty, so it skips the sum and goes on to the barrier."""

from mpi4py import MPI

comm = MPI.COMM_WORLD
batches = [[1.0, 2.0], [3.0], [] if comm.rank == 2 else [4.0]]
print(f"rank {comm.rank}: ready", flush=True)
for batch in batches:
    if not batch:
        continue
    loss = comm.allreduce(sum(batch) / len(batch))
comm.barrier()
