"""A root with only RHEL 8's glibc 2.28, BusyBox and the portable tarball. An NSS module gives a user and a host."""

import platform
import shutil

import pytest

from harness import BUILD, SOURCE, Host
from harness.places import cache, check_call, locked
from harness.programs import PROGRAMS

HERE = platform.machine()
PREFIX = "/opt/ranktop"
ENTER = """mount -t proc proc "$0/proc" && mount --rbind /dev "$0/dev" && mount -t tmpfs tmp "$0/tmp" &&
ip link set lo up && exec /usr/sbin/chroot --userspec=42003:42003 "$0" "$@" """
INIT = f"""#!/bin/sh
mount -t proc proc /proc; mount -t devtmpfs dev /dev; mount -t tmpfs tmp /tmp; ip link set lo up; hostname arm
echo 'carol:*:42003:42003::/tmp:/bin/sh' >>/etc/passwd
echo carol:x:42003: >/etc/group
as_carol() {{ linux_4_18 su carol -c "cd /tmp; PATH={PREFIX}/bin:/bin; $1" </dev/null; }}
. /script
poweroff -f
"""


def glibc(processor):
    """The root of the glibc that the tarball was linked against."""
    folder = SOURCE / f"build-{processor}/glibc/{processor}-conda-linux-gnu/sysroot"
    if not folder.exists():
        pytest.skip(f"there is no portable tarball for {processor}; it needs micromamba")
    return folder


def unpack_tarball(processor, prefix):
    glibc(processor)
    (tarball,) = (BUILD / "packages").glob(f"*-{processor}.tar.gz")
    prefix.mkdir(parents=True)
    check_call("tar", "xf", tarball, "--strip-components=1", "-C", prefix)
    return prefix


def empty_folder(name):
    check_call("rm", "-rf", "--one-file-system", cache("old", name))
    return cache("old", name)


def arm64_packages():
    """A folder with Debian's kernel and BusyBox for aarch64."""
    folder = cache("arm64")
    with locked(folder.name):
        if not (folder / "complete").exists():
            check_call(SOURCE / "scripts/unpack_debian.sh", "arm64", folder, "linux-image-arm64", "busybox-static")
            shutil.rmtree(folder / "lib/modules", ignore_errors=True)
            (folder / "complete").touch()
    return folder


class OldSystem:
    def __init__(self, processor):
        self.processor = processor
        self.folder = root = empty_folder(processor)
        self._machine = Host("machine", "root", 0, root.parent, enter=[])
        self.prefix = unpack_tarball(processor, root / PREFIX[1:])
        for name in ["bin", "dev", "etc", "proc", "tmp"]:
            (root / name).mkdir()
        shutil.copytree(glibc(processor) / "lib64", root / "lib64", symlinks=True)
        shutil.copytree(glibc(processor) / "usr/lib/locale/C.utf8", root / "usr/lib/locale/C.utf8")
        (root / "lib").symlink_to("lib64")
        shutil.copy(shutil.which("busybox") if processor == HERE else arm64_packages() / "bin/busybox", root / "bin")
        for name in set(check_call("busybox", "--list").split()) - {"busybox"}:
            (root / "bin" / name).symlink_to("busybox")
        (root / "etc/passwd").write_text("root:*:0:0::/:/bin/sh\n")
        (root / "etc/nsswitch.conf").write_text("passwd: files site\nhosts: files site\n")
        self.compile("site_names.c", "lib64/libnss_site.so.2", "-shared", "-fPIC")
        self.compile("linux_4_18.c", "bin/linux_4_18")

    def compile(self, source, output, *flags):
        root = glibc(self.processor)
        check_call(f"{self.processor}-linux-gnu-gcc", "-g", PROGRAMS / source, *flags, "-pthread", f"-Wl,--sysroot={root}",
                   f"-B{root}/usr/lib64", f"-L{root}/usr/lib64", "-Wl,--as-needed", "-ldl", "-o", self.folder / output)

    def _argv(self, script):
        return ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child", "sh", "-c", ENTER, self.folder,
                "/bin/sh", "-c", f'exec env -i TERM="$TERM" PATH={PREFIX}/bin:/bin linux_4_18 sh -c "$0"', script]

    def run(self, script, **options):
        """Runs as carol, in a root with its own mounts, network and processes."""
        return self._machine.run(*self._argv(script), **options)

    def terminal(self, script, **options):
        return self._machine.terminal(*self._argv(script), **options)

    def boot(self, script):
        """Runs as root on Debian's aarch64 kernel under QEMU, and returns what was printed. It has `as_carol SCRIPT`."""
        (self.folder / "script").write_text(script)
        (self.folder / "init").write_text(INIT)
        (self.folder / "init").chmod(0o755)
        check_call("sh", "-c", "find . | busybox cpio -o -H newc >../initrd", cwd=self.folder)
        (kernel,) = arm64_packages().glob("boot/vmlinuz-*")
        return check_call("qemu-system-aarch64", "-machine", "virt", "-cpu", "max,pauth-impdef=on,sve=off", "-accel", "tcg",
                          "-icount", "shift=2,sleep=off",  # its clock counts instructions, whatever the load here
                          "-m", "1024", "-nic", "none", "-nodefaults", "-display", "none", "-serial", "stdio",
                          "-no-reboot", "-kernel", kernel, "-initrd", self.folder.parent / "initrd", "-append",
                          "console=ttyAMA0 loglevel=1 panic=-1 mitigations=off cryptomgr.notests", timeout=1200)
