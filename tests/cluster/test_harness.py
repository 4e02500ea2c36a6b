"""The test cluster and its harness do what the other tests rely on."""

import pytest

from harness import LAUNCHERS, wait_until

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_job_starts_and_leaves_nothing(cluster, alice, launcher):
    with cluster.launch(launcher) as job:
        assert [rank.node for rank in job.ranks] == ["n01", "n01", "n02", "n02"]
        cluster.host("n02").run("kill", "-USR1", job.ranks[3].pid)
        assert wait_until(lambda: job.signals(3)) == ["USR1"]
    assert [cluster.state_of(rank) for rank in job.ranks] == [None] * 4
    assert alice.run("squeue", "--noheader").stdout == ""


def test_terminal(alice, local):
    for host in alice, local:
        with host.terminal(columns=80, rows=24) as terminal:
            terminal.resize(50, 10)
            terminal.type("id -un; stty size;")
            terminal.keys("Enter")
            terminal.wait_for(f"{host.user}\n10 50")
            terminal.keys("exit 7", "Enter")
            assert terminal.wait_exit() == 7
