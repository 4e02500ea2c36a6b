"""Lone processes that wait for something outside them, and that following a loop for one turn does no harm."""

import gzip
import json
import signal
import socket

import pytest

from harness import compile_program, wait_until

PYTHON = "/usr/bin/python3"
QUICK = ["--window", "1", "--interval", "0.25"]


def start(local, folder, program):
    process = local.spawn(PYTHON, "-c", f"import os, signal, subprocess, sys, time\nprint(flush=True)\n{program}", cwd=folder)
    wait_until(lambda: process.stdout)
    return process


def why(local, process, status):
    return local.ranktop_json("why", f"pid:{process.pid}", *QUICK, status=status)


def tracer_of(process):
    with open(f"/proc/{process.pid}/status") as status:
        return int(next(line for line in status if line.startswith("TracerPid:")).split()[1])


@pytest.mark.parametrize("condition, status, words", [
    ("not os.path.exists('mesh')", 11, "the file {}/mesh to appear"),
    ("not os.path.getsize('status')", 11, "a change in {}/status"),
    ("not os.path.exists('/library/mesh')", 11, "the file /library/mesh to appear"),
    ("not os.path.exists('/usr/workspace/mesh')", 11, "the file /usr/workspace/mesh to appear"),
    ("not os.path.exists('/lib/mesh')", 10, "is stuck"),
    ("os.path.exists('run.lock')", 10, "the lock file {}/run.lock to go"),
    ("True", 10, "is stuck")])
def test_what_a_loop_looks_for_is_named(local, condition, status, words):
    folder = local.make_folder()
    local.run("touch", "status", "run.lock", cwd=folder)
    with start(local, folder, f"while {condition}: time.sleep(0.05)") as process:
        assert words.format(folder) in why(local, process, status)["summary"]


def test_a_python_loop_stays_at_one_site_while_its_bytecode_is_rewritten(local):
    folder = local.make_folder()
    with start(local, folder, "while True: time.sleep(0.2)") as process:
        local.ranktop("record", f"pid:{process.pid}", "-o", "loop.gz", "--for", "2.5s", cwd=folder)
    lines = map(json.loads, gzip.open(folder / "loop.gz"))
    threads = [line["observation"]["threads"][0] for line in lines if line["type"] == "look"]
    assert len({thread["site"] for thread in threads if thread.get("wait") == "sleep"}) == 1


def test_a_loop_that_sleeps_for_a_millisecond(local):
    with local.spawn(compile_program("poll_file.c", flags=("-g", "-O2")), cwd=local.make_folder()) as process:
        wait_until(lambda: process.stdout)
        assert "/address to appear" in local.ranktop_json("why", f"pid:{process.pid}", status=11)["summary"]


def test_a_loop_that_cannot_be_followed_may_wait_for_the_outside(local):
    """An interrupt would end this kind of sleep."""
    with start(local, local.make_folder(), "while not os.path.exists('mesh'): signal.sigtimedwait([signal.SIGUSR1], 0.05)") as process:
        answer = why(local, process, 11)
    assert answer["cause"] == "waiting-outside" and "could not be followed" in answer["summary"]


@pytest.mark.slow
def test_a_loop_of_long_sleeps_is_not_hung_before_hung_for(local):
    with start(local, local.make_folder(), "while not os.path.exists('mesh'): time.sleep(31)") as process, \
            local.spawn("ranktop", "watch", f"pid:{process.pid}", "--hung-for", "600", *QUICK) as watch:
        wait_until(lambda: "could not be followed" in watch.stdout or "hung" in watch.stdout, lambda: watch.stdout, 60)
        assert "hung" not in watch.stdout


def test_ssh_to_a_host_that_says_nothing(local):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        with start(local, local.make_folder(), f"subprocess.run(['ssh', '-F', 'none', '-p', '{port}', '127.0.0.1'])") as process:
            with server.accept()[0]:
                answer = why(local, process, 11)
    assert answer["cause"] == "waiting-outside" and "(ssh)" in answer["summary"] and f"127.0.0.1:{port}" in answer["summary"]


def test_kill_waits_until_the_wait_is_a_hang(local):
    folder = local.make_folder()
    with start(local, folder, "while not os.path.exists('mesh'): time.sleep(0.05)") as process:
        done = local.ranktop("kill", f"pid:{process.pid}", "--hung", "--yes", "--hung-for", "3", *QUICK, cwd=folder)
        assert "waits for something outside" in done.stderr and process.wait() == 128 + signal.SIGTERM


def test_kill_spares_a_job_whose_wait_ends(local):
    folder = local.make_folder()
    with start(local, folder, "while not os.path.exists('mesh'): time.sleep(0.05)\nn = 0\nwhile True: n += 1") as process, \
            local.spawn("ranktop", "kill", f"pid:{process.pid}", "--hung", "--yes", "--hung-for", "600", *QUICK) as kill:
        wait_until(lambda: "waits for something outside" in kill.stderr)
        local.run("touch", folder / "mesh")
        assert kill.wait() == 1 and process.running


AFTERWARDS = """
signal.signal(signal.SIGUSR1, lambda *_: print("signal", flush=True))
while not os.path.exists('mesh'): time.sleep(1.5)
with open('/dev/zero', 'rb', buffering=0) as zeros:
    print({len(zeros.read(1 << 22)) for _ in range(300)})
"""


@pytest.mark.parametrize("event", ["the wait ends", "a signal comes", "the agent is killed"])
def test_a_turn_that_is_being_followed_goes_as_usual(local, event):
    folder = local.make_folder()
    with start(local, folder, AFTERWARDS) as process, local.spawn("ranktop", "watch", f"pid:{process.pid}", *QUICK):
        tracer = wait_until(lambda: tracer_of(process), "the loop to be followed")
        if event == "a signal comes":
            process.signal(signal.SIGUSR1)
            wait_until(lambda: "signal" in process.stdout)
        if event == "the agent is killed":
            local.run("kill", "-s", "KILL", tracer)
        local.run("touch", folder / "mesh")
        assert process.wait() == 0 and process.stdout.endswith(f"{{{1 << 22}}}\n")
