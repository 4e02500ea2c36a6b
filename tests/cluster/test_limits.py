"""A login node's limits and faults give a message, never an abort or an endless wait."""

import pytest

from harness import SANITIZED, compile_program


@pytest.mark.skipif(SANITIZED, reason="the sanitizers need a thread of their own to exit")
def test_the_limit_on_processes(bob):
    with bob.spawn("sleep", "600") as process:
        in_use = len(bob.run("ps", "-L", "-u", bob.uid, "-o", "tid=").stdout.split())
        for room in range(12):
            done = bob.run("prlimit", f"--nproc={in_use + room}", "ranktop", "stack", f"pid:{process.pid}", "--rmgr",
                           "local", "--timeout", "2", status=(0, 1, 3))
            assert "GLib" not in done.stderr and (done.returncode == 0 or "ulimit -u" in done.stderr), done.stderr


def test_a_directory_server_that_does_not_answer(alice, bob):
    library = compile_program("stuck_directory.c", flags=("-shared", "-fPIC"))
    with bob.spawn("sleep", "600") as process:
        words = ["stack", f"pid:{process.pid}", "--rmgr", "local"]
        assert "belongs to bob" in alice.ranktop(*words, status=1).stderr
        assert f"belongs to {bob.uid}" in alice.ranktop(*words, status=1, env={"LD_PRELOAD": library}).stderr
