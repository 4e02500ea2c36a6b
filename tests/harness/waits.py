"""Jobs whose ranks wait in ways drawn from a seed, and a check of what is read of them against the truth."""

import collections
import contextlib
import dataclasses
import functools
import json
import random
import re
import shutil

from .hosts import kill_working_in
from .mpi_libraries import command_for
from .places import BUILD, cache, digest
from .waiting import wait_until

UNKNOWN, ANY = -1, -2
LARGE = 150_000  # elements that no transport sends unasked

POINT_TO_POINT = ["recv", "send", "ssend", "sendrecv", "probe", "mprobe"]
WAITS = ["wait", "waitall", "waitany", "waitsome"]
LOOPS = ["test", "testall", "testany", "iprobe"]
ROOTED = ["bcast", "reduce", "gather", "scatter"]
COLLECTIVES = [*ROOTED, "barrier", "allreduce", "allgather", "alltoall", "dup"]
NONBLOCKING = ["ibarrier", "iallreduce"]
CALLS = [*POINT_TO_POINT, *WAITS, *LOOPS, *COLLECTIVES, *NONBLOCKING, "outside"]

Message = collections.namedtuple("Message", "kind awaited communicator peer tag bytes")


@dataclasses.dataclass
class Truth:
    """Of one rank. A communicator is given by its name."""

    operation: str
    call: str | None = None
    communicator: str | None = None
    root: int = UNKNOWN
    bytes: int = UNKNOWN
    messages: list = dataclasses.field(default_factory=list)
    may_be_pending: list = dataclasses.field(default_factory=list)  # small sends, which can finish unreceived


