"""A real file system on one host, which a test can stall."""

from .programs import readable_copy
from .waiting import wait_until


class Mount:
    """Every name in FOLDER is `file`. Leaving its `with` block fails whatever still waits for it."""

    FOLDER = "/tmp/served"

    def __init__(self, cluster, node, file="/bin/true"):
        self._root = cluster.root(node)
        self._root.run("mkdir", "-p", self.FOLDER)
        self.server = self._root.spawn("/usr/bin/python3", readable_copy("python/served_file.py"), self.FOLDER, file)
        self._await("mounted")

    def stall(self, only_reads=False):
        self._tell("HUP" if only_reads else "USR1")

    def resume(self):
        self._tell("USR2")

    def _tell(self, signal):
        self.server.signal(signal)
        self._await(signal)

    def _await(self, word):
        wait_until(lambda: word in self.server.stdout, lambda: self.server.stderr)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.close()
        self._root.run("sh", "-c", f"umount -lc {self.FOLDER}; rmdir {self.FOLDER}")
