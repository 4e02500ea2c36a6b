"""Each way in, on sites with different rules."""

import json
import re
from pathlib import Path

import pytest

from harness import SANITIZED, line_of, wait_until
from harness.site import SIDE_PORT, Site, ways_in

pytestmark = pytest.mark.slow

NODES = ["n01", "n02", "n03", "n04"]
WAYS = ["libssh2", "ssh", "srun"]
# So long that no slow way is overtaken by the next.
PATIENT = ("--timeout", "50")


@pytest.fixture(scope="module")
def job(cluster):
    with cluster.launch("sbatch-srun-pmix", nodes=4, per_node=1) as running:
        wait_until(lambda: len(cluster.alice.ranktop_json("stack", running.id)["classes"]) == 2)
        yield running


@pytest.fixture
def site(cluster):
    with Site(cluster) as changed:
        yield changed


def stack(job, way="auto", *flags, **options):
    return job.host.ranktop("stack", job.id, "--json", "-v", "--transport", way, *PATIENT, *flags, **options)


def reached(job, way="auto", *flags, **options):
    """Checks the stacks, and returns the ways that were used."""
    done = stack(job, way, *flags, **options)
    classes = {each["ranks"]: each["frames"] for each in json.loads(done.stdout)["classes"]}
    assert set(classes) == {"1", "0,2-3"}
    assert ("await_halo", line_of("hang.c", "sem_wait")) in [(f["function"], f["line"]) for f in classes["1"]]
    return set(ways_in(done).values())


def errors(done):
    return "\n".join(f"{error['source']}: {error['message']}" for error in json.loads(done.stdout)["errors"])


def refusal(job, way, *flags, **options):
    return errors(stack(job, way, *flags, status=3, **options))


def assert_no_agent_is_left(cluster):
    wait_until(lambda: not any(cluster.host(node).pids_of("ranktop-agent") for node in NODES))


@pytest.mark.parametrize("way", ["auto", *WAYS])
def test_each_way(cluster, job, way):
    assert reached(job, way) <= ({"libssh2", "srun"} if way == "auto" else {way})
    assert_no_agent_is_left(cluster)


@pytest.mark.parametrize("kind", ["-t ecdsa -b 384", "-t ecdsa -m PEM", "-t rsa -b 2048", "-t rsa -b 2048 -m PEM"])
def test_key_file(site, job, kind):
    site.write(".ssh/config", f"Host n0?\n  IdentityFile {site.only_key(*kind.split())}\n")
    assert reached(job, "libssh2") == {"libssh2"}


@pytest.mark.parametrize("kind", ["-t ed25519", "-t ecdsa", "-t rsa -b 2048"])
def test_key_in_agent(site, job, kind):
    _, env = site.key_agent(site.make_key("other")[0], site.only_key(*kind.split()))
    assert reached(job, "libssh2", env=env) == {"libssh2"}


def test_locked_key_never_prompts(site, job):
    site.write(".ssh/id_ed25519", site.only_key("-N", "passphrase", "-a", "1").read_text())
    assert "load it with ssh-add" in refusal(job, "libssh2")


def test_frozen_key_agent(site, job):
    agent, env = site.key_agent(site.make_key("other")[0])
    agent.signal("STOP")
    assert reached(job, "libssh2", env=env) == {"libssh2"}
    site.only_key()
    assert "ssh-agent does not answer" in refusal(job, "libssh2", env=env)


def test_refusal_is_learnt_on_one_node(site, job):
    site.write(".ssh/authorized_keys", "")
    before = site.refused_logins()
    assert reached(job) == {"srun"}
    wait_until(lambda: site.refused_logins() > before)
    assert site.refused_logins() - before < 2 * len(NODES)


def test_user_port_and_host_name(site, job, cluster):
    site.side_sshd(NODES, "HostKey /etc/ssh/lab_host_key")
    site.stop_sshd(["n02"])
    site.write(".ssh/config", f"Host n02\r\n\tHostName=10.77.0.2\r\nHost *\r\n port {SIDE_PORT}\r\n User alice\r\n")
    assert reached(job, "libssh2") == {"libssh2"}
    site.write(".ssh/config", "User bob\n")
    assert "no key was accepted" in refusal(job, "libssh2")


def test_old_algorithms_are_refused(site, job):
    site.side_sshd(["n02"], "HostKey /etc/ssh/lab_host_key", "KexAlgorithms diffie-hellman-group14-sha1")
    site.write(".ssh/config", f"Host n02\nPort {SIDE_PORT}\n")
    assert re.fullmatch("n02: no agreement .* on modern algorithms.*", refusal(job, "libssh2"))


def test_max_startups(site, job, alice):
    site.side_sshd(["n02"], "HostKey /etc/ssh/lab_host_key", "MaxStartups 1", "SyslogFacility LOCAL0")
    site.write(".ssh/config", f"Host n02\nPort {SIDE_PORT}\n")
    hog = site.enter_context(alice.spawn("bash", "-c", f"exec cat </dev/tcp/n02/{SIDE_PORT}"))
    wait_until(lambda: "SSH-" in hog.stdout)
    command = site.enter_context(alice.spawn("ranktop", "stack", job.id, "-v", "--transport", "libssh2", *PATIENT))
    wait_until(lambda: len(ways_in(command)) == 3)
    hog.signal("TERM")
    assert command.wait() == 0
    assert "n02" in ways_in(command)


