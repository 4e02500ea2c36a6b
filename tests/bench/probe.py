"""Runs ranktop on a bare pseudo-terminal, to time its paints and read its CPU time and memory."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

QUIET = 0.004  # a paint is over when nothing more comes for this long


class Probe:
    def __init__(self, host, *arguments, env=None, columns=200, rows=50):
        self.master, self.slave = pty.openpty()
        fcntl.ioctl(self.slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        self.seen = b""
        # The shell waits for a line, so that the time to enter the host is not counted as ranktop's.
        script = 'printf "%s " $$; read -r _; exec ranktop "$@"'
        self.process = subprocess.Popen(
            host.argv("sh", "-c", script, "sh", *arguments, env={"TERM": "xterm-256color", **(env or {})}),
            stdin=self.slave, stdout=self.slave, stderr=self.slave, start_new_session=True)
        os.read(self.master, 100)
        self.pid = self.process.pid
        while "read -r _" in (words := self._read("cmdline")) and not words.startswith("sh\0-c\0printf"):
            self.pid = int(self._read(f"task/{self.pid}/children").split()[0])
        self.started = time.monotonic()
        os.write(self.master, b"\n")

    def _read(self, name):
        return Path(f"/proc/{self.pid}/{name}").read_text()

    @property
    def cpu_seconds(self):
        """Of ranktop itself, with all its threads."""
        return time.clock_gettime(~self.pid << 3 | 2)  # as clock_getcpuclockid numbers it

    @property
    def children_cpu_seconds(self):
        """Of its agent on this machine, and of the commands that it has run."""
        reaped = sum(map(int, self._read("stat").rpartition(") ")[2].split()[13:15])) / os.sysconf("SC_CLK_TCK")
        return reaped + sum(time.clock_gettime(~int(pid) << 3 | 2)
                            for pid in self._read(f"task/{self.pid}/children").split())

    def megabytes(self, kind="VmRSS"):
        return int(re.search(kind + r":\s*(\d+)", self._read("status"))[1]) / 1024

    def _take(self, patience):
        if not select.select([self.master], [], [], max(patience, 0))[0]:
            return False
        self.seen = self.seen[-200000:] + os.read(self.master, 1 << 16)
        return True

    def idle(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self._take(deadline - time.monotonic())

    def wait_for(self, text, patience=120):
        """Seconds from the start until `text` has been painted."""
        while text.encode() not in self.seen:
            assert self._take(patience) and time.monotonic() < self.started + 2 * patience, self.seen[-3000:]
        return time.monotonic() - self.started

    def press(self, key):
        """Seconds from the key until the end of the first paint after ranktop has read it."""
        while self._take(0):
            continue
        start = time.monotonic()
        os.write(self.master, key.encode())
        while not self._take(10) or struct.unpack("i", fcntl.ioctl(self.slave, termios.FIONREAD, b"\0" * 4))[0]:
            assert time.monotonic() - start < 10, f"no paint after {key!r}"
        end = time.monotonic()
        while self._take(QUIET):
            end = time.monotonic()
        return end - start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.master)
        os.close(self.slave)
        self.process.wait(30)
