"""Three ranks over gloo make 137 all-reduces, and then: torch_groups.py SCENARIO [FOLDER_FOR_DUMPS]"""

import os
import sys
import threading

import torch
import torch.distributed as dist


class Samples:
    def __getitem__(self, index):
        if rank == 1:
            threading.Event().wait()  # the stuck sample
        return torch.ones(4)


def loader():
    dist.all_reduce(Samples()[137])


def uneven():
    if rank != 1:
        dist.all_reduce(torch.ones(4))  # one batch more
    dist.barrier()  # the end of the epoch


def skipped():
    if rank != 1:
        dist.all_reduce(torch.ones(4))
    threading.Event().wait()  # gone on


def shapes():
    """Over gloo most differences end the job at once, but an empty tensor only takes no part."""
    dist.all_reduce(torch.ones(0 if rank == 1 else 6, 4))
    dist.barrier()


def subgroup():
    if rank > 0:
        dist.all_reduce(Samples()[0], group=pair)
    dist.barrier()


def crossed():
    if rank == 1:
        dist.all_reduce(torch.ones(4), group=pair)
    dist.barrier()


def pipeline():
    """Sends and receives, of which the middle stage makes most, are not collectives."""
    activation = torch.ones(4)
    for step in range(6):
        if rank > 0:
            dist.recv(activation, rank - 1)
        if step == 5:
            Samples()[step]
        if rank < 2:
            dist.send(activation, rank + 1)
    dist.barrier()


def head_on():
    if rank > 0:
        dist.recv(torch.ones(4), 3 - rank)
    dist.barrier()


def healthy():
    while True:
        dist.all_reduce(torch.ones(4))


def dump_on_request():
    from torch._C._distributed_c10d import _dump_fr_trace
    with open(f"{sys.argv[2]}/ask-{rank}") as request:
        request.read()
    with open(f"{sys.argv[2]}/comm_lib_trace_rank_{rank}", "wb") as dump:
        dump.write(_dump_fr_trace())
    os.write(1, b"dumped\n")


torch.set_num_threads(1)
dist.init_process_group("gloo")
rank = dist.get_rank()
pair = dist.new_group([1, 2])
for _ in range(137):
    dist.all_reduce(torch.ones(4))
if sys.argv[2:]:
    threading.Thread(target=dump_on_request, daemon=True).start()
os.write(1, b"in phase\n")
globals()[sys.argv[1]]()
