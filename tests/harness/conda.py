"""Other versions of programs, from conda-forge."""

import shutil

import pytest

from .places import LEFT_FOR_TEST_ALL, QUICK, cache, check_call, digest, locked


def conda_environment(*packages):
    """The prefix of a cached environment with these packages. Skips the test where it cannot be made."""
    if QUICK:
        pytest.skip(f"{' '.join(packages)}: {LEFT_FOR_TEST_ALL}")
    prefix = cache("conda") / digest(sorted(packages))
    with locked(prefix.name):
        if not (prefix / "complete").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"micromamba is absent, so {' '.join(packages)} is left out")
            shutil.rmtree(prefix, ignore_errors=True)
            check_call("micromamba", "create", "--yes", "--quiet", "--root-prefix", cache("conda", "root"),
                       "--prefix", prefix, "--override-channels", "--channel", "conda-forge", *packages)
            (prefix / "complete").touch()
    return prefix
