"""One sick node costs only that node: commands end with a partial result, and the rest recovers unaided."""

import json

import pytest

from harness import SANITIZED, wait_until
from harness.places import digest
from harness.site import Site, ways_in

pytestmark = pytest.mark.slow

WAYS = ["libssh2", "ssh", "srun"]
SICK = "n03"  # it runs rank 2


@pytest.fixture(scope="module")
def job(cluster):
    with Site(cluster) as site, cluster.launch("sbatch-srun-pmix", nodes=3, per_node=1) as running:
        site.write(".ssh/config", "KexAlgorithms curve25519-sha256\n")
        yield running


def start_stacks(site, job, ways, *flags):
    """They wait out their deadline side by side."""
    return [site.enter_context(job.host.spawn("ranktop", "stack", job.id, "--json", "--timeout", "6", "--transport",
                                              way, *flags)) for way in ways]


def assert_partial(command, reason):
    assert command.wait() == 3, command.stderr
    result = json.loads(command.stdout)
    assert sum(each["count"] for each in result["classes"]) == 2, result
    assert [each["ranks"] for each in result["missing"]] == ["2"]
    assert [error["source"] for error in result["errors"]] == [SICK]
    assert reason in result["errors"][0]["message"]


class Watch:
    """`ranktop watch`, and what it has said of the sick node."""

    def __init__(self, site, job, way, *flags, timeout=3):
        self.process = site.enter_context(job.host.spawn(
            "ranktop", "watch", job.id, "--json", "-v", "--interval", "0.3", "--timeout", timeout, "--transport",
            way, *flags))

    def states(self, node=SICK):
        events = [json.loads(line) for line in self.process.stdout.splitlines(keepends=True) if line[-1] == "\n"]
        return [event["to"] for event in events if event["event"] == "node" and event["node"] == node]

    def wait_for_agents(self):
        wait_until(lambda: all(f"n0{n}: agent started" in self.process.stderr for n in (1, 2, 3)),
                   lambda: self.process.stderr)

    def wait_for(self, state, after=0):
        wait_until(lambda: self.states()[after:][-1:] == [state],
                   lambda: f"{state}:\n{self.process.stdout}{self.process.stderr}")


@pytest.fixture
def site(cluster):
    with Site(cluster) as changed:
        yield changed


def start_watches(site, job, ways):
    watches = [Watch(site, job, way) for way in ways]
    for watch in watches:
        watch.wait_for_agents()
    return watches


def all_reach(watches, state):
    for watch in watches:
        watch.wait_for(state)


def test_cut_off(site, job, cluster):
    connected = start_watches(site, job, WAYS)
    with Site(cluster) as fault:
        fault.cut(SICK)
        for command in start_stacks(site, job, ["auto", *WAYS]):
            assert_partial(command, "")
        all_reach(connected, "unreachable")
    all_reach(connected, "up")


def test_frozen_sshd(site, job, cluster):
    connected = start_watches(site, job, WAYS[:2])
    with Site(cluster) as fault:
        fault.freeze_sshd(SICK)
        by_any_way, *by_ssh = start_stacks(site, job, ["auto", *WAYS[:2]])
        for command in by_ssh:
            assert_partial(command, "no answer")
        assert by_any_way.wait() == 0
        all_reach(connected, "unreachable")
    all_reach(connected, "up")


def test_agent_dies_or_stops(site, job, cluster):
    node = cluster.host(SICK)
    wait_until(lambda: not node.pids_of("ranktop-agent"))
    watches = start_watches(site, job, WAYS)
    for signal in ["SEGV", "STOP"]:
        seen = [len(watch.states()) for watch in watches]
        victims = node.pids_of("ranktop-agent")
        node.run("kill", "-s", "KILL" if signal == "SEGV" and SANITIZED else signal, *victims)
        for watch, count in zip(watches, seen):
            watch.wait_for("up", after=count + 1)
    node.run("kill", "-s", "CONT", *victims, status=None)
    wait_until(lambda: not set(victims) & set(node.pids_of("ranktop-agent")))


NONSENSE = r"printf '\033]0;title\007\377\n'; exec cat >/dev/null"
FLOOD = """exec nice yes '{"type":"busy"}'"""


def bad_agent(site, prefix, misdeed):
    """The flag for an agent that greets and then misbehaves on the sick node, until the file `cured` exists."""
    real = prefix / "libexec/ranktop/ranktop-agent"
    script = (f'#!/bin/sh\nif [ $(hostname) != {SICK} -o -e {site.folder}/cured ]; then exec {real} "$@"; fi\n'
              f"echo; echo {site.alice.run(real).stdout.strip()}; read plan; {misdeed}\n")
    return f"--agent={site.write(site.folder / digest(misdeed), script, 0o755)}"


def test_agent_talks_nonsense(site, job, prefix):
    agent = bad_agent(site, prefix, NONSENSE)
    watches = [Watch(site, job, way, agent) for way in WAYS]
    for command in start_stacks(site, job, WAYS, agent):
        assert_partial(command, "nonsense")
        assert "\033" not in command.stdout + command.stderr
    all_reach(watches, "unreachable")
    (site.folder / "cured").touch()
    all_reach(watches, "up")


def test_agent_floods(site, job, prefix, alice):
    (endless,) = start_stacks(site, job, ["libssh2"], bad_agent(site, prefix, "exec cat /dev/zero"))
    assert_partial(endless, "more than 16 MiB")
    agent = bad_agent(site, prefix, FLOOD)
    commands = start_stacks(site, job, ["libssh2", "srun"], agent)
    with alice.terminal("ranktop", job.id, "--timeout", "60", agent) as terminal:
        terminal.wait_for("await_halo")
        terminal.keys("q")
        assert terminal.wait_exit() == 0
    for command in commands:
        assert_partial(command, "has not answered")


def test_stalled_home(site, job, alice):
    alice.run("mkfifo", ".ssh/known_hosts2")
    site.callback(alice.run, "rm", ".ssh/known_hosts2")
    assert set(ways_in(alice.ranktop("stack", job.id, "-v")).values()) == {"srun"}


def test_step_bears_signals_and_ends_with_its_job(site, cluster, alice):
    with cluster.submit("srun bash -c 'trap : USR1; echo rank $SLURM_PROCID on $(hostname) pid $$;"
                        "until [ -e stop ]; do sleep 0.1; done'", "--nodes=3") as job:
        job.wait_for_ranks(3)
        watch = Watch(site, job, "srun", timeout=30)
        watch.wait_for_agents()
        agents = cluster.host(SICK).pids_of("ranktop-agent")
        alice.run("scancel", "--signal=USR1", job.id)
        listed = alice.ranktop_json("ps", "-j", job.id, "--transport", "srun")["universes"][0]["jobs"][0]
        assert [(rank["rank"], rank["node"]) for rank in listed["ranks"]] == [rank[:2] for rank in job.ranks]
        assert set(agents) & set(cluster.host(SICK).pids_of("ranktop-agent"))
        assert watch.states() == []

        (job.folder / "stop").touch()
        # A step that ignored TERM would hold the job for 30 s.
        wait_until(lambda: "JobState=COMPLETED" in alice.run("scontrol", "show", "job", job.id).stdout, timeout=25)
