"""A site whose scheduler cannot be installed: stand-in commands, and real processes with its variables."""

import contextlib
import json
import re

from .places import SOURCE
from .programs import compile_program, line_of, readable_copy
from .waiting import wait_until


def sample(name):
    text = (SOURCE / "tests/samples" / name).read_text(errors="surrogateescape")
    return re.sub(r"node(0\d|\[)", r"n\1", text)


class StandInSite:
    """A folder of stand-in commands, and ranks on n01 and n02."""

    def __init__(self, cluster, cleanup):
        self.cluster, self.alice, self.cleanup = cluster, cluster.alice, cleanup
        self.folder = self.alice.make_folder()
        self.script = {"flavour": "", "answers": {}}
        self.env = {"PATH": f"{self.folder}:{self.alice.run('printenv', 'PATH').stdout.strip()}"}
        self.flags = []
        self.ranks = []

    def answer(self, command, text="", status=0):
        self.script["answers"][command] = (status, text)
        self.alice.write(self.folder / "new", json.dumps(self.script)).rename(self.folder / "answers.json")
        with contextlib.suppress(FileExistsError):
            (self.folder / command.split()[0]).symlink_to(readable_copy("stand_in.py"))

    def start_ranks(self, variables_of):
        program = compile_program("parked.c")
        for rank, node in enumerate(["n01", "n02"]):
            process = self.cluster.host(node).spawn(program, env=variables_of(rank))
            self.ranks.append(self.cleanup.enter_context(process))
        wait_until(lambda: all("parked" in rank.stdout for rank in self.ranks))
        return [rank.pid for rank in self.ranks]

    def json(self, *arguments, **options):
        return self.alice.ranktop_json(*arguments, *self.flags, env=self.env, **options)

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


def variables(name):
    return dict(line.split("=", 1) for line in sample(name).splitlines())


def check_stack_and_signal(site, job, rank, process):
    (only,) = site.json("stack", job, "-r", rank)["classes"]
    frames = [(frame["function"], frame.get("line")) for frame in only["frames"]]
    assert ("park", line_of("parked.c", "pause();")) in frames
    site.json("kill", job, "-r", rank, "-s", "USR1", "--yes")
    wait_until(lambda: "USR1" in process.stdout)


def jobs_of(listing, rmgr):
    (universe,) = [universe for universe in listing["universes"] if universe["rmgr"] == rmgr]
    return {job["id"]: job for job in universe["jobs"]}
