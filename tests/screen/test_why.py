"""`ranktop why` on one local process."""

import time

import pytest

from harness import compile_program, wait_until

DAY = 24 * 3600


@pytest.mark.parametrize("call", ["sleep", "select", "ppoll"])
def test_the_rest_of_a_sleep_is_no_reading_of_the_clock(local, call):
    """With a length close to the machine's uptime, it looks like one, and changes at each look."""
    seconds = min(max(int(time.monotonic() * 0.75), 60), 300 * DAY)
    with local.spawn(compile_program("long_wait.c"), call, seconds) as process:
        wait_until(lambda: process.stdout and local.state_of(process.pid) == "S")
        answer = local.ranktop_json("why", f"pid:{process.pid}", "--window", "2", status=(0, 11))
    assert (answer["verdict"], answer["cause"]) == ("slow", "sleeping")
