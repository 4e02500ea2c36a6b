"""A test that fails takes its children with it, at once."""

import os
import subprocess

from harness import BUILD
from harness.waiting import PATIENCE


def test_a_test_that_aborts_leaves_nothing_behind():
    script = "ulimit -c 0; setsid sh -c 'sleep 600 & echo $!; wait' | (head -n 1 >&2; kill -ABRT $$; sleep 600)"
    done = subprocess.run([BUILD / "tests/runner", "sh", "-c", script], capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 128 + 6 and not os.path.exists(f"/proc/{int(done.stderr)}")
