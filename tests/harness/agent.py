"""One agent, driven through its protocol: for looks in quick succession, and for what it keeps between them."""

import collections
import json
import subprocess
import time

from .places import installed_prefix

Frame = collections.namedtuple("Frame", "function file module line flags")
Thread = collections.namedtuple("Thread", "tid name state cut frames")  # frames: outermost first
Look = collections.namedtuple("Look", "threads obstacle")

INLINED = 1
DEPTH_STACKS = 2


class Agent:
    """Watches the given processes as the ranks of one launch."""

    def __init__(self, host, pids):
        self.process = subprocess.Popen(host.argv(installed_prefix() / "libexec/ranktop/ranktop-agent"),
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.lines_pending = False
        self._uid, self._pids, self._serial = host.uid, list(pids), 0
        self._slots, self._stacks, self._threads, self._obstacles = {}, {0: (False, [])}, {}, {}
        while not self.process.stdout.readline().startswith("ranktop-agent "):
            assert self.process.poll() is None
        self._send("adopt", *(word for rank, pid in enumerate(self._pids) for word in ("test", rank, pid)))

    def ask(self):
        self._serial += 1
        self._send("plan", self._serial, self._uid, 0, "", "test", DEPTH_STACKS, 1)

    def receive(self):
        """Waits for the next report. Returns a Look for each process."""
        while (report := json.loads(self.process.stdout.readline()))["type"] != "report":
            continue
        self._absorb(report)
        return [Look(self._threads.get(self._slots.get(pid), []), self._obstacles.get(self._slots.get(pid)))
                for pid in self._pids]

    def look(self):
        """A new Look for each process, with its lines."""
        self.ask()
        looks = self.receive()
        while self.lines_pending:
            looks = self.receive()
        return looks

    @property
    def cpu_seconds(self):
        return time.clock_gettime(~self.process.pid << 3 | 2)  # as clock_getcpuclockid numbers it

    def _send(self, *words):
        print(json.dumps(["*", *map(str, words)]), file=self.process.stdin, flush=True)

    def _absorb(self, report):
        self.lines_pending = report.get("more", False)
        for numbers, *_ in report.get("ranks", []):
            slot, _, _, pid, _ = map(int, numbers.split())
            self._slots[pid] = slot
        for number, cut, frames in report.get("stacks", []):
            self._stacks[number] = bool(cut), [Frame(*frame) for frame in frames]
        for slot, threads in report.get("threads", []):
            self._threads[slot] = [Thread(tid, name, state, *self._stacks[stack])
                                   for tid, name, state, _, stack in threads]
        for slots, *_, obstacle in report.get("looks", []):
            for first, _, last in (part.partition("-") for part in slots.split(",")):
                self._obstacles.update(dict.fromkeys(range(int(first), int(last or first) + 1), obstacle))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.communicate()


def look_once(host, pid):
    with Agent(host, [pid]) as agent:
        return agent.look()[0]


def functions(thread):
    return [frame.function for frame in thread.frames]
