"""What is installed beside the program: man pages, completion, and the tarball's libraries."""

import re

import pytest

from harness import BUILD, SANITIZED, wait_until
from harness.places import check_call

pytestmark = pytest.mark.slow

SHELLS = {
    "bash": (["bash", "--norc"], ". {prefix}/share/bash-completion/completions/ranktop"),
    "zsh": (["zsh", "-f"], "fpath=({prefix}/share/zsh/site-functions $fpath); autoload compinit; compinit -uD"),
}


def test_man_pages_have_every_command_and_flag_of_the_help(local):
    commands = [line.split("\t")[0] for line in local.ranktop("complete", "").stdout.splitlines()]
    commands = [name for name in commands if name.isalpha()]
    assert {"ps", "why", "demo"} <= set(commands)
    general = local.run("man", "--warnings", "ranktop", env={"MANWIDTH": 500})
    assert general.stderr == ""
    for name in commands:
        page = local.run("man", "--warnings", f"ranktop-{name}", env={"MANWIDTH": 500})
        assert page.stderr == "" and f"ranktop-{name}(1)" in general.stdout
        flags = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", local.ranktop(name, "--help").stdout, re.MULTILINE)
        missing = [flag for flag in flags if flag not in page.stdout + general.stdout]
        assert not missing or f"'ranktop {name} --help' lists the flags" in page.stdout
    assert "hung-for" in local.run("man", "ranktop.conf").stdout


@pytest.fixture(scope="module")
def job_id(local):
    with local.spawn("ranktop", "demo", "--no-mpi", "--window", "10m"):
        yield wait_until(lambda: re.findall(r"pid:\d+", local.ranktop("ps", "--rmgr", "demo").stdout), "the job")[0]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes(local, prefix, job_id, shell):
    command, set_up = SHELLS[shell]
    local.write("site.conf", "")
    with local.terminal(*command) as terminal:
        terminal.type(set_up.format(prefix=prefix) + "; echo ready $((6 * 7))\n")
        terminal.wait_for("ready 42")
        for typed, rest in [("sta", "ck"), ("stack --thr", "eads"), ("ps --transport lib", "ssh2"),
                            ("ps --transport=sr", "un"), ("kill -s usr1 " + job_id[:-1], job_id[-1]),
                            ("demo mis", "match"), ("ps --config site.", "conf")]:
            terminal.keys("C-u")
            terminal.type(f"ranktop {typed}\t")
            terminal.wait_for(f"$ ranktop {typed}{rest}\n")


@pytest.mark.skipif(SANITIZED, reason="a sanitizer build is not shipped")
def test_the_tarball_brings_its_libraries(local):
    folder = local.make_folder()
    check_call("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "TGZ", "-B", folder / "made")
    local.run("tar", "xf", *folder.glob("made/*.tar.gz"), "--strip-components=1", cwd=folder)
    libraries = dict(re.findall(r"(\S+) => (\S+)", local.run("ldd", folder / "bin/ranktop").stdout))
    assert "libssh2.so.1" in libraries
    assert {name for name, path in libraries.items() if not path.startswith(str(folder))} == {"libc.so.6", "libm.so.6"}
    assert (folder / "share/ranktop/terminfo/x/xterm-256color").is_file()
    assert "heat.c:" in local.run(folder / "bin/ranktop", "demo", "--no-mpi", "--window", "1", status=10).stdout
