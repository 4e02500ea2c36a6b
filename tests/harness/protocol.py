"""Speaks the protocol to one agent, as the dashboard would."""

import json
import subprocess
import types

from .places import installed_prefix
from .waiting import PATIENCE, wait_until

STATES = "unknown init launched running stopped finalized terminated aborted".split()
DELIVERIES = "sent gone denied".split()
RANKS, STACKS, LIFE = 1, 2, 3


def table(text, width, words_after=0):
    """The rows of a string of series; see backend/protocol/series.h."""
    words = text.split(" ")[:-1]
    row = steps = [0] * width
    for first in range(0, len(words), width + words_after):
        steps = [int(word) if word else step for word, step in zip(words[first:first + width], steps)]
        row = [last + step for last, step in zip(row, steps)]
        yield row


def _numbers(ranges):
    for part in ranges.split(","):
        first, _, last = part.partition("-")
        yield from range(int(first), int(last or first) + 1)


class Agent:
    """`launches` and `ranks` hold what its reports have added up to."""

    def __init__(self, host, *arguments, env=None, wrapper=()):
        self.host = host
        self.launches, self.slots, self.stacks, self.problem = {}, {}, {}, None
        self.serial = 0
        path = installed_prefix() / "libexec/ranktop/ranktop-agent"
        self.process = subprocess.Popen(
            host.argv("timeout", "--foreground", "--signal=KILL", 3 * PATIENCE, "sh", "-c", 'echo $$; exec "$@"', "sh",
                      *wrapper, path, *arguments, env=env),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.pid = int(self.process.stdout.readline())
        assert self.process.stdout.readline() == "\n"
        name, _, _, self.address = self.process.stdout.readline().split()
        assert name == "ranktop-agent"

    @property
    def ranks(self):
        return {rank.number: rank for rank in self.slots.values()}

    def send(self, *words, address=None):
        print(json.dumps([address or self.address, *map(str, words)]), file=self.process.stdin, flush=True)

    def plan(self, depth=RANKS, interval=0):
        """Watches all the launches that it has reported."""
        self.serial += 1
        keys = [launch["key"] for launch in self.launches.values() if launch.get("key")]
        watches = [word for key in keys for word in (key, depth, 0, 0, 0, 0)]
        self.send("plan", 0, self.serial, self.host.uid, interval, "MASTER_ADDR", *watches)

    def look(self, depth=RANKS):
        """Returns the ranks after a new report."""
        self.plan(depth)
        while (report := self.expect("report"))["serial"] != self.serial or report.get("more"):
            pass
        return self.ranks

    def look_until(self, condition, depth=RANKS):
        wait_until(lambda: condition(self.look(depth)), lambda: f"other ranks than {self.ranks}")
        return self.ranks

    def signal(self, number, *ranks):
        self.send("signal", 1, int(number), *(word for rank in ranks for word in (rank.pid, rank.started)))
        return [DELIVERIES[code] for _, code in table(self.expect("signalled")["deliveries"], 2)]

    def detail(self, rank, reveal=False):
        self.send("detail", 1, int(reveal), rank.pid, rank.started)
        return self.expect("detail")

    def expect(self, kind):
        for line in self.process.stdout:
            message = json.loads(line)
            self._absorb(message)
            if message["type"] == kind:
                return message
        raise AssertionError(f"the agent ended before a {kind}")

    def _absorb(self, message):
        if message["type"] == "problem":
            self.problem = message.get("message")
        for number, _, frames in message.get("stacks", []):
            self.stacks[number] = [frame[0] for frame in frames]
        self.launches.update({launch["id"]: launch for launch in message.get("launches", [])})
        for program, rows in message.get("ranks", []):
            for slot, launch, number, pid, started in table(rows, 5, words_after=1):
                rank = self.slots.setdefault(slot, types.SimpleNamespace())
                vars(rank).update(launch=launch, number=number, pid=pid, started=started, program=program)
        for slots, state, stack, _, _, marks, _, _, obstacle in message.get("looks", []):
            for slot in _numbers(slots):
                vars(self.slots[slot]).update(state=STATES[state], stack=self.stacks.get(stack), obstacle=obstacle,
                                              orphan=bool(marks & 4))
        for slot, in table(message.get("gone", ""), 1):
            del self.slots[slot]
        for launch, in table(message.get("ended", ""), 1):
            del self.launches[launch]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait(PATIENCE)
        self.process.stdout.close()
