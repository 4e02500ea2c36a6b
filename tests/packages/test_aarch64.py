"""The aarch64 tarball on real aarch64 processes: Debian's kernel under QEMU, with glibc 2.28. One boot serves all tests."""

import json
import re

import pytest

from harness import line_of
from old_system import OldSystem

SHAPES = {"shapes-O0": ["-O0"], "shapes-O2": ["-O2"], "shapes-signed": ["-O2", "-mbranch-protection=standard"]}
PATIENT = "--json --timeout 300"

# `asleep N` waits until that many threads of the last program are in a system call.
SCRIPT = """
cat >/tmp/helpers <<'END'
asleep() { until [ $(cat /proc/$!/task/*/stat | grep -c ') S ') = $1 ]; do sleep 0.2; done; }
END
section() { echo "BEGIN $1"; as_carol ". /tmp/helpers; $2"; echo "END $1"; }
"""


def section(name, script):
    return f"section {name} '{script}'\n"


def stacks_of(name, program, sleepers):
    return section(name, f"{program} >/dev/null & asleep {sleepers}; ranktop stack pid:$! --threads {PATIENT}; kill $!")


@pytest.fixture(scope="module")
def answers():
    system = OldSystem("aarch64")
    for name, flags in SHAPES.items():
        system.compile("stacks/shapes.c", f"bin/{name}", *flags)
    system.compile("stacks/leaves.c", "bin/leaves", "-O2")
    system.compile("poll_file.c", "bin/poll_file", "-O2", "-DPAUSE=100000")  # an emulated kernel is slow
    printed = system.boot(
        SCRIPT + "".join(stacks_of(name, name, 6) for name in SHAPES) + stacks_of("leaves", "leaves", 2) +
        section("loop", f"poll_file >/dev/null & asleep 1; ranktop why pid:$! {PATIENT}; kill $!") +
        section("demo", f"ranktop demo halo {PATIENT} 2>/dev/null") +
        "echo 2 >/proc/sys/kernel/perf_event_paranoid\n" + stacks_of("perf", "shapes-O2", 6))
    parts = dict(re.findall(r"^BEGIN (\S+)\n(.*?)^END \1$", printed, re.MULTILINE | re.DOTALL))
    assert "perf" in parts, printed
    return lambda name: json.loads(re.search(r"^\{.*", parts[name], re.MULTILINE)[0])


def own_frames(answer, program):
    """For each thread, the program's own frames by its first function."""
    assert [each for each in answer["classes"] if each["cut"]] == [] and answer["missing"] == []
    stacks = [[frame for frame in each["frames"] if frame["module"] == program and frame["function"] != "_start"]
              for each in answer["classes"]]
    return {stack[0]["function"]: stack for stack in stacks}


@pytest.mark.parametrize("name, program", [*((name, name) for name in SHAPES), ("perf", "shapes-O2")])
def test_every_shape_of_stack(answers, name, program):
    threads = own_frames(answers(name), program)
    assert {first: [frame["function"] for frame in stack[1:]] for first, stack in threads.items()} == {
        "main": ["recurse"] * 4 + ["park"],
        "variable": ["with_variable_array", "park"],
        "aligned": ["with_aligned_array", "park"],
        "large": ["with_large_frame", "park"],
        "signalled": ["handler", "park"],
        "running": ["spin"],
        "indirect": [],
    }
    assert threads["main"][-1]["line"] == line_of("stacks/shapes.c", "epoll_wait(")


def test_the_caller_of_a_function_that_saves_no_return_address(answers):
    threads = own_frames(answers("leaves"), "leaves")
    once, twice = threads["main"][-1], threads["twice"][-1]
    assert (once["function"], once["line"]) == ("call_once", line_of("stacks/leaves.c", "the one call"))
    assert (twice["function"], twice["line"]) == ("call_twice", None)


def test_a_loop_is_followed(answers):
    assert "/tmp/address to appear" in answers("loop")["summary"]


def test_demo(answers):
    assert (answers("demo")["verdict"], answers("demo")["suspects"]) == ("hung", "5")
