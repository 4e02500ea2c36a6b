"""The jobs on which the verdict is tested and scored, with their model-labelled answers.

In every corpus, both ends of a message that nearly matches are suspects, and so are all ranks of a cycle.
"""

import contextlib
import dataclasses
import json
import time
from concurrent.futures import ThreadPoolExecutor

from .places import SOURCE
from .programs import compile_program, readable_copy
from .waiting import wait_until

LAUNCHER_OF = {"openmpi": "srun-pmix", "mpich": "srun-pmi2", None: "srun-pmi2"}
BOTH = ("openmpi", "mpich")
FINE = "progressing slow"


@dataclasses.dataclass(frozen=True)
class Case:
    source: str
    scenario: str
    verdict: str  # any of these words
    cause: str = None  # None where it is not checked, as for the suspects
    suspects: str = None
    words: tuple = ()  # that the summary or the evidence must hold
    mpis: tuple = BOTH
    nodes: int = 2
    per_node: int = 2
    level: str = "-O2"
    spins: bool = False  # MPI polls at full speed, as it does outside tests
    launcher: str = None
    options: tuple = ()
    wrapper: tuple = ()
    env: tuple = ()
    fixed: bool = False  # its size and its odd rank may not be varied
    mpi: str = None
    label: str = None  # in place of the name that the other members give

    @property
    def name(self):
        if self.label:
            return self.label
        marks = [self.mpi, self.level[1:] * (self.level != "-O2"), "1node" * (self.nodes == 1), "spin" * self.spins]
        return "-".join([self.scenario, *filter(None, marks)])

    @property
    def hangs(self):
        return self.verdict == "hung"

    def is_right(self, answer):
        return answer["verdict"] in self.verdict.split() and self.suspects in (None, answer["suspects"])

    def is_explained(self, answer):
        told = "\n".join([answer["summary"], *answer["evidence"]])
        return self.is_right(answer) and self.cause in (None, answer["cause"]) and all(w in told for w in self.words)


def hung(scenario, cause, suspects, *words, source="corpus/hung.c", **options):
    return Case(source, scenario, "hung", cause, suspects, words, **options)


def healthy(scenario, verdict="slow", suspects="1", cause=None, source="corpus/healthy.c", **options):
    return Case(source, scenario, verdict, cause, suspects if verdict == "slow" else None, **options)


def waiting(scenario, *words, source, **options):
    """Rank 1 waits for something outside the job."""
    return Case(source, scenario, "slow", "waiting-outside", "1", words, **options)


def each_mpi(*cases):
    return [dataclasses.replace(case, mpi=mpi) for case in cases for mpi in case.mpis]


PLAIN = {"source": "corpus/plain.c", "mpis": (None,), "nodes": 1, "per_node": 3}
PAIR = {"per_node": 1}
SPINNING = {"per_node": 1, "spins": True}
SHARED_MEMORY = {"nodes": 1, "per_node": 2, "launcher": "own", "env": (("OMPI_MCA_btl", "self,vader"),)}

HUNG = each_mpi(
    hung("self_deadlock", "stuck-rank", "1", "lock_twice, hung.c", "holds itself", " wait in MPI_Allreduce"),
    hung("self_deadlock", "stuck-rank", "1", level="-O0", **SPINNING),
    hung("busy_wait", "stuck-rank", "1", "busy_wait", **PAIR),
    hung("sleep_loop", "stuck-rank", "1", "sleep_loop", level="-O0"),
    hung("lone_collective", "mismatched-collectives", "1", "is in MPI_Allreduce", "gone on to MPI_Finalize"),
    hung("skipped_collective", "mismatched-collectives", "1", "MPI_Allreduce", "MPI_Barrier"),
    hung("early_finalize", "early-finalize", "1", "MPI_Finalize"),
    hung("fewer_batches", "mismatched-collectives", "1", "MPI_Scan"),
    hung("head_on_sends", "deadlock", "0-3", "MPI_Send"),
    hung("nobody_sends", "deadlock", "0-1", "MPI_Recv", **SHARED_MEMORY),
    hung("wrong_tag", "wrong-tag", "0-1", "MPI_Recv", "tag 7 instead"),
    hung("lock_of_a_rank", "file-lock", "0-1", "/lock, held by", "which is rank 0"),
    hung("lock_of_a_stranger", "file-lock", "1", "/lock, held by", "(flock)"),
    hung("killed", "missing-rank", "1", options=("--wait=0", "--kill-on-bad-exit=0"), mpis=("mpich",)),
    hung("stopped", "stopped", "1"),
    hung("crash_handler", "crashed", "1", "signal handler"),
    hung("data_loader", "stuck-rank", "1", "its child", "lock_twice"),
    hung("stale_lock_file", "polling", ""),
    hung("counted_polls", "stuck-rank", "1", "polls for messages", **SPINNING),
    hung("drowsy_probes", "deadlock", "0-1", "polls for messages", level="-O0", **PAIR),
    hung("heartbeat", "stuck-rank", "1", "wakes now and then"),
    hung("joined_thread", "stuck-rank", "1", "its thread", "lock_twice", **PAIR),
    hung("openmp_barrier", "stuck-rank", "1", "lock_twice", **PAIR),
    hung("stuck_beside_gpus", "stuck-rank", "1", "GPU wait", mpis=("mpich",)),
    hung("late_start", "stuck-startup", "1", "MPI_Init"),
    hung("socket_ring", "stuck-rank", "1", "socket wait", **PLAIN),
    hung("lost_token", "all-waiting", "", **PLAIN),
    hung("shared_semaphore", "stuck-rank", "1", **PLAIN),
    hung("others_finished", "stuck-rank", "1", options=("--wait=0",), **PLAIN),
)

