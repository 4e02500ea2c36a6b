"""Hangs. Only rank 0 saves the best model, and the saving code gathers the shards over a second group."""

import datetime
import os

import torch
import torch.distributed as dist

NO_TIMEOUT = datetime.timedelta(days=365)

rank, size = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
torch.set_num_threads(1)
dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=size,
                        timeout=NO_TIMEOUT)
shard_group = dist.new_group(timeout=NO_TIMEOUT)
model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(64, 1))


def save_best(shard):
    shards = [torch.empty_like(shard) for _ in range(size)]
    dist.all_gather(shards, shard, group=shard_group)
    torch.save(shards, "best.pt")


for epoch in range(10):
    for _ in range(3):
        model(torch.randn(8, 64)).sum().backward()
    print(f"rank {rank}: epoch {epoch} done", flush=True)
    if rank == 0 and epoch > 0:
        save_best(model.module.weight.detach())
