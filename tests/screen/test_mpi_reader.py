"""What the agent's reader tells of ranks that wait in every way, against what their scripts say."""

import pytest

from harness import wait_until
from harness.waits import Script, check, read_states, running_script

# Whether a message has arrived depends on the transport, and the size of a collective may be gone from its frames.
NEVER_SURE = {"other unexpected", "bytes"}


def assert_read(host, script, pids, excused=()):
    """No value is ever wrong, and the rest comes once the ranks have reached their calls."""
    lacking = dict.fromkeys(range(script.size))

    def read_the_rest():
        for rank, state in zip(list(lacking), read_states(host, [pids[rank] for rank in lacking])):
            wrong, missing = check(script, rank, state)
            assert not wrong, f"{script.truths[rank]}\n{state}"
            lacking[rank] = (script.truths[rank].operation, set(missing) - NEVER_SURE - set(excused), state["obstacle"])
            if not lacking[rank][1]:
                del lacking[rank]
        return not lacking

    wait_until(read_the_rest, lambda: f"these to be read: {lacking}")


@pytest.mark.parametrize("library", ["openmpi", "mpich"])
def test_commonest_calls(local, library):
    script = Script(["recv", "waitall", "allreduce", "outside"], seed=1)
    with running_script(local, script, library, "shm", "c") as (_, pids):
        assert_read(local, script, pids)