def without_launcher(site):
    """Variables under which `auto` has only its two SSH ways."""
    site.write(site.folder / "srun", "#!/bin/sh\nexit 1\n", 0o755)
    return {"PATH": f"{site.folder}:{site.alice.run('printenv', 'PATH').stdout.strip()}"}


def test_jump_host(site, job):
    site.write(".ssh/config", "KexAlgorithms curve25519-sha256\nHost n0?\nProxyJump login\n")
    assert "ProxyJump, which needs the ssh client" in refusal(job, "libssh2")
    assert reached(job, env=without_launcher(site)) == {"ssh"}


def test_jump_host_with_a_changed_key(site, job):
    site.write(".ssh/config", "StrictHostKeyChecking no\nKexAlgorithms curve25519-sha256\nHost n02\n"
                              "ProxyCommand ssh login 'exec 3<>/dev/tcp/n02/22; cat <&3 & cat >&3; kill $!'\n")
    site.write(".ssh/known_hosts", f"n* {site.host_key}\nlogin {site.make_key('other')[1]}\n")
    assert "n02: its host key has changed" in refusal(job, "ssh")


def test_host_certificate_and_rsa_host_key(site, job):
    authority, trusted = site.make_key("authority")
    certified, _ = site.make_key("certified")
    rsa, rsa_public = site.make_key("rsa", "-t", "rsa", "-b", "2048")
    site.alice.run("ssh-keygen", "-s", authority, "-h", "-I", "n02", "-n", "n02", f"{certified}.pub")
    site.side_sshd(["n02"], f"HostKey {certified}", f"HostCertificate {certified}-cert.pub")
    site.side_sshd(["n03"], f"HostKey {certified}", f"HostKey {rsa}")
    site.write(".ssh/config", f"Host n02 n03\nPort {SIDE_PORT}\n")
    site.write(".ssh/known_hosts", f"n01,n04 {site.host_key}\n@cert-authority [n02]:{SIDE_PORT} {trusted}\n"
                                   f"[n03]:{SIDE_PORT} {rsa_public}\n")
    done = stack(job, env=without_launcher(site))
    assert ways_in(done)["n02"] == "ssh"
    assert errors(done) == ""


HOST_KEY_CASES = {
    "wildcard": ("yes", "N0? {key}", None),
    "unknown": ("ask", "n01,n03,n04 {key}", "is not known"),
    "negated": ("yes", "n*,!n02 {key}", "is not known"),
    "new": ("accept-new", "n01,n03,n04 {key}", None),
    "changed": ("no", "n01,n03,n04 {key}\nn02 {other}", "has changed"),
    "changed type": ("accept-new", "n01,n03,n04 {key}\nn02 {ecdsa}", "has changed"),
    "one of two": ("yes", "n02 {other}\nn* {key}", None),
    "revoked": ("no", "n* {key}\n@revoked n02 {key}", "is revoked"),
}


@pytest.mark.parametrize("way", ["libssh2", "ssh"])
@pytest.mark.parametrize("case", HOST_KEY_CASES)
def test_host_keys(site, job, alice, case, way):
    strictness, lines, complaint = HOST_KEY_CASES[case]
    text = lines.format(key=site.host_key, other=site.make_key("other")[1],
                        ecdsa=site.make_key("ecdsa", "-t", "ecdsa")[1])
    known = site.write(".ssh/known_hosts", text)
    site.write(".ssh/config", f"StrictHostKeyChecking {strictness}\nLogLevel QUIET\n"
                              "KexAlgorithms curve25519-sha256\n")
    if case == "new":
        alice.write(known, text + "\n" * (way == "ssh"))
    done = stack(job, way, status=3 if complaint else 0)
    assert ("n02" in ways_in(done)) == (complaint is None)
    assert f"n02: its host key {complaint}" in errors(done) if complaint else errors(done) == ""
    if way == "libssh2" and strictness != "no":
        alice.run("ssh", "-oBatchMode=yes", "-oStrictHostKeyChecking=yes", "n02", "true",
                  status=255 if complaint else 0)


def test_changed_key_is_told_when_srun_works(site, job, alice):
    site.write(".ssh/known_hosts", f"n01,n03,n04 {site.host_key}\nn02 {site.make_key('other')[1]}\n")
    alice.run("ssh-keygen", "-H", cwd=site.folder)
    (site.dot_ssh / "known_hosts.old").unlink()
    done = stack(job, status=(0, 3))
    assert ways_in(done)["n02"] == "srun"
    assert "n02: its host key has changed" in errors(done)