class Script:
    """Rank R ends in calls[R]. Nothing that is sent is ever received, and each collective has one rank in it."""

    def __init__(self, calls, seed, nap=2000, connect=False, buffered=False):
        """With `connect`, each rank first hears from every other: over OFI, a first send waits for its peer.
        With `buffered`, even a large send may finish unreceived, unless it is synchronous."""
        self.buffered = buffered
        self.random = random.Random(seed)
        self.size, self.nap = len(calls), nap
        self.lines = []
        self.truths = [Truth(call) for call in calls]
        self.groups = [[list(range(self.size))] * self.size]  # by communicator and rank: the world's ranks in it
        self.peers = list(self.groups)
        self.free = [0]  # communicators that no collective has taken
        self.tags = self.random.sample([*range(0, 20, 2), *range(20, 32000, 374), *range(32800, 500_000, 2346)], 250)
        for _ in range(sum(call in COLLECTIVES + NONBLOCKING for call in calls) - 1 + self.random.choice([0, 1, 1])):
            self._split(1)
        if self.size >= 4 and self.random.random() < 0.5:
            self._split(2)
            self._join_halves()
        self.random.shuffle(self.free)
        for _ in range(4):
            self._use_requests()
        for rank in range(self.size):
            self._add(rank, *("alltoall", 0, 0, 0, 5000) if connect else ["barrier"])
        for rank, call in enumerate(calls):
            self._end(rank, call)

    def name(self, comm):
        return f"c{comm}" if comm else "MPI_COMM_WORLD"

    def members(self, rank):
        """By name, the set of each of the rank's communicators."""
        return {"MPI_COMM_SELF": {rank}} | {
            self.name(comm): {*self.groups[comm][rank], *self.peers[comm][rank]} for comm in range(len(self.groups))}

    def _add(self, rank, operation, comm=0, peer=0, tag=0, count=0, size=4):
        self.lines.append(f"{rank} {operation} {comm} {peer} {tag} {count} {size}\n")

    def _split(self, parts):
        order = self.random.sample(range(self.size), self.size)
        for rank in range(self.size):
            self._add(rank, "split", 0, order.index(rank) % parts, order.index(rank))
            self._add(rank, "name", len(self.groups))
        self.free += [len(self.groups)] * (parts == 1)
        self.groups.append([order[order.index(rank) % parts::parts] for rank in range(self.size)])
        self.peers.append(self.groups[-1])

    def _join_halves(self):
        halves = self.groups[-1]
        others = [next(half for half in halves if rank not in half) for rank in range(self.size)]
        for rank in range(self.size):
            self._add(rank, "inter", len(self.groups) - 1, others[rank][0], 32001)
            self._add(rank, "name", len(self.groups))
        self.groups.append(halves)
        self.peers.append(others)

    def _use_requests(self):
        """A round of messages that are received, so that the library's objects have old values in them."""
        comm, step = self.random.choice(self.free), self.random.randrange(1, self.size)
        count, send = self.random.choice([3, LARGE]), self.random.choice(["isend", "issend"])
        for rank in range(self.size):
            own = self.groups[comm][rank].index(rank)
            both = [("irecv", comm, (own - step) % self.size), (send, comm, (own + step) % self.size)]
            for begun in self.random.sample(both, 2):
                self._add(rank, *begun, 32002, count)
            self._add(rank, "waitall")

    def _message(self, rank, operation, awaited):
        """Each has a tag of its own, and any tag is asked only of ranks that send nothing."""
        receives = "recv" in operation or "probe" in operation
        comm = self.random.randrange(len(self.groups))
        while operation == "sendrecv" and self.peers[comm] is not self.groups[comm]:
            comm -= 1
        peers = self.peers[comm][rank]
        tag, size = self.tags.pop(), self.random.choice([4, 8, 12])
        large = operation in ("send", "isend") or self.random.random() < 0.3
        count = self.random.randrange(1, 40) + LARGE * large
        index = self.random.choice([i for i, peer in enumerate(peers) if peer != rank])
        peer = peers[index]
        if receives and operation != "sendrecv" and self.random.random() < 0.3:
            index, peer = -1, ANY
        elif receives and operation != "sendrecv" and self.truths[peer].operation in COLLECTIVES + ["recv", "probe"]:
            tag = self.random.choice([tag, ANY])
        message = Message("receive" if receives else "send", awaited, self.name(comm), peer, tag,
                          UNKNOWN if "probe" in operation else count * size)
        self.truths[rank].messages.append(message)
        if operation == "sendrecv":
            message = message._replace(kind="send", peer=peers[(index + 1) % len(peers)], tag=tag + 1)
            sure = large and not self.buffered and message.peer != rank
            (self.truths[rank].messages if sure else self.truths[rank].may_be_pending).append(message)
        if message.kind == "send":
            self.truths[message.peer].messages.append(message._replace(kind="unexpected", awaited=False, peer=rank))
        return operation, comm, index, max(tag, -1), self.nap if operation == "iprobe" else count, size

    def _begin(self, rank, count, awaited, sends=True):
        kinds = ["irecv", "irecv", "recv_init", *["issend" if self.buffered else "isend", "issend", "ssend_init"] * sends]
        for _ in range(count):
            if self.random.random() < 0.2:
                self._add(rank, "null")
            self._add(rank, *self._message(rank, self.random.choice(kinds), awaited))

    def _collective(self, rank, call):
        comm = self.free.pop()
        group, truth = self.groups[comm][rank], self.truths[rank]
        others = [peer for peer in group if peer != rank]
        root = rank if call in ("reduce", "gather") else self.random.choice(others)
        count, size = self.random.choice([1, 1, 7, 300, 5000, 100_000]), self.random.choice([4, 8])
        truth.communicator = self.name(comm)
        truth.root = root if call in ROOTED else UNKNOWN
        truth.bytes = UNKNOWN if call in ("barrier", "dup", *NONBLOCKING) else count * size
        return call, comm, group.index(root), 0, count, size

    def _end(self, rank, call):
        truth = self.truths[rank]
        truth.call = {"outside": None, "dup": "MPI_Comm_dup"}.get(call, f"MPI_{call.capitalize()}")
        last = (call, 0, 0, 0, self.nap)
        if call in ("wait", "test"):
            self._begin(rank, self.random.randrange(2), False)
            self._begin(rank, 1, True)
        elif call in WAITS + LOOPS and call != "iprobe":
            self._begin(rank, self.random.randrange(1, 5), True)
        else:
            self._begin(rank, self.random.choice([0, 0, 1, 2]), False, call not in COLLECTIVES + ["recv", "probe"])
            if call in NONBLOCKING:
                self._add(rank, *self._collective(rank, call))
                truth.call, last = "MPI_Wait", ("wait",)
            elif call != "outside":
                last = self._collective(rank, call) if call in COLLECTIVES else self._message(rank, call, True)
        self._add(rank, "ready")
        if call != "outside":
            self._add(rank, *last)


