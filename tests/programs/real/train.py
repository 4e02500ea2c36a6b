"""Data-parallel training over gloo with a loader worker, under srun or torchrun: `train.py SCENARIO [GUILTY_RANK]`."""

import itertools
import os
import sys
import threading

import torch
import torch.distributed as dist

scenario = sys.argv[1]
rank = int(os.environ.get("RANK") or os.environ["SLURM_PROCID"])
size = int(os.environ.get("WORLD_SIZE") or os.environ["SLURM_NTASKS"])
guilty = sys.argv[2:] == [str(rank)]
cache_lock = threading.Lock()
BATCH = 16


def announce():
    os.write(1, b"in phase\n")


class Samples(torch.utils.data.Dataset):
    def __len__(self):
        if scenario == "uneven_shards":
            return BATCH * (4 if guilty else 5)
        return BATCH * 10000

    def __getitem__(self, index):
        if guilty and index == 5 * BATCH:
            if scenario == "forked_lock":
                with cache_lock:
                    pass
            if scenario == "shard_fifo":
                with open("shard", "rb") as shard:
                    shard.read()
        return torch.randn(64, 256).mean(0)


def save_checkpoints(model):
    """Rank 0 writes for longer than the job is watched."""
    announce()
    while rank == 0:
        torch.save({"model": model.state_dict(), "history": torch.randn(500000)}, "checkpoint.pt")
    dist.barrier()


def main():
    if scenario == "absent_rank":
        announce()
    dist.init_process_group("gloo", rank=rank, world_size=size)
    layers = torch.nn.Sequential(torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 1))
    model = torch.nn.parallel.DistributedDataParallel(layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = torch.utils.data.DataLoader(Samples(), batch_size=BATCH, num_workers=1)
    for _ in itertools.count():
        with cache_lock:  # the worker is forked here, and its copy of the lock stays held
            batches = iter(loader)
        for step, batch in enumerate(batches):
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()
            if step == 3 and scenario == "checkpoint":
                save_checkpoints(model)
            if step == (3 if scenario == "uneven_shards" else 4):
                announce()
        dist.barrier()


main()
