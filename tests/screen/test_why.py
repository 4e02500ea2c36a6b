"""`ranktop why` on one local process."""

import pytest

from harness import compile_program, wait_until


@pytest.mark.parametrize("call", ["sleep", "select", "ppoll"])
def test_the_rest_of_a_sleep_is_no_progress(local, call):
    """The kernel writes it into the rank's stack at each look."""
    with local.spawn(compile_program("long_wait.c"), call, 3600) as process:
        wait_until(lambda: process.stdout and local.state_of(process.pid) == "S")
        answer = local.ranktop_json("why", f"pid:{process.pid}", "--window", "2", status=(0, 11))
    assert (answer["verdict"], answer["cause"]) == ("slow", "sleeping")
