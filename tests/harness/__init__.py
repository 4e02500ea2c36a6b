"""What the screen tests, the cluster tests and the benchmarks share. docs/testing.md shows how to use it."""

from .cluster import Cluster
from .conda import conda_environment
from .hosts import Host, LocalHost, Process
from .jobs import LAUNCHERS, Job, Rank
from .places import BUILD, SANITIZED, SOURCE, installed_prefix
from .programs import compile_program, line_of, readable_copy
from .terminal import Terminal
from .waiting import wait_until

__all__ = [
    "BUILD", "Cluster", "Host", "Job", "LAUNCHERS", "LocalHost", "Process", "Rank", "SANITIZED", "SOURCE",
    "Terminal", "compile_program", "conda_environment", "installed_prefix", "line_of", "readable_copy",
    "wait_until",
]
