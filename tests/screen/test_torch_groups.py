"""PyTorch's counts and flight recorder, in real jobs over gloo. The answers are model-labelled."""

import contextlib
import json
import socket

import pytest

from harness import line_of, readable_copy, wait_until
from harness.conda import conda_environment

pytestmark = pytest.mark.slow

SCRIPT = "python/torch_groups.py"
ENVIRONMENT = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": 1, "PYTHONUNBUFFERED": 1}
BEHIND = "rank 1 has begun 137 collectives on the default group, and the others 138"
SAMPLE = f"__getitem__, torch_groups.py:{line_of(SCRIPT, 'the stuck sample')}"


@contextlib.contextmanager
def training(local, release, *words):
    python = "/usr/bin/python3" if release == "debian" else conda_environment("pytorch-cpu") / "bin/python"
    if local.run(python, "-c", "import importlib.util as u; assert u.find_spec('torch')", status=None).returncode:
        pytest.skip("python3-torch is not installed")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # Without --redirects and --tee, PyTorch 1.13's torchrun fails on Python 3.11.
    with local.spawn(python, "-m", "torch.distributed.run", "--redirects", 1, "--tee", 1, "--nproc_per_node", 3,
                     "--master_addr", "127.0.0.1", "--master_port", port, readable_copy(SCRIPT), *words,
                     env=ENVIRONMENT, cwd=local.make_folder()) as torchrun:
        try:
            wait_until(lambda: torchrun.stdout.count("in phase") == 3, lambda: torchrun.stderr, timeout=240)
            yield torchrun
        finally:  # newer workers have sessions of their own
            workers = local.run("ps", "-o", "pid=", "--ppid", torchrun.pid, status=None).stdout.split()
            local.run("kill", "-s", "KILL", *workers, status=None)


def why(local, *words):
    return json.loads(local.ranktop("why", *words, "--json", status=(0, 10, 11, 12)).stdout)


def hung(local, torchrun):
    """The ranks may still be on their way into the hang at first."""
    return wait_until(lambda: (answer := why(local, f"pid:{torchrun.pid}"))["verdict"] != "progressing" and answer)


def counts(answer):
    return {group["name"]: {each["ranks"]: each["count"] for each in group["counts"]} for group in answer["groups"]}


def check(answer, cause, suspects, *words):
    assert (answer["verdict"], answer["cause"], answer["suspects"]) == ("hung", cause, suspects), answer
    assert all(each in answer["summary"] for each in words), answer


ONE_BEHIND = {"0,2": 138, "1": 137}
BOTH = [
    ("skipped", "stuck-rank", "1", [BEHIND, f"torch_groups.py:{line_of(SCRIPT, 'gone on')}"], ONE_BEHIND),
    ("subgroup", "stuck-rank", "1", ["rank 1 has begun 0 collectives on group 1, and the other has begun 1", SAMPLE],
     {"0": 138, "1-2": 137}),
    ("crossed", "absent-from-collective", "1-2", ["on group 1", "on the default group"], ONE_BEHIND),
    ("pipeline", "stuck-rank", "1", [SAMPLE], {"0": 138, "1-2": 137}),
    ("head_on", "deadlock", "1-2", ["rank 1 waits in recv for rank 2"], {"0": 138, "1-2": 137}),
]


@pytest.mark.parametrize("release, scenario, cause, suspects, words, default", [
    *((release, *row) for release in ("debian", "newest") for row in BOTH),
    ("debian", "uneven", "mismatched-collectives", "1", ["barrier", "all_reduce"], {"0-2": 138}),
    ("debian", "shapes", "mismatched-collectives", "1", ["probably"], {"1": 139, "0,2": 138}),
    ("newest", "shapes", "mismatched-sizes", "1",
     ["collective 138", "rank 1 began all_reduce of Float[0,4]", "Float[6,4]"], {"1": 139, "0,2": 138}),
])
def test_hang(local, release, scenario, cause, suspects, words, default):
    with training(local, release, scenario) as torchrun:
        answer = hung(local, torchrun)
    check(answer, cause, suspects, *words)
    assert counts(answer)["default"] == default


@pytest.mark.parametrize("release", ["debian", "newest"])
def test_a_stuck_loader_live_and_from_files(local, release):
    folder = local.make_folder()
    with training(local, release, "loader") as torchrun:
        answers = [hung(local, torchrun)]
        with local.terminal("ranktop", f"pid:{torchrun.pid}", columns=160, rows=24) as terminal:
            terminal.wait_for("rank 1 has begun 137", "WAITS FOR")
        local.ranktop("record", f"pid:{torchrun.pid}", "-o", folder / "recording", "--for", 8)
        local.ranktop("save", f"pid:{torchrun.pid}", "-o", folder / "snapshot", "--window", 1, status=None)
    answers += [why(local, "--from", folder / name, "--window", 1) for name in ("recording", "snapshot")]
    for answer in answers:
        check(answer, "stuck-rank", "1", f"{BEHIND}; it is in {SAMPLE}")
        assert answer["basis"] == "observed"
        assert counts(answer) == {"default": ONE_BEHIND, "1": {"1-2": 0}}
        assert [(each["ranks"], each["for"]) for each in answer["waits"] if each["for"]] == [("0,2", "1")]


def test_uneven_batches_live_and_from_dumps(local):
    folder = local.make_folder()
    local.run("mkfifo", *(folder / f"ask-{rank}" for rank in range(3)))
    with training(local, "newest", "uneven", folder) as torchrun:
        live = hung(local, torchrun)
        local.run("tee", *(folder / f"ask-{rank}" for rank in range(3)))
        wait_until(lambda: torchrun.stdout.count("dumped") == 3)
    for answer in live, why(local, "--from", folder):
        check(answer, "mismatched-collectives", "1", "collective 138 on the default group differs",
              f"rank 1 began barrier (torch_groups.py:{line_of(SCRIPT, 'end of the epoch')})",
              f"ranks 0,2 began all_reduce of Float[4] (torch_groups.py:{line_of(SCRIPT, 'one batch more')})")


@pytest.mark.parametrize("release", ["debian", "newest"])
def test_training_that_goes_on(local, release):
    with training(local, release, "healthy") as torchrun:
        first, second = (why(local, f"pid:{torchrun.pid}") for _ in range(2))
    assert first["verdict"] == second["verdict"] == "progressing"
    assert 137 < max(counts(first)["default"].values()) < min(counts(second)["default"].values())
