"""A user on a host, and the processes that a test starts there."""

import contextlib
import json
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from .places import cache, installed_prefix
from .terminal import Terminal
from .waiting import PATIENCE, wait_until


class Host:
    """Runs commands as one user on one host, in the user's home, with the installed ranktop on PATH."""

    def __init__(self, name, user, uid, home, enter, environment=None):
        self.name, self.user, self.uid, self.home = name, user, uid, home
        self._enter = enter
        self._environment = environment or {}

    @property
    def path(self):
        return f"{installed_prefix()}/bin:/usr/local/bin:/usr/bin:/bin" + ":/usr/sbin" * (self.uid == 0)

    def argv(self, *command, env=None, cwd=None):
        """The words that run `command` there."""
        variables = {"PATH": self.path, **self._environment, **(env or {})}
        settings = [f"{name}={value}" for name, value in variables.items()]
        return [str(word) for word in (*self._enter, "env", "-C", cwd or self.home, *settings, *command)]

    def run(self, *command, status=0, input="", timeout=PATIENCE, env=None, cwd=None):
        """Returns a CompletedProcess. Fails unless the exit code is `status`: a number, several, or None for any."""
        limited = ("timeout", "--kill-after=2", timeout, *command)
        done = subprocess.run(self.argv(*limited, env=env, cwd=cwd), input=input, capture_output=True,
                              text=True, errors="surrogateescape", timeout=timeout + 10)
        allowed = [status] if isinstance(status, int) else status
        assert allowed is None or done.returncode in allowed, (
            f"{command} exited {done.returncode}, not {status}:\n{done.stdout}{done.stderr}")
        return done

    def ranktop(self, *arguments, **options):
        return self.run("ranktop", *arguments, **options)

    def ranktop_json(self, *arguments, **options):
        return json.loads(self.ranktop(*arguments, "--json", **options).stdout)

    def make_folder(self):
        """A new folder in the user's home, which all hosts share."""
        folder = Path(tempfile.mkdtemp(prefix="work-", dir=self.home))
        folder.chmod(0o755)
        self._own(folder)
        return folder

    def write(self, path, content, mode=0o644):
        """Writes a file for the user, and the folders above it. A relative path starts at the home."""
        path = self.home / path
        for folder in reversed(path.parents):
            if not folder.exists():
                folder.mkdir()
                self._own(folder)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        path.chmod(mode)
        self._own(path)
        return path

    def spawn(self, *command, **options):
        return Process(self, command, **options)

    def terminal(self, *command, **options):
        return Terminal(self, command, **options)

    def state_of(self, pid):
        """The letter that /proc gives for a process, or None once it has ended."""
        stat = self.run("cat", f"/proc/{pid}/stat", status=None).stdout
        letter = stat.rpartition(") ")[2][:1]
        return letter if letter not in ("", "Z") else None

    def pids_of(self, name):
        """This user's living processes with that name."""
        listing = self.run("ps", "-u", self.uid, "-o", "pid=,state=,comm=", status=None).stdout
        rows = (line.split(None, 2) for line in listing.splitlines())
        return [int(pid) for pid, state, comm in rows if comm == name[:15] and state != "Z"]

    def _own(self, path):
        if os.geteuid() == 0:
            os.chown(path, self.uid, self.uid)


class LocalHost(Host):
    """This machine, with an empty home. Root becomes nobody, so that no test has privileges."""

    def __init__(self):
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        home = Path(tempfile.mkdtemp(dir=cache("homes")))
        drop = ["setpriv", "--reuid", account.pw_uid, "--regid", account.pw_gid, "--clear-groups"]
        sanitizer = f"log_path={home}/.sanitizer/report:print_stacktrace=1"
        super().__init__(
            os.uname().nodename, account.pw_name, account.pw_uid, home,
            enter=[*(drop if os.geteuid() == 0 else []), "env", "-i", "--default-signal"],
            environment={"HOME": home, "USER": account.pw_name, "SHELL": "/bin/bash", "LANG": "C.UTF-8",
                         "RES_OPTIONS": "attempts:0",  # or Slurm's tools would ask DNS for their controller
                         "ASAN_OPTIONS": sanitizer, "UBSAN_OPTIONS": sanitizer})
        self.sanitizer_reports = home / ".sanitizer"
        self.sanitizer_reports.mkdir()
        self._own(home)
        self._own(self.sanitizer_reports)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        kill_working_in(self.home)
        shutil.rmtree(self.home, ignore_errors=True)


class Process:
    """A command in the background, in a session of its own. Leaving its `with` block kills its group."""

    # The outer shell keeps a stop from reaching nsenter, which would stop with it.
    WRAPPER = '''exec 3>&2 2>/dev/null; setsid sh -c 'echo $$ >"$0"; exec "$@" 2>&3 3>&-' "$0" "$@"; exit'''

    def __init__(self, host, command, env=None, cwd=None):
        self.host = host
        self._folder = host.make_folder()
        pid_file = self._folder / "pid"
        with open(self._folder / "stdout", "w") as stdout, open(self._folder / "stderr", "w") as stderr:
            self._child = subprocess.Popen(
                host.argv("sh", "-c", self.WRAPPER, pid_file, *command, env=env, cwd=cwd),
                stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        self.pid = int(wait_until(lambda: pid_file.exists() and pid_file.read_text(),
                                  lambda: f"{command} to start: {self.stderr}", interval=0.01))

    @property
    def stdout(self):
        return (self._folder / "stdout").read_text(errors="replace")

    @property
    def stderr(self):
        return (self._folder / "stderr").read_text(errors="replace")

    @property
    def running(self):
        return self._child.poll() is None

    def signal(self, name):
        self.host.run("kill", "-s", name, self.pid)

    def wait(self, timeout=PATIENCE):
        """The exit code, or 128 plus the signal."""
        return self._child.wait(timeout)

    def close(self):
        self.host.run("bash", "-c", f"kill -s KILL -- -{self.pid}", status=None)  # procps takes -46 for a signal
        self.wait()
        shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def kill_working_in(folder, but=()):
    """Kills the processes, on any host, that work in a folder which a test made, and their launchers' daemons."""

    def sweep():
        doomed = set()
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "cwd").readlink().is_relative_to(folder) and _name(process) not in ("slurmstepd", *but):
                    doomed.add(int(process.name))
                    doomed.update(_daemons_above(process))
        for pid in doomed:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not doomed

    wait_until(sweep, f"the processes in {folder} to end", interval=0.02)


def _name(process):
    return (process / "comm").read_text(errors="replace").strip()


def _daemons_above(process):
    while True:
        process = Path("/proc") / (process / "stat").read_bytes().rpartition(b") ")[2].split()[1].decode()
        if _name(process) not in ("orted", "prted", "hydra_pmi_proxy"):
            return
        yield int(process.name)
