"""The verdict on single processes that are easily misjudged."""

import json

import pytest

from harness import wait_until
from harness.sampling import WAYS, wrapper_for
from harness.stacks import build, started


def why(host, process, *wrapper):
    done = host.run(*wrapper, "ranktop", "why", f"pid:{process.pid}", "--window", "1.5", "--json", status=(0, 10, 11, 12))
    answer = json.loads(done.stdout)
    assert answer["errors"] == []
    return answer["verdict"], answer["cause"]


@pytest.mark.parametrize("scenario, answer", [
    ("usr1_handler", ("slow", "sleeping")), ("informed_usr1_handler", ("slow", "sleeping")),
    ("segv_handler", ("hung", "crashed")), ("informed_segv_handler", ("hung", "crashed")),
    ("wild_remainder", ("slow", "sleeping")), ("server", ("progressing", "moving"))])
def test_scenario(local, scenario, answer):
    with started(local, build("quiet.c"), scenario) as process:
        assert why(local, process) == answer


@pytest.mark.parametrize("way", WAYS)
def test_work_in_floating_point_registers_alone(local, way):
    with started(local, build("quiet.c", "-g", "-O2"), "floats") as process:
        assert why(local, process, *wrapper_for(way)) == ("progressing", "moving")


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["python3-jobs", "lib/python3-jobs", "my-packages"])
def test_a_users_folder_is_not_pythons_own(local, folder):
    script = local.write(f"{folder}/wait.py", "import time\nend = time.time() + 600\nprint('ready', flush=True)\n"
                                              "while time.time() < end:\n    time.sleep(0.1)\n")
    with started(local, "/usr/bin/python3", script) as process:
        assert why(local, process) == ("slow", "sleeping")


@pytest.mark.slow
@pytest.mark.parametrize("observer", ["ranktop why pid:$0 --window 0.3", "eu-stack -p $0; sleep 0.3"])
def test_another_observer_does_not_hide_a_deadlock(local, observer):
    with started(local, build("quiet.c"), "deadlock") as process, \
            local.spawn("sh", "-c", f"while :; do {observer}; done", process.pid) as other:
        wait_until(lambda: "lock_twice" in other.stdout or "pid:" in other.stdout, lambda: other.stderr)
        local.ranktop("kill", f"pid:{process.pid}", "--hung", "--yes", "--hung-for", "3", "--window", "1.5")
        assert process.wait() == 128 + 15
