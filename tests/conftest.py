"""The fixtures of the screen and cluster tests."""

import contextlib
import os

import pytest

from harness import Cluster, LocalHost, installed_prefix
from harness.places import LEFT_FOR_TEST_ALL, QUICK

sanitizer_folders = []


@contextlib.contextmanager
def watching_sanitizers(place):
    sanitizer_folders.append(place.sanitizer_reports)
    yield place
    fail_on_sanitizer_reports()
    sanitizer_folders.remove(place.sanitizer_reports)


def fail_on_sanitizer_reports():
    texts = []
    for folder in sanitizer_folders:
        for report in folder.glob("*"):
            texts.append(report.read_text(errors="replace"))
            report.unlink()
    if findings := [text for text in texts if "ERROR: " in text or "runtime error: " in text]:
        pytest.fail("\n".join(findings), pytrace=False)


def pytest_collection_modifyitems(items):
    for item in items:
        if QUICK and item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.skip(reason=LEFT_FOR_TEST_ALL))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """In CI a cluster test may be left out only for want of something that the project cannot install."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true" and item.path.parent.name == "cluster":
        if not any(excuse in str(report.longrepr) for excuse in ("micromamba", "public samples", "refuses perf", LEFT_FOR_TEST_ALL)):
            report.outcome = "failed"
            report.longrepr = f"skipped in CI: {report.longrepr}"


@pytest.fixture(autouse=True)
def no_sanitizer_reports():
    yield
    fail_on_sanitizer_reports()


@pytest.fixture(scope="session")
def prefix():
    return installed_prefix()


@pytest.fixture(scope="session")
def local():
    with LocalHost() as host, watching_sanitizers(host):
        yield host


@pytest.fixture(scope="session")
def cluster():
    if os.geteuid() != 0:
        pytest.skip("the test cluster needs root")
    with Cluster() as running, watching_sanitizers(running):
        yield running


@pytest.fixture(scope="session")
def alice(cluster):
    return cluster.alice


@pytest.fixture(scope="session")
def bob(cluster):
    return cluster.bob
