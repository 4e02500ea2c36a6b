"""Jobs to profile, and their true shares."""

import collections

import pytest

from .programs import compile_program, readable_copy
from .waiting import wait_until

PYTHON = "/usr/bin/python3"


def shares_program(cheap_wait=True):
    return compile_program("profile/shares.c", "openmpi", flags=("-g", "-O2"), cheap_wait=cheap_wait)


def team_command():
    return ("env", "OMP_WAIT_POLICY=active", compile_program("profile/team.f90", flags=("-g", "-O1", "-fopenmp")))


def lammps_command(balanced):
    return ("lmp", "-in", readable_copy("profile/slab.lammps"), "-log", "none", "-screen", "none",
            "-var", "length", 10 if balanced else 48)


def read_times(folder, numbers):
    """The seconds by part, summed over the files times.NUMBER, once those are written."""
    times = collections.Counter()
    for number in numbers:
        path = folder / f"times.{number}"
        words = wait_until(lambda: path.exists() and path.read_text().split(), f"{path} to be written")
        times.update({name: float(seconds) for name, seconds in zip(words[::2], words[1::2])})
    return times


def shares_since(before, folder, numbers):
    spent = read_times(folder, numbers)
    spent.subtract(before)
    return {name: seconds / sum(spent.values()) for name, seconds in spent.items()}


def function_shares(profile):
    shares = collections.defaultdict(float)
    for row in profile["functions"]:
        shares[row["function"].split("::")[-1]] += row["share"]
    return shares


def kinds_of(profile):
    return [finding["kind"] for finding in profile["findings"]]


def assert_shares(profile, measured, truth):
    """A loaded machine gives fewer samples, so the margin is by their number: 4 standard errors, and 3 points."""
    margin = 0.03 + 2 / min(rank["samples"] for rank in profile["ranks"]) ** 0.5
    assert {name: measured[name] for name in truth} == pytest.approx(truth, abs=margin)
