"""A stand-in for nvidia-smi on each node of the test cluster."""

from .programs import PROGRAMS

H100 = "NVIDIA H100 80GB HBM3"


class NvidiaSmi:
    """Agents find it if ranktop is given `options` and `env`."""

    options = ("--transport", "srun")

    def __init__(self, host):
        self.host = host
        self.folder = host.make_folder()
        host.write(self.folder / "nvidia-smi", (PROGRAMS / "gpu/nvidia-smi").read_text(), 0o755)
        self.env = {"PATH": f"{self.folder}:{host.run('sh', '-c', 'echo $PATH').stdout.strip()}"}

    def show(self, node, percents, processes=(), complaint=""):
        """Gives the node a GPU for each of `percents`. A process is (GPU, pid, megabytes)."""
        used = [sum(size for gpu, _, size in processes if gpu == index) for index in range(len(percents))]
        self.host.write(self.folder / f"{node}.gpus", complaint + "".join(
            f"{index}, GPU-{node}-{index}, {percent}, {used[index]}, 81559, {H100}\n" for index, percent in enumerate(percents)))
        self.host.write(self.folder / f"{node}.apps", "".join(f"GPU-{node}-{gpu}, {pid}, {size}\n" for gpu, pid, size in processes))

    def hang(self, node):
        self.host.write(self.folder / f"{node}.hangs", "")

    def calls(self, node):
        """The pid of each run so far."""
        path = self.folder / f"{node}.calls"
        return [int(pid) for pid in path.read_text().split()] if path.exists() else []