def use_four_shells(site):
    """Their start-up files print, with no final newline, and read."""
    for node, shell in zip(NODES[1:], ["tcsh", "zsh", "fish"]):
        site.login_shell(node, shell)
    site.write(".bashrc", "printf 'Loading modules{}'; read answer\n")
    site.write(".cshrc", "printf Welcome; set answer = $<\n")
    site.write(".zshenv", "printf Welcome; echo noise >&2; read answer\n")
    site.write(".config/fish/config.fish", "printf Welcome; read answer\n")


@pytest.mark.parametrize("way", WAYS)
def test_agent_travels(site, job, cluster, prefix, way):
    use_four_shells(site)
    site.hide(NODES[:3], prefix)
    site.noexec(NODES, "/tmp", "/dev/shm")
    assert reached(job, way) == {way}
    for node in NODES:
        assert cluster.root(node).run("find", "/tmp", "/dev/shm", "/var/tmp", site.alice.home, "-maxdepth", "1",
                                      "-name", ".ranktop-*", "-user", "alice").stdout == ""
    assert_no_agent_is_left(cluster)


@pytest.mark.parametrize("way, build", [("libssh2", ""), ("srun", "+0123456789ab")])
def test_another_build_of_this_version_is_replaced(site, job, way, build):
    version = site.alice.ranktop("--version").stdout.split()[1]
    old = site.write(site.folder / "old agent!", f"#!/bin/sh\necho; echo ranktop-agent 1 {version}{build} a; exec cat\n", 0o755)
    assert reached(job, way, "--agent", old) == {way}


def test_other_processor(site, job, prefix):
    site.hide(["n02"], prefix)
    site.write(site.folder / "uname", "#!/bin/sh\necho riscv64\n", 0o755)
    site.write(".bashrc", f"PATH={site.folder}:$PATH\n")
    assert re.fullmatch("n02: its processor is riscv64, .* the `agent` setting", refusal(job, "auto"))


def with_banner_in_tcsh(site, _):
    for node in NODES:
        site.login_shell(node, "tcsh")
    site.write(".cshrc", "echo '*** Welcome ***'; printf 'Quota: 97%%'\n")


def without_install(site, prefix):
    site.hide(NODES, prefix)
    for name in [] if SANITIZED else ["libglib-2.0.so.0", "libdw.so.1"]:
        site.hide(NODES, next(Path("/usr/lib").glob(f"*/{name}")).resolve())


@pytest.mark.parametrize("change", [lambda site, _: site.only_rsa_key(), lambda site, _: site.stop_sshd(NODES),
                                    with_banner_in_tcsh, without_install],
                         ids=["rsa", "no sshd", "tcsh", "bare nodes"])
def test_same_answer_with_no_flag(site, job, alice, prefix, change):
    change(site, prefix)
    answer = alice.ranktop_json("why", job.id, status=10)
    assert (answer["verdict"], answer["suspects"], answer["missing"], answer["errors"]) == ("hung", "1", [], [])


def checks(alice, *arguments, **options):
    report = alice.ranktop_json("doctor", *arguments, *PATIENT, **options)
    return {check["name"]: (check["status"], check["message"]) for check in report["checks"]}


def test_doctor(job, alice):
    text = alice.ranktop("doctor", *PATIENT, env={"API_TOKEN": "hunter2"}).stdout
    for name in ["slurm", "agent", *WAYS, "node agent", "nodes", "ptrace", "debug info"]:
        assert re.search(f"^fine +{name} ", text, re.MULTILINE), text
    assert f"job {job.id}" in text and "hunter2" not in text
    alice.ranktop("doctor", "99999", status=(1, 2))


def test_doctor_tries_the_named_hosts_for_a_user_without_jobs(bob):
    assert "n[03-04]" in checks(bob, "--hosts", "n03,n04")["libssh2"][1]


def test_doctor_names_cause_and_cure(site, job, alice):
    site.write(".ssh/authorized_keys", "")
    found = checks(alice, job.id)
    assert found["libssh2"][0] == found["ssh"][0] == "warning"
    assert "authorized_keys" in found["libssh2"][1]
    assert found["nodes"] == ("fine", f"4 of 4 in job {job.id} reached, by way of srun")
    found = checks(alice, job.id, "--transport", "libssh2", status=1)
    assert (found["nodes"][0], found["srun"][0]) == ("failed", "skipped")


def test_doctor_on_a_stripped_program(alice):
    with alice.spawn("sleep", "600") as process:
        found = checks(alice, f"pid:{process.pid}")
    assert found["ptrace"][0] == "fine"
    assert found["debug info"] == ("warning", "no source lines for 1 of 1 ranks: build sleep with -g and do not strip it")


def test_an_ssh_that_lacks_remote_command(job, site):
    """The real client, for which the option is misspelt, stands in for one before 7.6."""
    site.alice.write(site.folder / "ssh", '#!/bin/bash\nexec /usr/bin/ssh "${@/#-oRemoteCommand/-oNotKnownYet}"\n', 0o755)
    site.write(".ssh/config", "IgnoreUnknown UseKeychain\nUseKeychain yes\n")
    reached(job, "ssh", env={"PATH": f"{site.folder}:{site.alice.path}"})
