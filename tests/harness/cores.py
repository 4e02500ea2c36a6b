"""Real core files, written by the kernel as the machine is set up."""

import resource
from pathlib import Path

import pytest

DUMPING = ("prlimit", "--core=unlimited")


def require_cores():
    pattern = Path("/proc/sys/kernel/core_pattern").read_text()
    if "/" in pattern or not pattern.startswith("core") or resource.getrlimit(resource.RLIMIT_CORE)[1] != -1:
        pytest.skip("this machine does not write cores into the working folder")


def core_in(folder):
    (core,) = folder.glob("core*")
    return core
