"""No look that nobody asked for by name cuts a system call short, with perf events or without."""

import hashlib
import json
import re

import pytest

from harness import wait_until
from harness.agent import Agent, functions
from harness.protocol import LIFE
from harness.sampling import WAYS, wrapper_for
from harness.stacks import build, started, wait_ready

CALLS = ["/dev/urandom", "/dev/zero", "getrandom", "tcp-recv", "unix-recv", "pipe-write", "tcp-write", "tcp-send",
         "unix-send"]
LOOKS = 12


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("pace", ["tight", *(pytest.param(pace, marks=pytest.mark.slow) for pace in ("computes", "sleeps"))])
def test_no_call_returns_short(local, way, pace):
    for call in CALLS:
        folder = local.make_folder()
        with local.spawn(build("transfers.c"), call, pace, cwd=folder) as process:
            wait_ready(process)
            with Agent(local, [process.pid], by_name=False, depth=LIFE, wrapper=wrapper_for(way)) as agent:
                for _ in range(LOOKS):
                    agent.look()
            (folder / "stop").touch()
            assert process.wait() == 0, f"{call}: {process.stdout}"


COPIES = {
    "dd": ("dd if=/dev/urandom bs=64M count=8 status=none", "wc -c", f"{8 << 26}"),
    "python": ("python3 -uc 'for n in range(600): print(f\"{n:03}\" * 350000)'", "sha1sum",
               hashlib.sha1(b"".join(b"%03d" % n * 350000 + b"\n" for n in range(600))).hexdigest()),
}


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", COPIES)
def test_a_watched_copy_is_whole(local, way, name):
    command, reader, expected = COPIES[name]
    folder = local.make_folder()
    script = f"(echo $BASHPID >&2; until [ -e go ]; do sleep 0.02; done; exec {command}) | {reader}"
    with local.spawn("bash", "-c", script, cwd=folder) as copy:
        pid = int(wait_until(lambda: copy.stderr))
        with local.spawn(*wrapper_for(way), "ranktop", "watch", f"pid:{pid}", "--interval", "0.02") as watch:
            wait_until(lambda: "-> running" in watch.stdout, lambda: watch.stdout + watch.stderr)
            (folder / "go").touch()
            assert copy.wait() == 0 and watch.wait() == 0
        assert copy.stdout.split()[0] == expected


@pytest.mark.slow
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("call", ["/dev/urandom", "getrandom", "tcp-recv"])
def test_a_thread_that_is_spared_is_seen_to_progress(local, way, call):
    with started(local, build("transfers.c"), call, "tight") as process:
        local.run(*wrapper_for(way), "ranktop", "why", f"pid:{process.pid}", "--window", "1")
        assert process.running, process.stdout


def stops_of(host, pid):
    return int(re.search(r"\nvoluntary_ctxt_switches:\s*(\d+)", host.run("cat", f"/proc/{pid}/status").stdout)[1])


@pytest.mark.parametrize("way", WAYS)
def test_a_computing_thread_shows_its_stack(local, way):
    with started(local, build("quiet.c", "-g", "-O2"), "floats") as process, \
            Agent(local, [process.pid], by_name=False, wrapper=wrapper_for(way)) as agent:
        before = stops_of(local, process.pid)
        for _ in range(10):
            assert "count_in_floats" in functions(agent.look()[0].threads[0])
        assert stops_of(local, process.pid) - before == (0 if way == "perf" else 10)


@pytest.mark.parametrize("way, status, words", [("perf", "fine", "by perf events"), ("stops", "warning", "by brief stops")])
def test_doctor_names_the_way(local, way, status, words):
    checks = json.loads(local.run(*wrapper_for(way), "ranktop", "doctor", "--rmgr", "local", "--json").stdout)["checks"]
    (check,) = [check for check in checks if check["name"] == "sampling"]
    assert check["status"] == status and check["message"].startswith(words)
