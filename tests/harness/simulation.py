"""A simulated Slurm cluster: stand-ins for squeue and sinfo, and tests/bench/simulator.c as srun."""

import time

from .places import BUILD

# Prints the rows of a file with the marker that ranktop chose for this call.
TABLE = r"""#!/bin/sh
here=$(dirname "$0")
echo "$*" >>"$here/calls"
sleep "$SIM_DELAY"
case "$*" in *--steps*) exit ;; esac
exec sed "s/|/$(echo "$*" | grep -oE '@[0-9a-f]+@' | head -n 1)/g" "$0.rows"
"""


class Simulation:
    """Job 1 runs on all nodes; `queued` more jobs wait. Give `environment` to ranktop on `host`."""

    def __init__(self, host, nodes, per_node, odd=None, chain=None, silent=0, queued=0, delay=0):
        self.folder = host.make_folder()
        self.size = nodes * per_node
        names = [f"sim{index:05}" for index in range(nodes)]
        jobs = [f"1|1|N/A|{host.user}|RUNNING|None|batch|{self.size}|{int(time.time()) - 8040}|0|0|"
                f"sim[00000-{nodes - 1:05}]|0|/dev/null|/|heat|"]
        jobs += [f"{number}|{number}|N/A|{host.user}|PENDING|Priority|batch|64|N/A|N/A|0||1|/out|/|sweep-{number * 7919 % 100003}|"
                 for number in range(2, queued + 2)]
        for command, rows in [("squeue", jobs),
                              ("sinfo", [f"{name}|allocated|{per_node}/0/0/{per_node}|(null)|none|" for name in names])]:
            host.write(self.folder / command, TABLE, 0o755)
            host.write(self.folder / f"{command}.rows", "\n".join(rows) + "\n")
        host.write(self.folder / "srun", (BUILD / "tests/bench/simulator").read_bytes(), 0o755)
        configuration = host.write(self.folder / "slurm.conf", "ClusterName=simulated\nSlurmctldHost=head\n")
        # The transport is fixed, so that no made-up host name is ever looked up.
        host.write(self.folder / "ranktop/ranktop.conf", "transport = srun\nrmgr = slurm\n")
        self.environment = {
            "PATH": f"{self.folder}:{host.path}", "SLURM_CONF": configuration, "XDG_CONFIG_HOME": self.folder,
            "SIM_RANKS": per_node, "SIM_SIZE": self.size, "SIM_SILENT": silent, "SIM_DELAY": delay,
            **{name: value for name, value in [("SIM_ODD", odd), ("SIM_CHAIN", chain)] if value is not None}}

    @property
    def calls(self):
        """The arguments of each run of squeue or sinfo."""
        path = self.folder / "calls"
        return path.read_text().splitlines() if path.exists() else []
