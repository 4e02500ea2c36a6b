"""`ranktop profile` and its screen, on this machine."""

import json
import re
from xml.etree import ElementTree

import pytest

from harness import compile_program, line_of, readable_copy, wait_until
from harness.profiles import PYTHON, assert_shares, function_shares, read_times, shares_since, team_command
from harness.sampling import WAYS, wrapper_for
from harness.simulation import Simulation
from harness.stacks import build, wait_ready


@pytest.fixture
def python_job(local):
    folder = local.make_folder()
    with local.spawn(PYTHON, readable_copy("profile/shares.py"), cwd=folder) as process:
        read_times(folder, [0])
        yield f"pid:{process.pid}", folder


def test_a_snapshot_keeps_the_profile_in_every_format(local, python_job):
    job, folder = python_job
    local.ranktop("save", job, "--profile", "1.5", "--window", "1", "-o", folder / "saved")
    saved = ("profile", "--from", folder / "saved")
    profile = local.ranktop_json(*saved)
    assert sum(profile["shares"].values()) == pytest.approx(1, abs=0.01)
    compress = next(row for row in profile["functions"] if row["function"] == "compress")
    assert compress["line"] == line_of("profile/shares.py", "zlib.compress")
    assert re.search(r"% +compress +shares.py:\d+\n", local.ranktop(*saved).stdout)
    folded = local.ranktop(*saved, "--format", " Folded").stdout
    stacks = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in folded.splitlines())}
    under = sum(count for stack, count in stacks.items() if stack.startswith("<module> (shares.py);compress"))
    assert under / sum(stacks.values()) == pytest.approx(compress["share"], abs=0.02)
    picture = ElementTree.fromstring(local.ranktop(*saved, "--format", "svg").stdout)
    assert "<module>" in picture.itertext()
    with local.terminal("ranktop", "open", folder / "saved", columns=80, rows=24) as terminal:
        terminal.wait_for("profile")
        terminal.keys("P")
        terminal.wait_for("SHARE  LEAST MEDIAN", "compress")


@pytest.mark.parametrize("words, message", [(["--for", "0"], "from 0.1s to 1h"), (["--for", "2h"], "from 0.1s to 1h"),
                                            (["--format", "png"], "there are text, json, folded, svg")])
def test_wrong_usage(local, words, message):
    assert message in local.ranktop("profile", *words, status=2).stderr


def test_many_nodes_are_merged_and_silent_ones_are_named(local):
    cluster = Simulation(local, nodes=50, per_node=20, odd=137, silent=1)
    profile = local.ranktop_json("profile", "1", "--for", "0.1", "--timeout", "2", env=cluster.environment, status=3)
    assert profile["unsampled"] == [{"step": "0", "ranks": "980-999"}]
    waiting = profile["functions"][0]
    assert (waiting["function"], waiting["least"]) == ("MPI_Allreduce", 0)
    assert len(profile["ranks"]) == 980
    assert profile["stragglers"] == "", "a rank that was not seen may be the one that all wait for"


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
def test_shares_in_python(local, python_job, way):
    job, folder = python_job
    before = read_times(folder, [0])
    done = local.run(*wrapper_for(way), "ranktop", "profile", job, "--for", "4", "--json")
    profile = json.loads(done.stdout)
    assert_shares(profile, function_shares(profile), shares_since(before, folder, [0]))
    assert any("perf events are refused" in note for note in profile["notes"]) == bool(wrapper_for(way))
    assert profile["findings"] == []


@pytest.mark.slow
def test_spinning_at_an_openmp_barrier_is_idleness(local):
    folder = local.make_folder()
    with local.spawn(*team_command(), cwd=folder) as process:
        before = read_times(folder, [0, 1])
        profile = local.ranktop_json("profile", f"pid:{process.pid}", "--for", "4")
        truth = shares_since(before, folder, [0, 1])
    assert profile["ranks"][0]["threads"] == 2
    assert_shares(profile, {**function_shares(profile), "idle": profile["shares"]["idle"]}, truth)


@pytest.mark.slow
@pytest.mark.parametrize("policy", ["active", "passive"])
def test_a_member_of_a_team_that_only_waits_counts(local, policy):
    program = compile_program("profile/lone_member.c", flags=("-g", "-O1", "-fopenmp"))
    with local.spawn(program, env={"OMP_WAIT_POLICY": policy}) as process:
        wait_until(lambda: process.stdout)
        profile = local.ranktop_json("profile", f"pid:{process.pid}", "--for", "4")
    assert profile["ranks"][0]["threads"] == 2 and profile["shares"]["idle"] > 0.2, profile


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("call", ["/dev/urandom", "pipe-write", "tcp-recv"])
def test_no_call_returns_short(local, way, call):
    folder = local.make_folder()
    with local.spawn(build("transfers.c"), call, "computes", cwd=folder) as process:
        wait_ready(process)
        local.run(*wrapper_for(way), "ranktop", "profile", f"pid:{process.pid}", "--for", "1", status=(0, 1))
        (folder / "stop").touch()
        assert process.wait() == 0, process.stdout


@pytest.mark.slow
def test_ctrl_c_ends_it_early_and_keeps_the_samples(local, python_job):
    with local.terminal("ranktop", "profile", python_job[0], "--for", "10m") as terminal:
        terminal.wait_for(re.compile(r"profiling \[ +\] [2-9] of 600 s"))
        terminal.keys("C-c")
        assert terminal.wait_exit() == 0
        terminal.wait_for("MOSTLY IN")


@pytest.mark.slow
def test_the_screen_on_the_demos_straggler(local):
    with local.terminal("ranktop", "demo", "straggler", "--no-mpi", columns=80, rows=24) as terminal:
        terminal.wait_for("heat.c")
        terminal.keys("P")
        terminal.wait_for("rank 3 holds up the other 7", "MPI_Allreduce", "sweep")
        terminal.keys("Tab", "Tab", "Down", "Down", "Down", "Enter")
        terminal.wait_for(re.compile(r"> +3! "), "rank 3:  compute", "refine_hot_spot")
        terminal.keys("Tab", "Down")
        terminal.wait_for(re.compile(r"^ \d+\.\d% \w+ +heat\.c", re.M))
        terminal.keys("Escape")
        terminal.wait_gone("rank 3:  compute")
