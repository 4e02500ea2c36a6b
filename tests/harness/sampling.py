"""The two ways in which an agent takes a running thread."""

import pytest

from .places import installed_prefix
from .programs import compile_program

WAYS = ["perf", "stops"]


def wrapper_for(way):
    """The words before a command, so that the agents that it starts on its own host work in that way."""
    if way == "stops":
        return [compile_program("no_perf.c")]
    with open("/proc/sys/kernel/perf_event_paranoid") as level:
        if int(level.read()) > 2:
            pytest.skip("this machine refuses perf events")
    return []


def agent_without_perf(host):
    """The path of an agent that finds perf events refused, on any host."""
    agent = installed_prefix() / "libexec/ranktop/ranktop-agent"
    return host.write("agent-without-perf", f'#!/bin/sh\nexec {compile_program("no_perf.c")} {agent} "$@"\n', 0o755)
