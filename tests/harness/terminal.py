"""A real terminal: a tmux server of its own, run by a host's user."""

import re
import shutil
import subprocess

from .places import check_call
from .waiting import PATIENCE, wait_until

CONFIG = """set -g status off
set -g remain-on-exit on
set -g remain-on-exit-format ''
set -g escape-time 0
set -g default-terminal tmux-256color
"""


class Terminal:
    """Runs a command, or with none a shell whose prompt is "$ ". Leaving its `with` block closes it."""

    def __init__(self, host, command, columns=120, rows=40, env=None, cwd=None):
        self.host = host
        self._folder = host.make_folder()
        self._socket = self._folder / "tmux"
        settings = [f"{name}={value}" for name, value in {"PS1": "$ ", **(env or {})}.items()]
        host.run("tmux", "-u", "-S", self._socket, "-f", host.write(self._folder / "tmux.conf", CONFIG),
                 "new-session", "-d", "-x", columns, "-y", rows,
                 "env", *settings, *(command or ("bash", "--norc")), cwd=cwd)
        self.pid = int(self.ask("pane_pid"))

    def tmux(self, *words):
        # tmux takes a closing semicolon for the end of a command.
        return check_call("tmux", "-u", "-S", self._socket, *(re.sub(r";$", r"\\;", str(word)) for word in words))

    def ask(self, variable):
        """One of tmux's facts about the terminal: "alternate_on", "cursor_flag", "mouse_any_flag"..."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def keys(self, *keys):
        """Presses keys, by tmux's names: "j", "Enter", "Escape", "C-z", "PageDown"."""
        self.tmux("send-keys", "--", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def paste(self, text):
        self.tmux("set-buffer", "--", text)
        self.tmux("paste-buffer", "-p")

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def screen(self, colour=False):
        return self.tmux("capture-pane", "-p", *(["-e"] if colour else []))

    def wait_until(self, condition, what="a screen", timeout=PATIENCE):
        """Returns the first screen for which condition(screen) holds."""
        return wait_until(lambda: screen if condition(screen := self.screen()) else None,
                          lambda: f"{what}; the screen is:\n{self.screen()}", timeout)

    def wait_for(self, *wanted, timeout=PATIENCE):
        """Returns the first screen that shows every text or compiled pattern."""
        return self.wait_until(lambda screen: all(_shows(screen, each) for each in wanted), wanted, timeout)

    def wait_gone(self, unwanted, timeout=PATIENCE):
        return self.wait_until(lambda screen: not _shows(screen, unwanted), f"{unwanted!r} to go", timeout)

    def wait_exit(self, timeout=PATIENCE):
        """The command's exit code, or 128 plus the signal."""

        def ended():
            self.tmux("run-shell", "-b", "true")  # tmux can miss a SIGCHLD, even this one; the next makes up for it
            return self.ask("pane_dead_status") or self.ask("pane_dead_signal")

        wait_until(ended, lambda: f"the command to end; the screen is:\n{self.screen()}", timeout)
        return int(self.ask("pane_dead_status") or 128 + int(self.ask("pane_dead_signal")))

    def close(self):
        """Hangs up, as when a window is closed, and waits for the command to end."""
        if not self._folder.exists():
            return
        subprocess.run(["tmux", "-S", self._socket, "kill-server"], capture_output=True)
        shutil.rmtree(self._folder, ignore_errors=True)
        try:
            wait_until(lambda: not self.host.state_of(self.pid), "the command to end with its terminal", 20)
        except AssertionError:
            self.host.run("kill", "-s", "KILL", self.pid, status=None)
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def _shows(screen, wanted):
    return wanted.search(screen) if isinstance(wanted, re.Pattern) else wanted in screen
