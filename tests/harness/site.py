"""Gives the test cluster another site's rules, or a fault, until the `with` block ends."""

import contextlib
import re
import shutil

from .waiting import wait_until

SIDE_PORT = 2222


class Site(contextlib.ExitStack):
    def __init__(self, cluster):
        super().__init__()
        self.cluster, self.alice = cluster, cluster.alice
        self.dot_ssh = self.alice.home / ".ssh"
        self.host_key = " ".join((cluster.state / "etc/ssh/lab_host_key.pub").read_text().split()[:2])
        self.folder = self.alice.make_folder()
        self.callback(shutil.rmtree, self.folder)

    def write(self, name, text, mode=0o600):
        """Replaces one of alice's files. None removes it."""
        path = self.alice.home / name
        if path.exists():
            self.callback(self.alice.write, path, path.read_bytes(), path.stat().st_mode & 0o777)
        else:
            self.callback(path.unlink, missing_ok=True)
        if text is None:
            path.unlink(missing_ok=True)
        else:
            self.alice.write(path, text, mode)
        return path

    def make_key(self, name, *options):
        """The path of a new key, and its public half."""
        path = self.folder / name
        self.alice.run("ssh-keygen", "-q", "-N", "", "-C", "", "-t", "ed25519", *options, "-f", path)
        return path, path.with_suffix(".pub").read_text().strip()

    def only_key(self, *options):
        """Leaves alice no key in ~/.ssh, and returns the path of the only one that nodes accept."""
        path, public = self.make_key("only", *options)
        self.write(".ssh/id_ed25519", None)
        self.write(".ssh/id_ed25519.pub", None)
        self.write(".ssh/authorized_keys", public)
        return path

    def only_rsa_key(self):
        self.write(".ssh/id_rsa", self.only_key("-t", "rsa", "-b", "2048").read_text())

    def key_agent(self, *keys):
        """An ssh-agent's Process, and the variables that lead to it."""
        env = {"SSH_AUTH_SOCK": self.folder / "agent"}
        agent = self.enter_context(self.alice.spawn("ssh-agent", "-D", "-a", env["SSH_AUTH_SOCK"]))
        wait_until(lambda: self.alice.run("ssh-add", *keys, env=env, status=None).returncode == 0)
        return agent, env

    def as_root(self, nodes, do, undo):
        for node in nodes:
            self.cluster.root(node).run("sh", "-ec", do)
            self.callback(self.cluster.root(node).run, "sh", "-ec", undo)

    def stop_sshd(self, nodes):
        self.as_root(nodes, "kill $(cat /run/sshd.pid); while ss -Hltn sport 22 | grep -q .; do sleep 0.01; done",
                     f"/usr/sbin/sshd -E {self.cluster.state}/$(hostname)/sshd.log;"
                     + _until_listening("/run/sshd.pid"))

    def side_sshd(self, nodes, *options):
        """A second sshd, which alice's ssh_config must ask for by its port."""
        words = " ".join(f"-o '{option}'" for option in options)
        self.as_root(nodes, f"/usr/sbin/sshd -f /dev/null -p {SIDE_PORT} -o PidFile=/run/side.pid {words};"
                     + _until_listening("/run/side.pid"),
                     "kill $(cat /run/side.pid); while [ -e /run/side.pid ]; do sleep 0.01; done")

    def freeze_sshd(self, node):
        """The listener and the sessions."""
        pids = self.cluster.root(node).run("pgrep", "-x", "sshd").stdout.replace("\n", " ")
        self.as_root([node], f"kill -STOP {pids} || true", f"kill -CONT {pids} || true")

    def cut(self, node):
        self.cluster.control("cut", node)
        self.callback(self.cluster.root("login").run, "ip", "neighbour", "flush", "all")
        self.callback(self.cluster.root(node).run, "ip", "neighbour", "flush", "all")
        self.callback(self.cluster.control, "mend", node)

    def login_shell(self, node, shell):
        self.as_root([node], f"sed '/^alice:/s|/bin/bash|{shutil.which(shell)}|' /etc/passwd >/run/passwd;"
                     "mount --bind /run/passwd /etc/passwd", "umount -l /etc/passwd")

    def hide(self, nodes, path):
        """Makes a folder or a file empty there."""
        self.as_root(nodes, f"mount -t tmpfs hidden {path}" if path.is_dir() else f"mount --bind /dev/null {path}",
                     f"umount -l {path}")

    def noexec(self, nodes, *folders):
        for folder in folders:
            self.as_root(nodes, f"mount -o remount,noexec {folder}", f"mount -o remount,exec {folder}")

    def refused_logins(self):
        """How many connections have ended without a login, on all nodes."""
        logs = "".join((self.cluster.state / node / "sshd.log").read_text() for node in self.cluster.nodes)
        return len(re.findall("by authenticating user", logs))


def _until_listening(pid_file):
    return f"until [ -s {pid_file} ]; do sleep 0.01; done"


def ways_in(done):
    """The way by which each node was reached, from a command run with -v."""
    return dict(re.findall(r"(n\d+): agent started by way of (\w+)", done.stderr))
