"""One agent's stacks of given processes: for looks in quick succession, and for what it keeps between them."""

import collections
import time

from . import protocol

Frame = collections.namedtuple("Frame", "function file module line flags")
Thread = collections.namedtuple("Thread", "tid name state cut frames")  # frames: outermost first
Look = collections.namedtuple("Look", "threads obstacle")

INLINED = 1


class Agent(protocol.Agent):
    """Watches every thread of the given processes, as the ranks of one launch."""

    def __init__(self, host, pids, by_name=True, depth=protocol.STACKS, wrapper=()):
        super().__init__(host, wrapper=wrapper)
        self._by_name, self._depth = int(by_name), depth
        self.lines_pending = False
        self._pids, self._stacks, self._threads = list(pids), {0: (False, [])}, {}
        self.send("adopt", 0, *(word for rank, pid in enumerate(self._pids) for word in ("test", rank, pid)))

    def ask(self):
        self.serial += 1
        self.send("plan", 0, self.serial, self.host.uid, 0, "", "test", self._depth, 1, self._by_name, 0, 0)

    def receive(self):
        """Waits for the next report. Returns a Look for each process."""
        self.lines_pending = self.expect("report").get("more", False)
        looks = {rank.pid: Look(self._threads.get(slot, []), vars(rank).get("obstacle"))
                 for slot, rank in self.slots.items() if self.launches[rank.launch]["key"] == "test"}
        return [looks.get(pid, Look([], "not reported")) for pid in self._pids]

    def look(self):
        """A new Look for each process, with its lines."""
        self.ask()
        looks = self.receive()
        while self.lines_pending:
            looks = self.receive()
        return looks

    @property
    def cpu_seconds(self):
        return time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid numbers it

    def _absorb(self, message):
        super()._absorb(message)
        for number, cut, frames in message.get("stacks", []):
            self._stacks[number] = bool(cut), [Frame(*frame) for frame in frames]
        for slot, threads in message.get("threads", []):
            self._threads[slot] = [Thread(tid, name, state, *self._stacks[stack])
                                   for tid, name, state, _, stack in threads]


def look_once(host, pid):
    with Agent(host, [pid]) as agent:
        return agent.look()[0]


def functions(thread):
    return [frame.function for frame in thread.frames]
