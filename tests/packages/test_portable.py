"""The portable tarball on glibc 2.28, with the system calls that Linux 4.18 lacks refused."""

import json
import os
import re
import shutil
import sys

import pytest

from harness import SOURCE, Cluster, compile_program
from harness.places import check_call
from old_system import HERE, OldSystem, empty_folder, glibc, unpack_tarball

VERDICT = re.compile(r"rank 5 .*await_halo")
GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|pthread|resolv)\.so\.\d")

ON_THE_CLUSTER = [
    "cluster/test_dashboard.py::test_keys_lead_to_the_stuck_rank_stop_and_continue_it_and_end_the_job",
    "cluster/test_ways_in.py::test_each_way",
    "cluster/test_ways_in.py::test_agent_travels",
    "cluster/test_launch.py::test_ranks_run_where_the_edited_map_says",
    "screen/test_outside_waits.py::test_a_loop_that_sleeps_for_a_millisecond",
]


def programs(prefix):
    return [path for path in prefix.rglob("*") if path.is_file() and path.read_bytes().startswith(b"\x7fELF")]


@pytest.mark.parametrize("processor", sorted({HERE, "aarch64"}))
def test_no_file_asks_for_more_than_glibc_2_28(processor):
    prefix = unpack_tarball(processor, empty_folder("files") / "ranktop")
    files = programs(prefix)
    assert {"ranktop", "ranktop-agent", "libranktop-allow.so", "heat"} <= {path.name for path in files}
    for path in files:
        headers = check_call("readelf", "--wide", "--file-header", "--segments", "--dynamic", "--version-info", path)
        assert {"x86_64": "X86-64", "aarch64": "AArch64"}[processor] in headers, path
        assert all(int(minor) <= 28 for minor in re.findall(r"GLIBC_2\.(\d+)", headers)), path
        for library in re.findall(r"Shared library: \[(.*)]", headers):
            assert GLIBC.fullmatch(library) or (prefix / "lib/ranktop" / library).exists(), path
        if processor == "aarch64":  # RHEL 8 and Grace have pages of 64 KB
            assert set(re.findall(r"^ +LOAD .* (\w+)$", headers, re.MULTILINE)) == {"0x10000"}, path


@pytest.fixture(scope="module")
def old():
    return OldSystem(HERE)


def test_a_program_for_this_machine_does_not_start_there(old):
    shutil.copy(compile_program("poll_file.c"), old.folder / "bin")
    assert "GLIBC_2.3" in old.run("poll_file", status=1).stderr


@pytest.mark.parametrize("scenario, suspects", [("halo", "5"), ("spin", "4"), ("lock", "0,3"), ("stopped", "1")])
def test_demo(old, scenario, suspects):
    assert json.loads(old.run(f"ranktop demo {scenario} --json", status=10).stdout)["suspects"] == suspects


@pytest.mark.parametrize("locale, is_ascii", [("C.UTF-8", False), ("de_DE.UTF-8", True)])
def test_dashboard_with_no_terminfo_and_a_locale_that_may_be_missing(old, locale, is_ascii):
    with old.terminal(f"LANG={locale} ranktop demo", columns=140, rows=24) as terminal:
        assert terminal.wait_for("HUNG", VERDICT, "heat.c:", "HISTORY").isascii() == is_ascii
        terminal.keys("q")
        assert terminal.wait_exit() == 0


def test_it_knows_a_user_through_the_sites_module(old):
    listing = old.run("sleep 100 & ranktop ps pid:$! --user carol").stdout
    assert re.search(r"^pid:\d+ +\| \w+ +\| carol ", listing, re.MULTILINE), listing


@pytest.mark.parametrize("host, is_known", [("n01.site", True), ("n02.site", False)])
def test_it_knows_a_host_through_the_sites_module(old, host, is_known):
    done = old.run(f"ranktop ps --hosts {host} --transport libssh2", status=None)
    assert ("Connection refused" if is_known else "cannot look up") in done.stderr


def test_the_libraries_for_jobs_load(old):
    old.compile("poll_file.c", "bin/poll_file")
    done = old.run("cd /tmp; touch address; export LD_DEBUG=files; ranktop allow poll_file && "
                   "RANK=3 /opt/ranktop/libexec/ranktop/ranktop-rank RANK 0 @/bin/poll_file")
    assert {"allow", "events"} == set(re.findall(r"calling init: .*libranktop-(\w+)\.so", done.stderr))
    assert re.search(r"rank 3 .* terminated with exit code 0", done.stderr)


@pytest.fixture(scope="module")
def loaded_by_old_glibc():
    """The tarball, with its programs told to use that glibc and its NSS modules. Slurm and sshd need this machine's."""
    folder = empty_folder("cluster")
    libraries = shutil.copytree(glibc(HERE) / "lib64", folder / "glibc", symlinks=True)
    prefix = unpack_tarball(HERE, folder / "ranktop")
    for program in [prefix / "bin/ranktop", prefix / "libexec/ranktop/ranktop-rank"]:
        check_call("patchelf", "--set-interpreter", libraries / "ld-2.28.so", program)
        check_call("patchelf", "--force-rpath", "--set-rpath", f"{prefix}/lib/ranktop:{libraries}", program)
    return prefix


@pytest.fixture
def old_cluster():
    """Not yet started: whoever starts it hands the refusals down to its daemons, agents and jobs."""
    cluster = Cluster(os.environ.get("LAB_NAME", "ranktop-lab") + "-old")
    cluster.control("down")
    yield cluster
    cluster.control("down")


def test_on_the_cluster(loaded_by_old_glibc, old_cluster):
    ranktop = loaded_by_old_glibc / "bin/ranktop"
    check_call(compile_program("linux_4_18.c"), sys.executable, "-m", "pytest", "-q", *ON_THE_CLUSTER, cwd=SOURCE / "tests",
               env={**os.environ, "LAB_NAME": old_cluster.name, "RANKTOP_PREFIX": str(loaded_by_old_glibc)})
    assert "Seccomp:\t2" in old_cluster.alice.run("srun", "cat", "/proc/self/status").stdout
    done = old_cluster.alice.run(ranktop, "ps", "--hosts", "n01", "--transport", "libssh2", status=None,
                                 env={"LD_DEBUG": "files"})
    assert {"libc.so.6", "libnss_files.so.2"} <= set(re.findall(r"calling init: .*/glibc/(.*)", done.stderr))
