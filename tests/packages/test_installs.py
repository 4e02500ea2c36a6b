"""Each way to install works in a clean, minimal Debian. Slow, so `./run test-packages` runs it and CI does not."""

import platform
import re
import shutil

import pytest

from harness import BUILD, SOURCE, Host
from harness.places import cache, check_call

SLOW = 3600
TARBALL = f"*-{platform.machine()}.tar.gz"
VERDICT = re.compile(r"rank 5 .*await_halo.*heat\.c:\d+")

# With pivot_root, unlike chroot, the test cluster can be made inside.
ENTER = """cd "$0" && mount --bind . . && cd "$0" && mount -t proc proc proc && mount --rbind /sys sys &&
mount --rbind /dev dev && pivot_root . mnt && umount --lazy /mnt && cd / && "$@" """


class Debian:
    """A root in which each command has its own mounts and processes, so that none outlives it."""

    def __init__(self, folder):
        self.folder = folder
        self._machine = Host("machine", "root", 0, folder.parent, enter=[])

    def argv(self, user, script):
        return ["unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", ENTER, self.folder,
                "su", "--login", user, "--session-command", script]

    def run(self, user, script, status=0):
        return self._machine.run(*self.argv(user, script), status=status, timeout=SLOW)

    def terminal(self, user, script):
        return self._machine.terminal(*self.argv(user, script))

    def receive(self, pattern):
        (package,) = (BUILD / "packages").glob(pattern)
        shutil.copy(package, self.folder / "srv")
        return f"/srv/{package.name}"

    def clone(self):
        check_call("git", "clone", "--bare", "--no-local", SOURCE, self.folder / "srv/ranktop.git")
        self.install("git")
        self.run("root", "git config --system safe.directory /srv/ranktop.git")

    def install(self, packages):
        self.run("root", f"apt-get update && apt-get install --yes --no-install-recommends {packages}")


@pytest.fixture(scope="session")
def pristine():
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    folder = cache("debian") / release
    if not (folder / "home/carol").exists():
        shutil.rmtree(folder, ignore_errors=True)
        check_call("debootstrap", "--variant=minbase", release, folder)
        shutil.copy("/etc/hosts", folder / "etc")
        Debian(folder).run("root", "useradd --create-home --shell /bin/bash carol")
    return folder


@pytest.fixture
def debian(pristine):
    folder = cache("debian") / "trial"
    check_call("rm", "-rf", "--one-file-system", folder)
    check_call("cp", "-a", pristine, folder)
    yield Debian(folder)
    check_call("rm", "-rf", "--one-file-system", folder)


def check_demo(debian, ranktop):
    assert VERDICT.search(debian.run("carol", f"{ranktop} demo", status=10).stdout)
    with debian.terminal("carol", f"{ranktop} demo") as terminal:
        terminal.wait_for("HUNG", VERDICT)
        terminal.keys("q")
        assert terminal.wait_exit() == 0


def test_deb(debian):
    debian.install(debian.receive("*.deb"))
    check_demo(debian, "ranktop")
    debian.run("root", "dpkg --purge ranktop")
    assert debian.run("root", "find /usr /etc -iname '*ranktop*'").stdout == ""


def test_tarball(debian):
    debian.run("root", "dpkg --purge --force-all ncurses-base")
    assert debian.run("root", "find /usr /etc -name 'xterm*' -o -name 'libglib*' -o -name 'libssh2*'").stdout == ""
    debian.run("carol", f"tar xf {debian.receive(TARBALL)} && mv ranktop-* 'my tools'")
    check_demo(debian, "'my tools/bin/ranktop'")


@pytest.mark.parametrize("package", ["environment-modules", "lmod"])
def test_module_file(debian, package):
    debian.install(package)
    debian.run("carol", f"tar xf {debian.receive(TARBALL)} && mv ranktop-* tools")
    found = debian.run("carol", "module use ~/tools/share/modulefiles && module load ranktop && type -p ranktop")
    assert found.stdout == "/home/carol/tools/bin/ranktop\n"


def test_build_from_a_clone(debian):
    debian.clone()
    (packages,) = re.findall(r"apt-get install ([^`]+?)\n(?= *cmake)", (SOURCE / "docs/install.md").read_text())
    debian.install(packages.replace("\\\n", ""))
    debian.run("carol", "git clone file:///srv/ranktop.git && cd ranktop && "
               "cmake -S . -B build -DBUILD_TESTING=OFF && cmake --build build --parallel 2 && "
               "cmake --install build --prefix ~/.local && rm -rf ~/ranktop")
    check_demo(debian, "~/.local/bin/ranktop")


def test_run_demo(debian):
    debian.clone()
    debian.run("root", "git clone file:///srv/ranktop.git")
    with debian.terminal("root", "cd ranktop && ./run demo") as terminal:
        terminal.wait_for("run: installing")
        terminal.wait_for("HUNG", VERDICT, timeout=SLOW)
        terminal.keys("q")
        assert terminal.wait_exit() == 0


def test_run_test(debian):
    debian.clone()
    services = "find /etc/systemd/system/*.wants /etc/rc?.d/S* ! -type d 2>/dev/null; true"
    enabled_before = debian.run("root", services).stdout
    done = debian.run("root", "git clone file:///srv/ranktop.git && cd ranktop && ./run test && ps -eo comm=")
    assert re.search(r"^[1-9]\d* passed, 0 failed$", done.stdout, re.MULTILINE)
    assert not re.search(r"^(sshd|munged|slurmd|slurmctld)$", done.stdout, re.MULTILINE)
    assert debian.run("root", services).stdout == enabled_before
