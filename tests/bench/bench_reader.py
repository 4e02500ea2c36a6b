"""What can be read of scripted ranks on each MPI library and transport, and what reading costs.

bench_reader.py [ROUNDS [LIBRARY...]]: a round is three jobs that have every call between them.
"""

import collections
import os
import random
import statistics
import sys

from harness import LocalHost
from harness.mpi_libraries import TRANSPORTS
from harness.waits import CALLS, COLLECTIVES, NONBLOCKING, POINT_TO_POINT, ROOTED, Script, check, read_states, running_script

COLUMNS = ["blocking calls", "awaited receives", "awaited sends", "other requests", "collectives", "roots", "sizes",
           "unexpected"]
BINDINGS = ["c", "mpi_f08", "mpif.h", "mpi", "python"]
NO_BINDING = {("mpich", "python"), *(("intel", name) for name in BINDINGS[1:]), ("mvapich", "python")}
NO_MODULE = {"openmpi5", "mpich43", "mvapich"}  # built by a newer gfortran


def scores(truth, missing):
    """By column, whether all of it was read; a column is absent where the rank has nothing for it."""

    def has(kind, awaited):
        return any(each.kind == kind and each.awaited == awaited for each in truth.messages)

    def lacks(*labels):
        return any(each.partition(":")[0] in labels for each in missing)

    blocking = truth.operation in POINT_TO_POINT
    rows = [(blocking, ("call", "awaited receive", "awaited send")),
            (not blocking and has("receive", True), ("call", "awaited receive")),
            (not blocking and has("send", True), ("call", "awaited send")),
            (has("receive", False) or has("send", False), ("other receive", "other send")),
            (truth.operation in COLLECTIVES + NONBLOCKING, ("call", "communicator")),
            (truth.operation in ROOTED, ("root",)),
            (truth.bytes > 0, ("bytes",)),
            (has("unexpected", False) and truth.operation != "outside", ("other unexpected",))]
    return {column: not lacks(*labels) for column, (applies, labels) in zip(COLUMNS, rows) if applies}


def read_job(host, script, *setup):
    with running_script(host, script, *setup) as (job, pids):
        for pid in pids:
            os.setpriority(os.PRIO_PROCESS, pid, 10)  # some libraries spin
        states = read_states(host, pids, watch=1)
        through = [rank for rank in range(script.size) if f"rank {rank} is through" in job.stdout]
        return {rank: state for rank, state in enumerate(states)
                if rank not in through or script.truths[rank].operation == "outside"}


def survey(host, library, transport, rounds):
    bindings = [name for name in BINDINGS
                if (library, name) not in NO_BINDING and not (library in NO_MODULE and name in ("mpi", "mpi_f08"))]
    right, total, wrong_values, ranks = collections.Counter(), collections.Counter(), 0, 0
    for number in range(3 * rounds):
        calls = random.Random(number // 3).sample(CALLS, len(CALLS))[number % 3::3]
        script = Script(calls, 1000 + number, connect=transport == "ofi",
                        buffered=transport == "ofi" or library == "intel")
        for rank, state in read_job(host, script, library, transport, bindings[number % len(bindings)]).items():
            wrong, missing = check(script, rank, state)
            ranks += 1
            wrong_values += len(wrong)
            if wrong:
                print(f"wrong, with seed {1000 + number}: {wrong} for {script.truths[rank]}", file=sys.stderr)
            for column, whole in scores(script.truths[rank], missing).items():
                total[column] += 1
                right[column] += whole
    cells = [f"{right[column]}/{total[column]}" for column in COLUMNS]
    print("|", " | ".join([library, transport, *cells, f"{wrong_values} in {ranks}"]), "|", flush=True)


def cost(host, library, call):
    script = Script([call] * 32, seed=1)
    runs, unread = [], []
    with running_script(host, script, library, "shm", "c") as (_, pids):
        for _ in range(5):
            states = read_states(host, pids)
            assert not any(check(script, rank, state)[0] for rank, state in enumerate(states))
            unread += [state["obstacle"] for state in states if state["partial"]]
            runs.append([sum(state[key] for state in states) / 1e6 for key in ("processor_microseconds", "microseconds")])
    used, passed = map(statistics.median, zip(*runs))
    print(f"{library}, 32 ranks in {call}: {used:.2f} s of processor time, {passed:.2f} s in all; unread: {unread}", flush=True)


if __name__ == "__main__":
    chosen = sys.argv[2:] or list(TRANSPORTS)
    with LocalHost() as local:
        print("|", " | ".join(["library", "transport", *COLUMNS, "wrong values"]), "|")
        for name in chosen:
            for way in TRANSPORTS[name]:
                survey(local, name, way, int(sys.argv[1]) if sys.argv[1:] else 2)
        for name in ("openmpi", "mpich"):
            for operation in ("recv", "waitall") * (name in chosen):
                cost(local, name, operation)
