"""torch_workers.py plain|spawn|unjoined|forked|lightning. Once the file go-wrong exists, rank 1 skips an all-reduce."""

import itertools
import multiprocessing
import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist


def report():
    os.write(1, f"rank {dist.get_rank()} on {os.uname().nodename} pid {os.getpid()}\n".encode())


def step():
    if dist.get_rank() == 1 and os.path.exists("go-wrong"):
        os.write(1, b"going wrong\n")
        threading.Event().wait()  # instead of the all-reduce
    time.sleep(0.05)
    dist.all_reduce(torch.ones(1))


def train():
    # A fork, such as a data loader, inherits all that the worker has, and is no rank.
    multiprocessing.get_context("fork").Process(target=signal.pause, daemon=True).start()
    report()
    while True:
        step()


def spawned(index):
    rank = 2 * int(os.environ.get("SLURM_PROCID", 0)) + index
    dist.init_process_group("gloo", rank=rank, world_size=2 * int(os.environ.get("SLURM_NTASKS", 1)))
    train()


def idle(index):
    os.write(1, b"idle\n")
    signal.pause()


def work_beside_idle_workers():
    torch.multiprocessing.start_processes(idle, nprocs=2, join=False, start_method="fork")
    for count in itertools.count():
        torch.ones(100).mul(count)


def under_accelerate():
    import accelerate
    accelerate.Accelerator(cpu=True)
    train()


def fit():
    import lightning
    from lightning.pytorch.plugins.environments import LightningEnvironment

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(1, 1)

        def on_train_start(self):
            report()

        def training_step(self, batch):
            step()
            return self.layer(batch).sum()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), lr=0.01)

    trainer = lightning.Trainer(accelerator="cpu", devices=2, num_nodes=2, strategy="ddp", barebones=True, max_epochs=1,
                                plugins=LightningEnvironment())
    trainer.fit(Model(), itertools.repeat(torch.ones(1)))


if __name__ == "__main__":
    if "spawn" in sys.argv:
        torch.multiprocessing.spawn(spawned, nprocs=2)
    elif "unjoined" in sys.argv:
        work_beside_idle_workers()
    elif "forked" in sys.argv:
        import accelerate
        accelerate.debug_launcher(under_accelerate)
    elif "lightning" in sys.argv:
        fit()
    else:
        dist.init_process_group("gloo")
        train()