def _ranks_in(text):
    return {rank for part in text.split(",") for ends in [part.split("-")]
            for rank in range(int(ends[0]), int(ends[-1]) + 1)}


def _could_be(read, true):
    return read.kind == true.kind and read.awaited <= true.awaited and all(
        value in (UNKNOWN, None, right) for value, right in zip(read[2:], true[2:]))


def _check_messages(truth, state, names, wrong, missing):
    claims_all = state["call"] and not state["partial"]  # with no call, it may still be on its way there
    left = truth.messages + truth.may_be_pending
    read = [Message(**{**each, "communicator": names[each["communicator"]]}) for each in state["messages"]]
    for message in sorted(read, key=lambda each: sum(value in (UNKNOWN, None) for value in each)):
        fitting = [true for true in left if _could_be(message, true)]
        if not fitting:
            wrong.append(message)
            continue
        true = max(fitting, key=lambda each: each.awaited == message.awaited)
        left.remove(true)
        if true.awaited and not message.awaited and claims_all:
            wrong.append(f"not awaited: {true}")
        label = f"{'awaited' if true.awaited else 'other'} {true.kind}"
        missing += [f"{label}: {field}" for field, value, right in zip(Message._fields, message, true) if value != right]
    for true in left:
        if true in truth.messages:
            missing.append(f"{'awaited' if true.awaited else 'other'} {true.kind}")
            if true.awaited and claims_all:
                wrong.append(f"left out, and not said to be: {true}")


def check(script, rank, state):
    """What is wrong in one of read_mpi's states, and what is missing: two lists."""
    truth, members = script.truths[rank], script.members(rank)
    wrong, missing = [], []
    names = [each["name"] for each in state["communicators"]] + [None]
    for each in state["communicators"]:
        if each["name"] in members and _ranks_in(each["members"]) != members[each["name"]]:
            wrong.append(each)
    if not set(members) <= set(names):
        missing.append("communicators")
    for field, value in [("call", state["call"]), ("communicator", names[state["communicator"]]),
                         ("root", state["root"]), ("bytes", state["bytes"])]:
        if value in (None, UNKNOWN) and value != getattr(truth, field):
            missing.append(field)
        elif value != getattr(truth, field):
            wrong.append(f"{field} {value}")
    if not state["partial"] and state["call"] and state["any"] != truth.operation.endswith(("any", "some")):
        wrong.append("any")
    missing += ["the whole wait"] * state["partial"] + ["the whole queue"] * (not state["queue_read"])
    _check_messages(truth, state, names, wrong, missing)
    return wrong, missing


@functools.cache
def _reader():
    copy = cache("programs", digest(BUILD)) / "read_mpi"
    shutil.copy(BUILD / "tests/bench/read_mpi", copy.with_suffix(".new"))
    return copy.with_suffix(".new").replace(copy)


def read_states(host, pids, watch=0.5, wrapper=()):
    return [json.loads(line) for line in host.run(*wrapper, _reader(), watch, *pids).stdout.splitlines()]


@contextlib.contextmanager
def running(host, command, size, env=None):
    """Gives the Process and its ranks' pids, once all have printed "rank R on NODE pid P"."""
    folder = host.make_folder()
    with host.spawn(*command, env=env, cwd=folder) as job:
        try:
            def pids():
                found = dict(re.findall(r"rank (\d+) on \S+ pid (\d+)\n", job.stdout))
                assert job.running or len(found) == size, job.stdout + job.stderr
                return len(found) == size and [int(found[str(rank)]) for rank in range(size)]

            yield job, wait_until(pids, lambda: f"the ranks to report:\n{job.stdout}{job.stderr}")
        finally:
            kill_working_in(folder)


def running_script(host, script, library, transport, language, spin=False):
    path = host.write(host.make_folder() / "script", "".join(script.lines))
    command, env = command_for(library, transport, "waits/scripted", language, script.size, spin)
    return running(host, [*command, path], script.size, env)
