"""Tests wait for a state, never for a delay."""

import time

PATIENCE = 60  # seconds; only a failing test waits this long


def wait_until(condition, what=None, timeout=PATIENCE, interval=0.05):
    """Returns the first true value of condition(). `what` is text, or a function giving it, for the failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout} s for {what() if callable(what) else what or condition}")
        time.sleep(interval)
    return value
