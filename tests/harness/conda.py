"""Other versions of programs, from conda-forge."""

import json
import shutil

import pytest

from .places import LEFT_FOR_TEST_ALL, QUICK, cache, check_call, digest, locked


def _micromamba(*words):
    return check_call("micromamba", *words, "--root-prefix", cache("conda", "root"), "--override-channels",
                      "--channel", "conda-forge")


def _address_of(package):
    return json.loads(_micromamba("search", "--json", package))["result"]["pkgs"][0]["url"]


def conda_environment(*packages, alone=False):
    """The prefix of a cached environment with these packages; if `alone`, without those that they depend on.
    Skips the test where it cannot be made."""
    if QUICK:
        pytest.skip(f"{' '.join(packages)}: {LEFT_FOR_TEST_ALL}")
    prefix = cache("conda") / digest(sorted(packages))
    with locked(prefix.name):
        if not (prefix / "complete").exists():
            if not shutil.which("micromamba"):
                pytest.skip(f"micromamba is absent, so {' '.join(packages)} is left out")
            shutil.rmtree(prefix, ignore_errors=True)
            _micromamba("create", "--yes", "--quiet", "--prefix", prefix, *(map(_address_of, packages) if alone else packages))
            (prefix / "complete").touch()
    return prefix
