"""Findings on real jobs. tests/unit/test_findings.c has their thresholds."""

import pytest

from harness import wait_until
from harness.profiles import shares_program

pytestmark = pytest.mark.slow


def launch(cluster, mode, **shape):
    return cluster.launch("srun-pmix", shares_program(), [mode], **shape)


def findings(alice, job, *options):
    verdict = alice.ranktop_json("why", job.id, *options, status=(0, 11))
    return {finding["kind"]: finding for finding in verdict["findings"]}


def test_why_and_the_dashboard_name_the_straggler_and_a_snapshot_keeps_it(cluster, alice):
    with launch(cluster, "late") as job, alice.terminal("ranktop", job.id, "--interval", "0.25", columns=80) as screen:
        screen.wait_for(" imbalance ", "rank 0 holds up the other 3, which wait")
        alice.ranktop("save", job.id, "--window", "5", "-o", job.folder / "saved")
        verdict = alice.ranktop_json("why", "--from", job.folder / "saved", status=(0, 11))
        assert [(finding["kind"], finding["ranks"]) for finding in verdict["findings"]] == [("imbalance", "0")]


def test_a_balanced_job_has_no_finding(cluster, alice):
    with launch(cluster, "balanced", nodes=2, per_node=1) as job:
        assert findings(alice, job) == {}


def test_a_leak_and_idle_cpus_are_weighed_against_the_allocation(cluster, alice):
    with cluster.submit(f"srun --mpi=pmix {shares_program()} leaking", "--cpus-per-task=16", "--mem=300M") as job:
        job.wait_for_ranks(1)
        found = wait_until(lambda: len(seen := findings(alice, job, "--window", "8")) == 2 and seen, "two findings")
        assert "1 process uses at most 1 of the job's 16 CPUs" in found["idle-cores"]["message"]
        assert "on n01, and at this rate will reach 300M in about" in found["memory-limit"]["message"]


def test_ranks_that_are_bound_to_one_cpu_share_it(cluster, alice):
    if int(alice.run("nproc").stdout) < 2:
        pytest.skip("one CPU is no binding")
    with cluster.start("srun", "-n3", "-N1", "taskset", "-c", "0", "sh", "-c", "while :; do i=$((i+1)); done") as job:
        found = wait_until(lambda: alice.ranktop_json("why", job.id, status=None)["findings"], "a finding")[0]
        assert (found["kind"], found["ranks"]) == ("shared-cores", "0-2")
        assert "are bound to 1 CPU on n01" in found["message"]
