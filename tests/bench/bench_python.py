"""One cold `ranktop stack` of 32 mpi4py ranks against `py-spy dump` on one rank after another."""

import re
import statistics

from harness import SOURCE, LocalHost, compile_program, conda_environment, line_of, readable_copy, wait_until
from harness.jobs import MPI_ENVIRONMENT

RANKS = 32
TURNS = 5
GUILTY_LINE = f"mpi_job.py:{line_of('python/mpi_job.py', 'the empty loader')}"


def milliseconds(host, script, *arguments):
    """Timed by the shell that runs it, so that entering the user's account does not count."""
    timed = f'start=$EPOCHREALTIME; {script}; echo "$start $EPOCHREALTIME"'
    output = host.run("bash", "-c", timed, "bash", *arguments).stdout
    assert GUILTY_LINE in output, output
    start, end = map(float, output.split()[-2:])
    return (end - start) * 1000


def main(host):
    spy = conda_environment("py-spy") / "bin/py-spy"
    napping = compile_program(SOURCE / "demo/cheap_wait.c", flags=("-O2", "-shared", "-fPIC"))
    command = ("mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-x", f"LD_PRELOAD={napping}", "-n", RANKS,
               "/usr/bin/python3", readable_copy("python/mpi_job.py"), "loader")
    with host.spawn(*command, env=MPI_ENVIRONMENT) as job:
        wait_until(lambda: job.stdout.count("\n") == RANKS, lambda: job.stderr, timeout=300)
        wait_until(lambda: host.ranktop("why", f"pid:{job.pid}", status=None).returncode == 10, "the job to hang")
        pids = re.findall(r"pid (\d+)", job.stdout)
        contenders = {
            "ranktop stack --threads": ('ranktop stack --threads "$1"', f"pid:{job.pid}"),
            "py-spy dump": (f'for pid; do {spy} dump --pid "$pid"; done', *pids),
            "py-spy dump --native": (f'for pid; do {spy} dump --native --pid "$pid"; done', *pids),
        }
        turns = [[milliseconds(host, *words) for words in contenders.values()] for _ in range(TURNS)]
    for name, figures in zip(contenders, zip(*turns)):
        print(f"{name}, {RANKS} ranks: {statistics.median(figures):.0f} ms ({min(figures):.0f} to {max(figures):.0f})")


with LocalHost() as local:
    main(local)
