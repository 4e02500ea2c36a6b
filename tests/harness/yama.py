"""Runs a script on Debian's own kernel, which has Yama, under QEMU. The guest sees this machine's files read-only."""

import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from .places import cache, check_call, locked

MODULES = "virtio_ring virtio virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci 9pnet 9pnet_virtio netfs fscache 9p"

INIT = f"""#!/busybox sh
for module in {MODULES}; do /busybox insmod /$module.ko; done
/busybox mkdir /host
/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,cache=loose,msize=512000 host /host
/busybox mount -t proc proc /host/proc
/busybox mount -t devtmpfs dev /host/dev
/busybox mount -t tmpfs tmp /host/tmp
/busybox cp /script /host/tmp/script
/busybox ip link set lo up
/busybox chroot /host /bin/sh /tmp/script
/busybox poweroff -f
"""


def _kernel():
    """A folder with vmlinuz and the modules, unpacked from the package without installing it."""
    folder = cache("kernel")
    with locked("kernel"), tempfile.TemporaryDirectory(dir=folder) as scratch:
        if not (folder / "vmlinuz").exists():
            download = "apt-get download $(apt-cache depends linux-image-amd64 | sed -n 's/.* Depends: //p') && ls *.deb"
            if subprocess.run(download, shell=True, cwd=scratch, capture_output=True).returncode:
                pytest.skip("Yama is left out: Debian's kernel cannot be downloaded")
            check_call("sh", "-c", 'dpkg-deb --fsys-tarfile *.deb | tar -x --wildcards "$@"', "sh", "*/vmlinuz-*",
                       *(f"*/{module}.ko" for module in MODULES.split()), cwd=scratch)
            for module in list(Path(scratch).rglob("*.ko")):
                module.rename(folder / module.name)
            next(Path(scratch).rglob("vmlinuz-*")).rename(folder / "vmlinuz")
    return folder


def run_under_yama(script):
    """Returns what the script printed. It runs as root, with a /tmp of its own."""
    if not (platform.machine() == "x86_64" and shutil.which("qemu-system-x86_64")
            and Path("/var/lib/dpkg/info/busybox-static.list").exists()):
        pytest.skip("Yama is left out: it needs qemu-system-x86 and busybox-static on x86-64")
    kernel = _kernel()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(shutil.copytree(kernel, Path(scratch, "root"), ignore=shutil.ignore_patterns("vmlinuz", "tmp*")))
        shutil.copy(shutil.which("busybox"), root)
        (root / "script").write_text(script)
        (root / "init").write_text(INIT)
        (root / "init").chmod(0o755)
        check_call("sh", "-c", "find . | busybox cpio -o -H newc >../initrd", cwd=root)
        return check_call("qemu-system-x86_64", "-accel", "tcg", "-m", "512", "-nic", "none", "-nodefaults",
                          "-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", kernel / "vmlinuz",
                          "-initrd", Path(scratch, "initrd"), "-append",
                          "console=ttyS0 loglevel=1 panic=-1 mitigations=off cryptomgr.notests", "-virtfs",
                          "local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap", timeout=400)
