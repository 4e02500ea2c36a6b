"""Data-parallel training over gloo. Once the file go-wrong exists, rank 1 does: torch_job.py loader|skipped"""

import os
import sys
import threading

import torch
import torch.distributed as dist


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        return 1000

    def __getitem__(self, index):
        if goes_wrong("loader"):
            threading.Event().wait()
        return torch.full((4,), index / 1000)


def goes_wrong(way):
    due = sys.argv[1] == way and os.environ["RANK"] == "1" and os.path.exists("go-wrong")
    return due and os.write(1, b"going wrong\n")


def train():
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches = torch.utils.data.DataLoader(Samples(), batch_size=2, num_workers=int(sys.argv[1] == "loader"))
    os.write(1, f"rank {dist.get_rank()} on {os.uname().nodename} pid {os.getpid()}\n".encode())
    while True:
        for batch in batches:  # the next batch
            optimizer.zero_grad()
            loss = model(batch).square().mean()
            loss.backward()
            optimizer.step()
            if goes_wrong("skipped"):
                threading.Event().wait()  # instead of the all-reduce
            dist.all_reduce(loss.detach())


torch.set_num_threads(1)
dist.init_process_group("gloo")
train()
