"""How exact a profile is, whether it agrees with perf and py-spy, what it costs, and how it scales.

Arguments choose among the parts: accuracy, agreement, cost, scale. It needs two idle cores.
"""

import collections
import contextlib
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

from harness import LocalHost, compile_program, conda_environment, readable_copy, wait_until
from harness.profiles import (PYTHON, function_shares, lammps_command, read_times, shares_program, shares_since,
                              team_command)
from harness.simulation import Simulation

SECONDS = int(os.environ.get("BENCH_SECONDS", 10))
TURNS = int(os.environ.get("BENCH_TURNS", 3))
PERF = ("perf", "record", "--all-user", "-e", "task-clock", "-F", 99, "-o", "perf.data")
PERF_SCRIPT = ("perf", "script", "-i", "perf.data", "-F", "ip,sym")


def spread(figures, unit):
    return f"{statistics.median(figures):.2f}{unit} ({min(figures):.2f} to {max(figures):.2f})"


@contextlib.contextmanager
def running(host, *command):
    folder = host.make_folder()
    with host.spawn(*command, cwd=folder) as process:
        yield process, folder


def worst_error(host, command, numbers, are_ranks):
    """In points, over the functions and each rank's waiting."""
    with running(host, *command) as (process, folder):
        each = [read_times(folder, [number]) for number in numbers]
        whole = read_times(folder, numbers)
        profile = host.ranktop_json("profile", f"pid:{process.pid}", "--for", SECONDS)
        truths = [shares_since(before, folder, [number]) for before, number in zip(each, numbers)]
        truth = shares_since(whole, folder, numbers)
    measured = {**function_shares(profile), "idle": profile["shares"]["idle"]}
    errors = [measured.get(name, 0) - share for name, share in truth.items()]
    if are_ranks:
        errors += [rank["shares"]["communication"] - own["MPI_Barrier"] for rank, own in zip(profile["ranks"], truths)]
    return 100 * max(map(abs, errors))


def accuracy(host):
    def mpi(mode, *options):
        return ("mpirun.openmpi", "--oversubscribe", "-n", 2, *options, shares_program(cheap_wait=False), mode)

    yielding = ("--mca", "btl", "self,tcp", "--mca", "mpi_yield_when_idle", 1)
    for name, command, numbers, are_ranks in [
            ("C, 2 ranks that spin in MPI", mpi("heavy", "--mca", "mpi_yield_when_idle", 0), [0, 1], True),
            ("C, 2 ranks that poll TCP and yield", mpi("heavy", *yielding), [0, 1], True),
            ("C, 2 ranks that write files", mpi("writing"), [0, 1], True),
            ("Fortran, 2 OpenMP threads", team_command(), [0, 1], False),
            ("Python", (PYTHON, readable_copy("profile/shares.py")), [0], False)]:
        errors = [worst_error(host, command, numbers, are_ranks) for _ in range(TURNS)]
        print(f"{name}: largest error {spread(errors, ' points')}; target 5")


def compare_tops(name, ours, peer, theirs):
    tops = [[function for function, _ in counts.most_common(5)] for counts in (ours, theirs)]
    print(f"{name}: {len(set(tops[0]) & set(tops[1]))} of the top 5 functions are {peer}'s too")
    for function in dict.fromkeys(tops[0] + tops[1]):
        print(*(f"{100 * counts[function] / counts.total():6.1f}%" for counts in (ours, theirs)), function)


def innermost(folded, pattern):
    """Of folded stacks, the time by the last frame that matches, named by the pattern's groups."""
    counts = collections.Counter()
    for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines()):
        frames = [found for frame in stack.split(";") if (found := re.fullmatch(pattern, frame))]
        counts[" ".join(frames[-1].groups()) if frames else "(none)"] += int(count)
    return counts


def agreement(host):
    """The peers sample at the same time as ranktop. Three times the usual length sets rare functions apart."""
    seconds = 3 * SECONDS

    def folded(process):
        return host.ranktop("profile", f"pid:{process.pid}", "--for", seconds, "--format", "folded",
                            timeout=seconds + 60).stdout

    with running(host, *lammps_command(balanced=True)) as (process, folder):
        wait_until((folder / "marker").exists, lambda: process.stderr)
        with host.spawn(*PERF, "-p", process.pid, "--", "sleep", seconds, cwd=folder) as peer:
            ours = innermost(folded(process), r"(.*)")
            assert peer.wait() == 0, peer.stderr
        symbols = host.run(*PERF_SCRIPT, cwd=folder).stdout.splitlines()
        compare_tops("LAMMPS", ours, "perf", collections.Counter(line.split(None, 1)[1] for line in symbols))
    with running(host, PYTHON, readable_copy("profile/train.py")) as (process, folder):
        wait_until(lambda: process.stdout, lambda: process.stderr)
        with host.spawn(*spy_command(process, seconds), "--nonblocking", cwd=folder) as peer:
            ours = innermost(folded(process), r"(\S+) \((\w+\.py)\)")
            assert peer.wait() == 0, peer.stderr
        theirs = innermost((folder / "spied").read_text(), r"(\S+) \((?:.*/)?(\w+\.py):\d+\)")
        compare_tops("PyTorch", ours, "py-spy", theirs)