HEALTHY = each_mpi(
    healthy("same_collective", "progressing"),
    healthy("bare_barriers", "progressing", **SHARED_MEMORY),
    healthy("one_computes", cause="straggler", **PAIR),
    healthy("global_only", level="-O0"),
    healthy("register_only", **PAIR),
    healthy("floats_only", mpis=("mpich",), **PAIR),
    healthy("heap_only", **PAIR),
    healthy("file_only", **PAIR),
    healthy("output_only", **PAIR),
    healthy("child_only", **PAIR),
    healthy("thread_only", **PAIR),
    healthy("unnamed_worker", "unknown", cause="faint-signs", **PAIR),
    healthy("openmp_worker", **PAIR),
    healthy("long_sleep", cause="sleeping", **PAIR),
    healthy("clock_watch", **PAIR),
    healthy("calendar_watch", cause="sleeping", **PAIR),
    healthy("long_collective", FINE, **PAIR),
    healthy("long_collective", FINE, **SHARED_MEMORY),
    healthy("long_reduction", FINE, **PAIR),
    healthy("long_file_write", **PAIR),
    healthy("token_ring", FINE),
    healthy("probing_worker", **SPINNING),
    healthy("busy_lock_holder", **PAIR),
    healthy("writer_at_the_end", FINE, **PAIR),
    healthy("gpu_wait", "unknown", cause="gpu-wait", source="corpus/hung.c", mpis=("openmpi",), **PAIR),
    healthy("healthy_ring", "progressing", **PLAIN),
)

FORTRAN = {"source": "corpus/stencil.f90", **PAIR}
TASKS = {"source": "corpus/tasks.cpp", **PAIR}
FARM = {"source": "corpus/farm.c", "nodes": 1, "per_node": 3}
NO_YIELD = (*SHARED_MEMORY["env"], ("OMPI_MCA_mpi_yield_when_idle", "0"))
FARM_SPINNING = {**FARM, "per_node": 2, "spins": True}

SECOND_BATCH = each_mpi(
    hung("halo_tags", "wrong-tag", "0-1", "MPI_Waitall", **{**FORTRAN, "per_node": 2}),
    waiting("restart_file", "the file", "to appear", **FORTRAN),
    waiting("marker_file", "/done to appear", **TASKS),
    hung("reads_input", "stuck-rank", "1", "/deck", **FORTRAN),
    healthy("relaxation", **FORTRAN),
    healthy("slow_records", **FORTRAN),
    hung("lock_order", "stuck-rank", "1", "a mutex held by its main thread", **TASKS),
    hung("lost_notification", None, "1", **TASKS),
    *(hung(scenario, None, "1", **TASKS)
      for scenario in ("broken_promise", "yielding_spin", "spin_lock",
                       "openmp_lock", "logger_and_pause", "logger_and_spin", "shell_command", "full_pipe")),
    *(healthy(scenario, **TASKS)
      for scenario in ("async_work", "growing_map", "steady_deadline", "burn_time", "timed_condition",
                       "polled_worker", "slow_producer", "compressing_child")),
    healthy("polled_light_worker", "slow unknown", **TASKS),
    hung("stuck_worker", "stuck-rank", "1", **FARM),
    healthy("resting_workers", FINE, **FARM),
    hung("counted_tests", "deadlock", "0-1", **{**FARM_SPINNING, **SHARED_MEMORY, "env": NO_YIELD}),
    hung("yielding_tests", "stuck-rank", "1", **FARM_SPINNING),
    hung("dozing_tests", "stuck-rank", "1", **FARM_SPINNING),
    healthy("overlapped_work", "progressing slow unknown", **FARM_SPINNING),
    *(healthy(scenario, "slow unknown", **TASKS) for scenario in ("polled_timer", "polled_alarm")),
)

ALONE = {"mpis": (None,), "nodes": 1, "per_node": 1}
LONE_RANKS = each_mpi(
    *(healthy(scenario, "progressing slow unknown", source="corpus/deadlines.cpp", **ALONE)
      for scenario in ("date_by_pointer", "clock_in_predicate", "optional_limit", "optional_steady_limit",
                       "renewed_until_deadline", "renewed_with_one_reading")),
    healthy("python_counter", "progressing", source="corpus/counting.py", **ALONE),
)

