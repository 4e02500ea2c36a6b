"""Training with a loader worker: alone, or data-parallel over gloo under srun. `train.py [RANK WITH A SLOW LOADER]`"""

import os
import socket
import sys
import time

import torch
import torch.distributed as dist

rank, size = int(os.environ.get("SLURM_PROCID", 0)), int(os.environ.get("SLURM_NTASKS", 1))


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 30

    def __getitem__(self, index):
        if sys.argv[1:] == [str(rank)]:
            time.sleep(0.02)
        return torch.full((256,), index % 7 / 7)


def next_batch(batches):
    return next(batches)


def train():
    torch.set_num_threads(1)
    model = torch.nn.Sequential(torch.nn.Linear(256, 512), torch.nn.LayerNorm(512), torch.nn.GELU(),
                                torch.nn.Linear(512, 512), torch.nn.Tanh(), torch.nn.Linear(512, 1))
    if size > 1:
        dist.init_process_group("gloo", f"file://{os.getcwd()}/rendezvous", rank=rank, world_size=size)
        model = torch.nn.parallel.DistributedDataParallel(model)
    optimizer = torch.optim.Adam(model.parameters())
    batches = iter(torch.utils.data.DataLoader(Samples(), batch_size=32, num_workers=int(size > 1)))
    for step in range(1 << 30):
        optimizer.zero_grad()
        model(next_batch(batches)).square().mean().backward()
        optimizer.step()
        if step == 2:
            os.write(1, f"rank {rank} on {socket.gethostname()} pid {os.getpid()}\n".encode())


train()
