"""GPUs in the tables and in the verdict. No GPU is used: nvidia-smi and the GPU's run-time are stand-ins."""

import pytest

from harness import compile_program, wait_until
from harness.gpus import H100, NvidiaSmi

LOST = "Unable to determine the device handle for GPU0000:3B:00.0: Unknown Error\n"


@pytest.fixture(scope="module")
def job(cluster):
    with cluster.launch("srun-pmi2", compile_program("gpu/train.c"), nodes=2, per_node=2) as job:
        yield job


@pytest.fixture
def smi(alice, job):
    smi = NvidiaSmi(alice)
    pids = [rank.pid for rank in job.ranks]
    smi.show("n01", [97, 12], [(0, pids[0], 40960), (0, pids[1], 512), (1, pids[1], 20480)])
    smi.show("n02", [100, "[N/A]"], [(1, pids[2], 1024), (0, 1, 4096)])
    return smi


def test_tables(alice, job, smi):
    (universe,) = alice.ranktop_json("ps", job.id, *smi.options, env=smi.env)["universes"]
    ranks = universe["jobs"][0]["ranks"]
    assert [[rank.get(key, "absent") for key in ("gpus", "gpu_percent", "gpu_memory_mb")] for rank in ranks] == [
        ["0", 97, 40960], ["1,0", 12, 20992], ["1", None, 1024], ["absent"] * 3]
    assert universe["nodes"][0]["gpus"][1] == {"index": 1, "name": H100, "percent": 12, "used_mb": 20480, "total_mb": 81559}
    assert "gpus" not in universe["nodes"][2]
    assert "GPU" not in alice.ranktop("ps", job.id, "--nodes", *smi.options).stdout


@pytest.mark.slow
def test_dashboard_follows_the_readings_and_a_snapshot_keeps_them(alice, job, smi):
    with alice.terminal("env", f"PATH={smi.env['PATH']}", "ranktop", job.id, *smi.options, columns=130, rows=24) as terminal:
        terminal.wait_for("GPU%", "GMEM", "1,0", " 97 ")
        smi.show("n01", [55, 12], [(0, job.ranks[0].pid, 40960)])
        terminal.wait_for(" 55 ")
    saved = smi.folder / "saved"
    alice.ranktop("save", job.id, "-o", saved, "--window", 1, *smi.options, env=smi.env)
    listing = alice.ranktop("ps", "--from", saved, "--nodes").stdout
    assert f"2 x {H100}" in listing and "55,12" in listing and "100,?" in listing and "GMEM" in listing


@pytest.mark.slow
def test_ranks_piled_on_one_gpu_are_a_finding(alice, job, smi):
    smi.show("n02", [100, 0], [(0, rank.pid, 1024) for rank in job.ranks[2:]])
    with alice.terminal("env", f"PATH={smi.env['PATH']}", "ranktop", job.id, *smi.options, "--interval", 0.5, columns=130, rows=24) as terminal:
        terminal.wait_for("ranks 2-3: 2 ranks share GPU 0 on n02")


@pytest.mark.slow
def test_a_lost_gpu_counts_against_its_node_once_the_wait_is_long(alice, job, smi):
    smi.show("n02", [], complaint=LOST)
    asking = ("why", job.id, "--window", 1, *smi.options)
    early = alice.ranktop_json(*asking, env=smi.env, status=11)
    assert (early["cause"], early["suspects"]) == ("gpu-fault", "2-3")
    assert f"on n02, a GPU is lost: {LOST.strip()}" in early["evidence"]
    late = alice.ranktop_json(*asking, "--hung-for", 1, env=smi.env, status=10)
    assert (late["cause"], late["suspects"], late["basis"]) == ("gpu-fault", "2-3", "inferred")


@pytest.mark.slow
def test_a_hung_nvidia_smi_is_run_once_and_does_not_outlive_the_agent(cluster, alice, job, smi):
    smi.hang("n01")
    answer = alice.ranktop_json("why", job.id, "--window", 1, *smi.options, env=smi.env, status=11)
    assert (answer["cause"], answer["suspects"]) == ("gpu-fault", "0-1")
    assert "the GPU driver does not answer on n01" in answer["summary"]
    (pid,) = smi.calls("n01")
    wait_until(lambda: cluster.host("n01").state_of(pid) in (None, "Z"))