def spy_command(process, seconds):
    return (conda_environment("py-spy") / "bin/py-spy", "record", "--pid", process.pid, "--duration", seconds,
            "--rate", 100, "--format", "raw", "--output", "spied")


def agent_cpu_seconds(tool):
    """Of the agents below that process."""
    total = 0
    for child in "".join(path.read_text() for path in Path(f"/proc/{tool}/task").glob("*/children")).split():
        is_agent = Path(f"/proc/{child}/comm").read_text() == "ranktop-agent\n"
        total += time.clock_gettime(~int(child) << 3 | 2) if is_agent else agent_cpu_seconds(child)
    return total


def run_timed(host, command, folder, meanwhile=lambda: None):
    """The CPU time of a command, or of its agent if it has one, as last seen."""
    agent = 0
    with open(folder / "errors", "w") as errors, \
            subprocess.Popen(host.argv(*command, cwd=folder), stdout=subprocess.DEVNULL, stderr=errors) as tool:
        began = time.monotonic()
        while not (ended := os.wait4(tool.pid, os.WNOHANG))[0]:
            with contextlib.suppress(OSError):
                agent = max(agent, agent_cpu_seconds(tool.pid))
            if time.monotonic() - began > 1:
                meanwhile()
            time.sleep(0.1)
    assert ended[1] == 0, (command, ended[1], (folder / "errors").read_text())
    return agent or ended[2].ru_utime + ended[2].ru_stime


def cost_once(host, program, tool):
    """The percentage of its time that the program lost, and the tool's CPU milliseconds."""
    with running(host, *program, SECONDS - 2) as (process, folder):
        time.sleep(0.3)
        cpu = run_timed(host, tool(process), folder, (folder / "go").touch)
        lost = float(wait_until(lambda: process.stdout).split()[1])
    unwinding = (folder / "perf.data").exists() and run_timed(host, PERF_SCRIPT, folder)
    return 100 * lost, 1000 * cpu, 1000 * unwinding


def cost(host):
    tools = {"nothing": lambda process: ("sleep", SECONDS),
             "ranktop": lambda process: ("ranktop", "profile", f"pid:{process.pid}", "--for", SECONDS),
             "perf record --call-graph dwarf": lambda process: (*PERF, "--call-graph", "dwarf", "--user-callchains",
                                                                "-p", process.pid, "--", "sleep", SECONDS),
             "py-spy record": lambda process: spy_command(process, SECONDS)}
    for language, program in [("C", [compile_program("profile/clock.c", flags=("-g", "-O2"))]),
                              ("Python", [PYTHON, readable_copy("profile/clock.py")])]:
        chosen = {name: tool for name, tool in tools.items() if language == "Python" or "py-spy" not in name}
        turns = [[cost_once(host, program, tool) for tool in chosen.values()] for _ in range(TURNS)]
        for name, figures in zip(chosen, zip(*turns)):
            lost, cpu, unwinding = zip(*figures)
            print(f"{language} under {name}: loses {spread(lost, '%')}" +
                  f"; CPU {spread(cpu, ' ms')}" * (name != "nothing") +
                  f", and {spread(unwinding, ' ms')} to unwind" * any(unwinding))
    print("  targets: under 1% more than with nothing, and less CPU in the agent than in either peer")


def scale(host):
    """The simulator notes when its nodes' sampling ends."""
    cluster = Simulation(host, nodes=1000, per_node=100, odd=31415)
    ended = cluster.folder / "ended"
    delays = []
    for _ in range(TURNS):
        done = host.ranktop("profile", "1", "--for", 2, env={**cluster.environment, "SIM_PROFILE_ENDED": ended})
        delays.append(time.time() - float(ended.read_text()))
        assert "100000 ranks" in done.stdout and "rank 31415 holds up the other 99999" in done.stdout, done.stdout
    print(f"100,000 simulated ranks, from the last sample to the exit: {spread(delays, ' s')}; target 2")


with LocalHost() as local:
    for part in (accuracy, agreement, cost, scale):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part(local)