CASES = HUNG + HEALTHY + SECOND_BATCH + LONE_RANKS


def build(case):
    if case.source.endswith(".py"):
        return readable_copy(case.source)
    return compile_program(case.source, case.mpi, ("-g", case.level, "-fopenmp"), cheap_wait=not case.spins)


def launch(cluster, case, env=None):
    own = {"openmpi": "mpirun", "mpich": "hydra", None: "hydra"}
    launcher = own[case.mpi] if case.launcher == "own" else case.launcher or LAUNCHER_OF[case.mpi]
    wrapper = case.wrapper
    if case.mpi and case.source.endswith(".py") and not wrapper:
        wrapper = ("env", f"LD_PRELOAD={compile_program(SOURCE / 'demo/cheap_wait.c', flags=('-O2', '-shared', '-fPIC'))}")
    return cluster.launch(launcher, build(case), [case.scenario], nodes=case.nodes, per_node=case.per_node,
                          options=case.options, wrapper=wrapper, env={**dict(case.env), **(env or {})})


def ask(cluster, job, host=None):
    """The answer of `ranktop why`, with the seconds that it took."""
    start = time.monotonic()
    done = (host or cluster.alice).ranktop("why", job.id, "--json", status=(0, 10, 11, 12))
    return {**json.loads(done.stdout), "status": done.returncode, "seconds": time.monotonic() - start}


def judge_all(cluster, cases, at_once, runs=1):
    """Each case's answers, or the exception that kept it from having any."""

    def judge(case):
        answers = []
        for _ in range(runs):
            with launch(cluster, case) as job:
                answers.append(ask(cluster, job))
        return answers

    with ThreadPoolExecutor(at_once) as pool:
        futures = {case: pool.submit(judge, case) for case in cases}
    return {case: future.exception() or future.result() for case, future in futures.items()}


@contextlib.contextmanager
def frozen_folder(cluster, node):
    """A real file system on `node`, in which every write blocks until the block ends."""
    root = cluster.root(node)
    folder = "/tmp/frozen"
    root.run("sh", "-ec", f"truncate -s 16M {folder}.img; mkfs.ext4 -q {folder}.img; mkdir -p {folder};"
                          f" mount -o loop {folder}.img {folder}; chmod 777 {folder}; fsfreeze -f {folder}")
    try:
        yield folder
    finally:
        root.run("sh", "-c", f"fsfreeze -u {folder}; umount -l {folder}; rm {folder}.img")


def on_frozen_folder(cluster, case, ask):
    with contextlib.ExitStack() as outer, frozen_folder(cluster, "n02") as folder:
        job = outer.enter_context(launch(cluster, case, {"STALLED": folder}))
        wait_until(lambda: cluster.state_of(job.ranks[1]) in ("D", "I"), "the rank to block")
        return ask(cluster, job)


def without_launcher(cluster, case, ask):
    with launch(cluster, case) as job:
        host = cluster.host("n01")
        stat = host.run("cat", f"/proc/{job.ranks[0].pid}/stat").stdout
        host.run("kill", "-s", "KILL", stat.rpartition(") ")[2].split()[1])
        (job.id,) = [listed["id"] for universe in host.ranktop_json("ps")["universes"] for listed in universe["jobs"]
                     if any(rank["pid"] == job.ranks[0].pid for rank in listed["ranks"])]
        return ask(cluster, job, host)


@contextlib.contextmanager
def filtered(cluster, node, rule):
    root = cluster.root(node)
    root.run("nft", "-f", "-", input=f"table inet corpus {{ chain in {{ type filter hook input priority 0; {rule}; }}; }}\n")
    try:
        yield
    finally:
        root.run("nft", "delete", "table", "inet", "corpus")


def send_into_the_void(cluster, case, ask, rule):
    with launch(cluster, case) as job, filtered(cluster, "n04", rule):
        cluster.alice.write(job.folder / "go", "")
        return ask(cluster, job)


def without_route(cluster, case, ask):
    return send_into_the_void(cluster, case, ask, "ip saddr { n01, n02, n03 } drop")


def with_node_cut_off(cluster, case, ask):
    return send_into_the_void(cluster, case, ask, 'iifname != "lo" drop')


# These do something to a node, so they run one at a time. Each returns what `ask` gives.
STAGED = {
    case: stage for template, stage in [
        (hung("stalled_write", "blocked-io", "1", "I/O on /tmp/frozen/results", **PAIR), on_frozen_folder),
        (healthy("dump_core", cause="dumping-core", source="corpus/hung.c", **PAIR), on_frozen_folder),
        (hung("lost_token", "orphans", "0-1", "orphans: pid", **{**PLAIN, "per_node": 2}, launcher="own", label="orphans"), without_launcher),
        (hung("reduce_on_cue", "network", "", nodes=4, mpis=("openmpi",), **PAIR), without_route),
        (hung("reduce_on_cue", "silent-node", "3", "n04", nodes=4, mpis=("mpich",), **PAIR), with_node_cut_off),
    ] for case in each_mpi(template)
}
