"""Many nodes and a slow scheduler, through the simulator."""

import pytest

from harness import wait_until
from harness.simulation import Simulation

pytestmark = pytest.mark.slow


def test_finds_the_odd_rank_though_some_nodes_are_silent(local):
    cluster = Simulation(local, nodes=300, per_node=40, odd=7777, silent=2)
    stacks = local.ranktop_json("stack", "1", "--timeout", "3", env=cluster.environment, status=3)
    assert [each["ranks"] for each in stacks["classes"]] == ["0-7776,7778-11919", "7777"]
    assert [each["ranks"] for each in stacks["missing"]] == ["11920-11999"]
    assert [each["source"] for each in stacks["errors"]] == ["sim00298", "sim00299"]
    verdict = local.ranktop_json("why", "1", "--window", "1", env=cluster.environment, status=10)
    assert verdict["suspects"] == "7777"


def test_the_floor_holds_however_often_the_user_asks(local):
    cluster = Simulation(local, nodes=2, per_node=2)
    with local.terminal("ranktop", "--poll-floor", "1h", env=cluster.environment) as terminal:
        terminal.wait_for("heat")
        terminal.keys("r", "r", "Enter", "r", "r")
        terminal.wait_for("PROGRESSING")
        assert len(cluster.calls) == 1
    with local.terminal("ranktop", "--poll-floor", "0", env=cluster.environment) as terminal:
        terminal.wait_for("heat")
        terminal.keys("r")
        wait_until(lambda: len(cluster.calls) >= 3)


def test_a_routine_poll_is_one_command(local):
    cluster = Simulation(local, nodes=2, per_node=2)
    with local.terminal("ranktop", "1", env=cluster.environment) as terminal:
        terminal.wait_for("PROGRESSING")
        wait_until(lambda: any("--steps" in call for call in cluster.calls))
        opening = len(cluster.calls)
        wait_until(lambda: len(cluster.calls) > opening)
        terminal.keys("q")
        terminal.wait_exit()
    assert not any("--steps" in call for call in cluster.calls[opening:])


def test_going_to_and_fro_between_views_does_not_ask_each_time(local):
    cluster = Simulation(local, nodes=2, per_node=2)
    trips = 10
    with local.terminal("ranktop", "--poll-floor", "0", env=cluster.environment) as terminal:
        for _ in range(trips):
            terminal.wait_for("heat", "STATE")
            terminal.keys("Enter")
            terminal.wait_for("WHERE")
            terminal.keys("1")
            terminal.wait_for("MANAGED BY")
            terminal.keys("2")
            terminal.wait_gone("MANAGED BY")
    assert 0 < sum("--steps" in call for call in cluster.calls) < trips / 2


def test_a_chain_of_waits_is_followed_to_its_end_and_folded(local):
    environment = Simulation(local, 8, 8, chain=4).environment
    told = local.ranktop("why", "1", "--window", "0.5", env=environment, status=10).stdout
    assert "HUNG: rank 3 has gone on to MPI_Allreduce" in told and "ranks 4-63 each wait for the one before" in told
