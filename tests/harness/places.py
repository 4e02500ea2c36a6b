"""The checkout, the build, and a cache outside both that the tests' unprivileged users can read."""

import contextlib
import fcntl
import functools
import hashlib
import os
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("RANKTOP_BUILD", SOURCE / "build")).resolve()
SANITIZED = (BUILD / "CMakeCache.txt").exists() and "RANKTOP_SANITIZE:BOOL=ON" in (
    BUILD / "CMakeCache.txt").read_text()

os.umask(0o022)
QUICK = bool(os.environ.get("RANKTOP_QUICK"))
LEFT_FOR_TEST_ALL = "slow; ./run test-all has it"


def cache(*parts):
    """A folder in the cache. It is not under /tmp, of which each host of the cluster has its own."""
    top = Path(f"/var/tmp/ranktop-tests-{os.geteuid()}")
    top.mkdir(exist_ok=True)
    assert top.lstat().st_uid == os.geteuid(), f"{top} belongs to someone else"
    folder = top.joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def digest(*things):
    return hashlib.sha256(repr(things).encode()).hexdigest()[:12]


@contextlib.contextmanager
def locked(name):
    with open(cache("locks") / name, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def check_call(*command, **options):
    done = subprocess.run([str(word) for word in command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True, errors="replace", **options)
    assert done.returncode == 0, f"{command} exited {done.returncode}:\n{done.stdout}"
    return done.stdout


@functools.cache
def installed_prefix():
    """Installs the build outside the checkout and returns the prefix."""
    if "RANKTOP_PREFIX" in os.environ:
        return Path(os.environ["RANKTOP_PREFIX"])
    prefix = cache("install", digest(BUILD))
    with locked(prefix.name):
        check_call("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix
