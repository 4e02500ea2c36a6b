"""The verdict on real mpi4py and torchrun jobs. The answers are model-labelled."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import corpus, line_of, readable_copy, wait_until

pytestmark = pytest.mark.slow

PYTHON = "/usr/bin/python3"
MPI_JOB = {"source": "python/mpi_job.py", "mpis": ("openmpi",), "wrapper": (PYTHON,)}
TORCH_ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1, "PYTHONUNBUFFERED": 1}


def place(script, text):
    return f"{script}:{line_of(f'python/{script}', text)}"


def hung(scenario, text):
    return corpus.hung(scenario, None, "1", place("mpi_job.py", text), nodes=1, per_node=3, **MPI_JOB)


CASES = corpus.each_mpi(
    corpus.hung("exception", "early-finalize", "1", "ValueError: bad batch 3", place("mpi_job.py", "the exception"),
                nodes=1, per_node=3, launcher="sbatch-mpirun", **MPI_JOB),
    hung("caught", "the error path"),
    hung("skipped", "past the all-reduce"),
    hung("loader", "the empty loader"),
    corpus.waiting("stale_file", "/never to appear", place("mpi_job.py", "the poll"), nodes=1, per_node=3, **MPI_JOB),
    *(corpus.healthy(scenario, corpus.FINE, per_node=1, **MPI_JOB)
      for scenario in ("counting", "attribute", "in_place", "computing", "builtin")),
    *(corpus.healthy(scenario, per_node=1, **MPI_JOB) for scenario in ("deadline", "listening")),
    corpus.healthy("timer", "unknown", per_node=1, **MPI_JOB),
)


def check(answer, verdict, suspects, *words):
    assert answer["verdict"] in verdict.split() and suspects in (None, answer["suspects"]), answer
    told = "\n".join([answer["summary"], *answer["evidence"]])
    assert all(word in told for word in words), told


def require(cluster, module):
    if cluster.alice.run(PYTHON, "-c", f"import importlib.util as u; assert u.find_spec('{module}')", status=None).returncode:
        pytest.skip(f"{module} is absent")


@pytest.fixture(scope="module")
def answers(cluster):
    require(cluster, "mpi4py")
    return corpus.judge_all(cluster, CASES, at_once=5)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.scenario)
def test_mpi4py(answers, case):
    if isinstance(answers[case], BaseException):
        raise answers[case]
    check(answers[case][0], case.verdict, case.suspects, *case.words)


def train_then_hang(cluster, scenario):
    """The answers for a torchrun job while it is well, and once rank 1 has gone wrong."""
    # Without --redirects and --tee, PyTorch 1.13's torchrun fails on Python 3.11.
    command = (f"{PYTHON} -m torch.distributed.run --redirects 1 --tee 1 --nproc_per_node 2 --master_addr 127.0.0.1"
               f" --master_port {29500 + len(scenario)} {readable_copy('python/torch_job.py')} {scenario}")
    with cluster.submit(command, "--nodes=1", env=TORCH_ENVIRONMENT) as job:
        job.wait_for_ranks(2)
        well = corpus.ask(cluster, job)
        cluster.alice.write(job.folder / "go-wrong", "")
        wait_until(lambda: "going wrong" in job.output)
        return well, corpus.ask(cluster, job)


def test_torchrun(cluster):
    require(cluster, "torch")
    with ThreadPoolExecutor() as pool:
        loader, skipped = pool.map(train_then_hang, [cluster] * 2, ["loader", "skipped"])
    for (well, wrong), text in (loader, "the next batch"), (skipped, "instead of the all-reduce"):
        check(well, corpus.FINE, None)
        check(wrong, "hung", "1", place("torch_job.py", text))
