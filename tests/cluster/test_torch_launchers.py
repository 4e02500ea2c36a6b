"""DeepSpeed, Lightning, Accelerate and torch.multiprocessing.spawn, from conda-forge, on the CPU."""

import base64
import json

import pytest

from harness import conda_environment, line_of, readable_copy, wait_until
from harness.jobs import Rank

pytestmark = pytest.mark.slow

# It asks for CUDA and for packages that its launcher does not need, so it is installed by itself.
DEEPSPEED = "deepspeed=0.14.0=cuda120py312*"
SOURCE = "python/torch_workers.py"
WORLD = base64.urlsafe_b64encode(json.dumps({"n01": [0, 1], "n02": [0, 1]}).encode()).decode()
CASES = {
    "deepspeed": (2, f"srun sh -c 'python -m deepspeed.launcher.launch --world_info={WORLD} --master_addr=n01"
                     " --node_rank=$SLURM_NODEID SCRIPT'"),
    "deepspeed-pdsh": (2, "printf 'n0%s slots=2\\n' 1 2 >hosts; env | grep -E '^(DS|GLOO|OMP)_' >.deepspeed_env\n"
                          "python -m deepspeed.launcher.runner --hostfile hosts --master_addr n01 SCRIPT"),
    "lightning": (2, "srun sh -c 'NODE_RANK=$SLURM_NODEID exec python SCRIPT lightning'"),
    "spawn": (2, "srun python SCRIPT spawn"),
    "accelerate": (1, "srun accelerate launch --multi_gpu --num_processes 2 SCRIPT"),
    "accelerate-forked": (1, "python SCRIPT forked"),
}


@pytest.fixture(scope="module")
def environment(alice):
    prefix = conda_environment("python=3.12", "pytorch=2.3.1=cpu_generic*", "numpy<2", "lightning", "accelerate",
                               "pydantic", "py-cpuinfo", "setuptools<80")
    deepspeed = conda_environment(DEEPSPEED, alone=True) / "lib/python3.12/site-packages"
    # DeepSpeed imports hjson, and uses it only to read a training's settings.
    hjson = alice.write("hjson.py", "from json import *\n")
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "PYTHONPATH": f"{deepspeed}:{hjson.parent}", "DS_ACCELERATOR": "cuda",
            "GLOO_SOCKET_IFNAME": "eth0", "OMP_NUM_THREADS": 1, "MASTER_ADDR": "n01", "MASTER_PORT": 29511}


def script_of(environment, command):
    exports = "".join(f"export {name}={value}\n" for name, value in environment.items())
    return exports + command.replace("SCRIPT", str(readable_copy(SOURCE)))


def test_a_parent_that_works_beside_its_workers_stays_the_rank(cluster, alice, environment):
    with cluster.submit(script_of(environment, "srun python SCRIPT unjoined"), "-wn01") as job:
        wait_until(lambda: job.output.count("idle") == 2, lambda: job.output)
        assert alice.ranktop_json("why", job.id)["summary"] == "rank 0 on n01 is making progress"


@pytest.mark.parametrize("case", CASES)
def test_the_workers_are_the_ranks(cluster, alice, environment, case):
    nodes, command = CASES[case]
    with cluster.submit(script_of(environment, command), f"-N{nodes}", "--ntasks-per-node=1", f"-wn0[1-{nodes}]") as job:
        wait_until(lambda: job.output.count(" pid ") >= 2 * nodes or "Traceback" in job.output, lambda: job.output, timeout=240)
        assert "Traceback" not in job.output, job.output
        job.wait_for_ranks(2 * nodes)
        (listed,) = alice.ranktop_json("ps", "-j", job.id)["universes"][0]["jobs"]
        assert sorted(Rank(rank["rank"], rank["node"], rank["pid"]) for rank in listed["ranks"]) == job.ranks
        assert len({rank["step"] for rank in listed["ranks"]}) == 1
        assert alice.ranktop_json("why", job.id, status=None)["verdict"] != "hung"
        (job.folder / "go-wrong").touch()
        wait_until(lambda: "going wrong" in job.output)
        why = alice.ranktop_json("why", job.id, "--window", 2, status=10)
        assert why["suspects"] == "1" and f"torch_workers.py:{line_of(SOURCE, 'instead of')}" in why["summary"], why
