"""The dashboard on a simulated cluster of up to 10,000 nodes x 100 ranks. SOAK_MINUTES sets the memory run."""

import os
import random
import statistics
import sys

from harness import LocalHost
from harness.simulation import Simulation
from probe import Probe

PER_NODE = 100
SILENT = 3
PRESSES = 200

# How to reach each view from the ranks, and two keys that each change the screen there.
VIEWS = {"ranks": ("4", "jk"), "nodes": ("3", "jk"), "tree": ("t", "jk"), "map": ("m", "jk"), "stack": ("s", "kj")}
SWITCHES = {"clusters": "1", "jobs": "2", "why": "w", "log": "l", "events": "e", "help": "?"}


def hung(host, nodes):
    return Simulation(host, nodes, PER_NODE, odd=nodes * PER_NODE * 5 // 7, silent=SILENT)


def first_verdict(host, nodes):
    """CPU seconds until the dashboard calls the odd rank hung, which takes four looks, and has shown the tree."""
    cluster = hung(host, nodes)
    with Probe(host, "1", env=cluster.environment) as probe:
        wall = probe.wait_for(f"rank {cluster.environment['SIM_ODD']} ")
        probe.press("t")
        probe.wait_for("await_halo")
        return probe.cpu_seconds, probe.megabytes("VmHWM"), wall


def first_tree(host, nodes):
    """CPU seconds of `ranktop stack`, which merges one report of each node. A silent one would only make it wait."""
    cluster = Simulation(host, nodes, PER_NODE, odd=nodes * PER_NODE * 5 // 7)
    script = 'ranktop stack 1 & while [ -e /proc/$! ] && read -ra now </proc/$!/stat; do last=("${now[@]}"); sleep 0.01; done'
    output = host.run("bash", "-c", script + '; echo $((last[13] + last[14]))', env=cluster.environment).stdout
    assert f"[{cluster.environment['SIM_ODD']}] 1 rank" in output, output
    return int(output.split()[-1]) / os.sysconf("SC_CLK_TCK")


def growth(host):
    figures = {}
    for nodes in (1000, 10000):
        cpu, memory, wall = figures[nodes] = [statistics.median(each)
                                              for each in zip(*(first_verdict(host, nodes) for _ in range(3)))]
        print(f"{nodes} nodes: one report of each merged into a tree in "
              f"{statistics.median(first_tree(host, nodes) for _ in range(3)):.2f} s of CPU")
        print(f"{nodes} nodes: the odd rank named after {cpu:.2f} s of CPU ({wall:.1f} s of wall time), {memory:.0f} MB")
    print(f"growth for ten times the ranks: CPU {figures[10000][0] / figures[1000][0]:.1f} times, "
          f"memory {figures[10000][1] / figures[1000][1]:.1f} times; targets 2 s, 300 MB, 12 times")


def time_presses(probe, keys, count=PRESSES):
    times = []
    for number in range(count):
        probe.idle(random.uniform(0, 0.03))
        times.append(1000 * probe.press(keys[number % len(keys)]))
    return sorted(times)


def show(name, times):
    print(f"  {name:10} median {statistics.median(times):5.1f} ms, 99th percentile "
          f"{times[len(times) * 99 // 100 - 1]:5.1f} ms, most {times[-1]:5.1f} ms", flush=True)


def keys(host):
    for name, cluster, sign in [("hung", hung(host, 10000), "HUNG"),
                                ("healthy", Simulation(host, 10000, PER_NODE), "PROGRESSING")]:
        print(f"key to paint on a {name} job of a million ranks; target 16 ms at the 99th percentile")
        with Probe(host, "1", env=cluster.environment) as probe:
            probe.wait_for(sign)
            probe.idle(10)
            for view, (opener, moves) in VIEWS.items():
                os.write(probe.master, f"4{opener}".encode())
                probe.idle(1)
                show(view, time_presses(probe, moves))
            for view, opener in SWITCHES.items():
                os.write(probe.master, b"4")
                probe.idle(0.5)
                show(view, time_presses(probe, opener + "4"))
            print("a new sort or filter; target 200 ms")
            show("sort", time_presses(probe, ">", 24))
            probe.press("/")
            show("filter", time_presses(probe, "sim0717" + "\x7f" * 7, 28))


def soak(host):
    minutes = int(os.environ.get("SOAK_MINUTES", 30))
    with Probe(host, "1", env=Simulation(host, 10000, PER_NODE, silent=SILENT).environment) as probe:
        sizes = []
        for _ in range(minutes):
            probe.idle(60)
            sizes.append(probe.megabytes())
            os.write(probe.master, b"j")
        print(f"memory over {minutes} minutes: {sizes[0]:.0f} MB after the first, {sizes[-1]:.0f} MB after the last, "
              f"{probe.megabytes('VmHWM'):.0f} MB at most; {probe.cpu_seconds / minutes / 0.6:.0f}% of a core")


def queue(host):
    cluster = Simulation(host, 4, 8, queued=100000)
    with Probe(host, env=cluster.environment) as probe:
        print(f"a queue of 100,000 jobs is on screen after {probe.wait_for('sweep-'):.2f} s; target 1 s")
        show("its keys", time_presses(probe, "jk", 1000))


def first_screen(host):
    cluster = Simulation(host, 4, 8, delay=10)
    times = []
    for _ in range(9):
        with Probe(host, env=cluster.environment) as probe:
            times.append(1000 * probe.wait_for("quit"))
    print(f"first screen with a scheduler that takes 10 s: median {statistics.median(times):.0f} ms, "
          f"most {max(times):.0f} ms; target 50 ms")


PARTS = {part.__name__: part for part in (first_screen, queue, growth, keys, soak)}

with LocalHost() as here:
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen](here)
