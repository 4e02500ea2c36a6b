"""Cold `ranktop stack` over each way in, against pdsh running true, eu-stack and gdb. Needs root.

All take turns on one hung job, and every run's stacks are checked. Times are taken on the login host.
"""

import argparse
import json
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from harness import Cluster, Job, line_of

STUCK_LINE = line_of("hang.c", "sem_wait")
PDSH_ENVIRONMENT = {"PDSH_SSH_ARGS_APPEND": "-oKexAlgorithms=curve25519-sha256"}
PEERS = {
    "eu-stack": "eu-stack -s -i -p $pid",
    "gdb": 'gdb -nx -batch -p $pid -ex "thread apply all bt"',
}
TIMED = 'start=$EPOCHREALTIME; "$@"; echo "$start $EPOCHREALTIME" >&2'


@dataclass
class Contender:
    name: str
    command: list[str]
    is_right: Callable[[str], bool]
    seconds: list[float] = field(default_factory=list)


def ranktop(job: Job, way: str) -> Contender:
    def is_right(output: str) -> bool:
        classes = json.loads(output)["classes"]
        stuck = [each["ranks"] for each in classes if any(frame["line"] == STUCK_LINE and
                                                          frame["function"] == "await_halo" for frame in each["frames"])]
        return stuck == ["1"] and sum(each["count"] for each in classes) == len(job.ranks)

    command = ["ranktop", "stack", job.id, "--json", "--timeout", "60", "--transport", way]
    return Contender(f"ranktop, {way}", command, is_right)


def pdsh(job: Job, name: str) -> Contender:
    nodes = sorted({rank.node for rank in job.ranks})
    command = ["pdsh", "-R", "ssh", "-S", "-w", ",".join(nodes)]
    if name == "true":
        return Contender("pdsh true", [*command, "true"], lambda output: output == "")

    def is_right(output: str) -> bool:
        return output.count(f"hang.c:{STUCK_LINE}") == 1 and output.count("MPI_Allreduce") >= len(job.ranks) - 1

    loop = f"for pid in $(pgrep -x hang); do {PEERS[name]} 2>/dev/null; done"
    return Contender(f"pdsh {name}", [*command, loop], is_right)


def time_once(job: Job, contender: Contender) -> None:
    done = job.host.run("bash", "-c", TIMED, "timed", *contender.command, env=PDSH_ENVIRONMENT, timeout=600)
    if not contender.is_right(done.stdout):
        sys.exit(f"{contender.name} gave wrong stacks:\n{done.stdout}{done.stderr}")
    start, end = map(float, done.stderr.split()[-2:])
    contender.seconds.append(end - start)


def report(title: str, contenders: list[Contender]) -> None:
    ours = statistics.median(contenders[0].seconds)
    print(f"\n{title}\n{'':18}{'median':>9}{'least':>9}{'most':>9}{'runs':>6}   over {contenders[0].name}")
    for each in contenders:
        median = statistics.median(each.seconds)
        print(f"{each.name:18}{median:8.3f}s{min(each.seconds):8.3f}s{max(each.seconds):8.3f}s"
              f"{len(each.seconds):6}   {median / ours:.2f}", flush=True)


def compare(nodes: int, per_node: int, runs: int, peers: list[str]) -> None:
    cluster = Cluster(os.environ.get("LAB_NAME", "ranktop-bench"), nodes)
    try:
        with cluster, cluster.launch("sbatch-srun-pmix", nodes=nodes, per_node=per_node) as job:
            contenders = [ranktop(job, way) for way in ("auto", "libssh2", "ssh", "srun")]
            contenders += [pdsh(job, name) for name in peers]
            for turn in range(runs):
                for contender in contenders:
                    if contender.name != "pdsh gdb" or turn < 3:
                        time_once(job, contender)
            report(f"Cold stacks of {nodes} nodes x {per_node} ranks", contenders)
    finally:
        cluster.control("down")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--nodes", type=int, choices=(4, 64), help="only this job")
    arguments = parser.parse_args()
    if os.geteuid() != 0:
        print("Left out: cold stacks across nodes, as the test cluster needs root")
        return
    for nodes, per_node, peers in (4, 8, ["true", "eu-stack", "gdb"]), (64, 2, ["true", "eu-stack"]):
        if arguments.nodes in (None, nodes):
            compare(nodes, per_node, arguments.runs, peers)


if __name__ == "__main__":
    main()
