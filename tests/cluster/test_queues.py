"""`ranktop queues` lists just what scripted ranks on several nodes have pending."""

import collections

import pytest

from harness import compile_program, wait_until
from harness.jobs import MPI_OF
from harness.waits import Script

CALLS = ["recv", "waitall", "ssend", "testany", "allreduce", "probe", "waitany", "outside"]


def pending(host, job):
    return collections.Counter(
        (rank["rank"], kind, each["awaited"], communicator["name"], each["peer"], each["tag"], each["bytes"])
        for rank in host.ranktop_json("queues", job.id, status=(0, 3))["ranks"] for communicator in rank["communicators"]
        for kind in ("receive", "send") for each in communicator[f"{kind}s"])


@pytest.mark.slow
@pytest.mark.parametrize("launcher", ["srun-pmix", "srun-pmi2"])
def test_over_four_nodes(cluster, alice, launcher):
    script = Script(CALLS, seed=2, connect=True)
    expected = collections.Counter(
        (rank, *each[:3], *(value if value >= 0 else None for value in each[3:]))
        for rank, truth in enumerate(script.truths) for each in truth.messages if each.kind != "unexpected")
    path = alice.write(alice.make_folder() / "script", "".join(script.lines))
    program = compile_program("waits/scripted.c", MPI_OF[launcher], ("-O2", "-s"))
    with cluster.launch(launcher, program, [path], nodes=4, per_node=2) as job:
        def all_are_listed():
            listed = pending(alice, job)
            assert not {each for each in listed if None not in each and each[2]} - set(expected)
            return listed == expected

        wait_until(all_are_listed, lambda: f"{expected - pending(alice, job)}, not {pending(alice, job) - expected}")
