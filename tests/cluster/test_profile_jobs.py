"""`ranktop profile` on real jobs. The benchmark holds the same programs to 5 points, on an idle machine."""

import pytest

from harness import readable_copy, wait_until
from harness.profiles import (PYTHON, assert_shares, function_shares, kinds_of, lammps_command, read_times,
                              shares_program, shares_since)

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("mode, kinds", [("heavy", ["imbalance"]), ("balanced", [])])
def test_shares_of_functions_and_of_waiting(cluster, alice, mode, kinds):
    with cluster.launch("srun-pmix", shares_program(), [mode], nodes=2, per_node=1) as job:
        before = [read_times(job.folder, [rank]) for rank in (0, 1)]
        profile = alice.ranktop_json("profile", job.id, "--for", "5")
        truths = [shares_since(before[rank], job.folder, [rank]) for rank in (0, 1)]
    means = {name: (truths[0][name] + truths[1][name]) / 2 for name in truths[0]}
    assert_shares(profile, function_shares(profile), means)
    for rank, truth in zip(profile["ranks"], truths):
        assert_shares(profile, rank["shares"], {"communication": truth["MPI_Barrier"], "idle": truth["rest"]})
    assert kinds_of(profile) == kinds
    if kinds:
        assert profile["stragglers"] == "0"
        assert "while it is in forces (shares.c:" in profile["findings"][0]["message"]


@pytest.mark.parametrize("balanced", [False, True])
def test_lammps(cluster, alice, balanced):
    with cluster.start("srun", "--mpi=pmix", "-N2", "-n4", *lammps_command(balanced)) as job:
        wait_until((job.folder / "marker").exists, lambda: job.output)
        profile = alice.ranktop_json("profile", job.id, "--for", "5")
    assert (kinds_of(profile), profile["stragglers"]) == (([], "") if balanced else (["imbalance"], "0")), profile
    assert balanced or "PairLJCut::compute" in profile["findings"][0]["message"]


@pytest.mark.parametrize("slow", ["1", ""])
def test_data_parallel_training(cluster, alice, slow):
    with cluster.start("srun", "-N2", "-n2", PYTHON, readable_copy("profile/train.py"), *slow) as job:
        job.wait_for_ranks(2)
        profile = alice.ranktop_json("profile", job.id, "--for", "5")
    assert (kinds_of(profile), profile["stragglers"]) == (["imbalance"] if slow else [], slow), profile
    assert not slow or "while it is in next_batch (train.py:" in profile["findings"][0]["message"]
