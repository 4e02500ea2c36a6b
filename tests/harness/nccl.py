"""Reports as NCCL's status service writes them, after its source. No GPU job gave these."""

import collections
import json

HASH = "27a079b828ff1a75"
OPERATIONS = ["Broadcast", "Reduce", "AllGather", "ReduceScatter", "AllReduce"]

# `count` is of AllReduce, and None for a process that does not answer.
Member = collections.namedtuple("Member", "host pid count error", defaults=[0])


def json_report(members):
    def named(number, member):
        return {"rank": number, "host": member.host, "pid": member.pid, "cuda_dev": 0, "nvml_dev": 0}

    ranks = [{**named(number, member),
              "status": {"init_state": 0, "async_error": member.error, "finalize_called": False, "destroy_flag": False,
                         "abort_flag": False},
              "collective_counts": {**dict.fromkeys(OPERATIONS, 0), "Broadcast": 2, "AllReduce": member.count}}
             for number, member in enumerate(members) if member.count is not None]
    missing = [{**named(number, member), "status": {"unresponsive": True, "considered_dead": True}}
               for number, member in enumerate(members) if member.count is None]
    return json.dumps({
        "nccl_version": "2.32.3", "cuda_runtime_version": 12090, "cuda_driver_version": 13000,
        "timestamp": "2026-01-31 09:30:00", "communicators_count": 1,
        "communicators": [{"hash": f"0x{HASH}", "secondary_hash": "0x1:0x2", "size": len(members), "ranks_count": len(ranks),
                           "missing_ranks_count": len(missing), "ranks": ranks, "missing_ranks": missing}],
        "ras": {"collection_time_sec": 0.001, "timeouts_count": 0}}, indent=2)


def text_report(members):
    """For members that all answer, of which one is behind."""
    most = max(member.count for member in members)
    ((number, last),) = [(number, member) for number, member in enumerate(members) if member.count < most]
    return f"""NCCL version 2.27.7 compiled with CUDA 12.9

Communicators... (0.00s)
=============

Group     Comms     Nodes     Ranks     Ranks     Ranks    Status  Errors
    #  in group  per comm  per node  per comm  in group
    0         1         2         2  {len(members):8}  {len(members):8}   RUNNING  MISMATCH

Errors
======

Warnings
========

#0-0 ({HASH}) MISMATCH
  Communicator ranks have different AllReduce operation counts
  {len(members) - 1} ranks have launched up to operation {most}
  Rank {number} has launched up to operation {last.count} -- GPU 0 managed by process {last.pid} on node {last.host}

"""
