"""The test cluster that tests/cluster/cluster makes."""

import contextlib
import os
from pathlib import Path

from .hosts import Host
from .jobs import Job
from .places import SOURCE, check_call, locked

SCRIPT = SOURCE / "tests/cluster/cluster"
UIDS = {"root": 0, "alice": 42001, "bob": 42002}


def _default_name():
    """ctest hands out two clusters; the second has "-2" after its name."""
    second = os.environ.get("CTEST_RESOURCE_GROUP_0_CLUSTERS", "").startswith("id:2,")
    return os.environ.get("LAB_NAME", "ranktop-lab") + "-2" * second


class Cluster:
    """The instance that LAB_NAME names. Its `with` block holds it alone and leaves it up for the next."""

    def __init__(self, name=None, nodes=4):
        self.name = name or _default_name()
        self.state = Path("/var/tmp") / self.name
        self.nodes = [f"n{number:02}" for number in range(1, nodes + 1)]
        self.sanitizer_reports = self.state / "sanitizer"
        self.alice = self.host("login", "alice")
        self.bob = self.host("login", "bob")
        self._held = contextlib.ExitStack()

    def __enter__(self):
        self._held.enter_context(locked(self.name))
        self.control("up", len(self.nodes))
        if not self._is_clean():
            self.restart()
        return self

    def __exit__(self, *_):
        self._held.close()

    def control(self, *words):
        """Runs the cluster script: control("cut", "n02")."""
        return check_call(SCRIPT, *words, env={**os.environ, "LAB_NAME": self.name})

    def restart(self):
        """Starts afresh, homes included: the way to undo any fault."""
        self.control("down")
        self.control("up", len(self.nodes))

    def host(self, name, user="alice"):
        home = self.state if user == "root" else self.state / "home" / user
        return Host(name, user, UIDS[user], home, ["env", f"LAB_NAME={self.name}", SCRIPT, "as", user, name])

    def root(self, name):
        return self.host(name, "root")

    def state_of(self, rank):
        """The letter that /proc gives for a Rank, or None once it has ended."""
        return self.root(rank.node).state_of(rank.pid)

    def launch(self, launcher, *arguments, user="alice", **options):
        """A Job after Job.launch."""
        return self._job(user, Job.launch, launcher, *arguments, **options)

    def submit(self, script, *arguments, user="alice", **options):
        """A Job after Job.submit."""
        return self._job(user, Job.submit, script, *arguments, **options)

    def start(self, *command, user="alice", **options):
        """A Job after Job.start."""
        return self._job(user, Job.start, *command, **options)

    def _job(self, user, begin, *arguments, **options):
        with contextlib.ExitStack() as on_failure:
            job = on_failure.enter_context(Job(self.host("login", user)))
            begin(job, *arguments, **options)
            on_failure.pop_all()
        return job

    def _is_clean(self):
        report = self.alice.run("sh", "-c", "sinfo -h -o %t; squeue -h", status=None, timeout=3)
        return report.stdout == "idle\n" and not any(self.sanitizer_reports.iterdir())
