"""Healthy. After an epoch, rank 0 validates alone while the others wait at a barrier."""

import os
import time

import torch
import torch.distributed as dist

rank, size = int(os.environ["SLURM_PROCID"]), int(os.environ["SLURM_NTASKS"])
torch.set_num_threads(1)
dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=size)
model = torch.nn.parallel.DistributedDataParallel(
    torch.nn.Sequential(torch.nn.Linear(64, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1)))


@torch.no_grad()
def validate(network):
    loss, end = 0.0, time.monotonic() + 600
    while time.monotonic() < end:
        loss += network(torch.randn(256, 64)).square().mean().item()
    return loss


for _ in range(3):
    model(torch.randn(8, 64)).sum().backward()
print(f"rank {rank}: epoch done", flush=True)
if rank == 0:
    print(validate(model.module))
dist.barrier()
dist.destroy_process_group()
