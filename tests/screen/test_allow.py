"""`ranktop allow`, here and on a real kernel with Yama at 1."""

import json
import re
import shutil

import pytest

from harness import compile_program, wait_until
from harness.places import SANITIZED
from harness.yama import run_under_yama

SHOW = 'printf "[%s]" "$@"; grep -c ranktop-allow /proc/self/maps; exit 7'


def test_the_program_gets_its_arguments_and_gives_its_status(local):
    done = local.ranktop("allow", "sh", "-c", SHOW, "sh", "--json", "-v", "a b", "", status=7)
    assert re.fullmatch(r"\[--json]\[-v]\[a b]\[][1-9]\n", done.stdout) and not done.stderr


def test_a_wrong_setting_does_not_fail_the_job(local):
    folder = local.make_folder()
    local.write(folder / "ranktop/ranktop.conf", "bogus = 1\n")
    assert local.ranktop("allow", "echo", "ran", env={"XDG_CONFIG_HOME": folder}).stdout == "ran\n"


def test_what_cannot_start_is_named(local):
    assert "no-such: No such file" in local.ranktop("allow", "no-such", status=127).stderr
    assert "Permission denied" in local.ranktop("allow", local.write("plain", ""), status=126).stderr
    assert "needs a program" in local.ranktop("allow", status=2).stderr


def test_from_a_folder_with_a_space(local, prefix):
    moved = shutil.copytree(prefix, local.make_folder() / "my tools", symlinks=True)
    done = local.run(moved / "bin/ranktop", "allow", "sh", "-c", SHOW, "sh", status=7)
    assert done.stdout != "[]0\n" and not done.stderr


def test_a_program_with_the_address_sanitizer_still_starts(local):
    program = compile_program("awkward.c", flags=("-fsanitize=address",))
    with local.spawn("ranktop", "allow", program) as running:
        assert wait_until(lambda: running.stdout or not running.running) and running.running, running.stderr


GUEST = """
echo 1 >/proc/sys/kernel/yama/ptrace_scope
echo 2 >/proc/sys/kernel/perf_event_paranoid
mount -t tmpfs unread /usr/lib/debug
exec setpriv --reuid 65534 --regid 65534 --clear-groups env -i HOME=/tmp PATH={prefix}/bin:/usr/bin:/bin sh <<'END'
cd /tmp
start() {{ rank=$1; shift; RANKTOP_LAUNCH=$$ RANKTOP_RANK=$rank RANKTOP_SIZE=4 "$@" >>started & }}
start 0 {dynamic}
start 1 ranktop allow {static}
start 2 ranktop allow sh -c '"$0"; exit' {dynamic}
start 3 ranktop allow {dynamic} workers
until [ "$(grep -c . started)" = 4 ]; do sleep 0.1; done 2>/dev/null
worker=$(pgrep -x -P $! awkward)
echo "ranks=$(ranktop stack pid:$$ --rmgr demo --timeout 100 --json </dev/null | tr -d '\\n')"
echo "worker=$(ranktop stack pid:$worker --rmgr local --timeout 100 --json </dev/null | tr -d '\\n')"
{busy} floats >/dev/null &
until [ "$(cut -d' ' -f14 /proc/$!/stat)" -gt 20 ]; do sleep 0.1; done
echo "running=$(ranktop stack pid:$! --rmgr local --timeout 100 --json </dev/null | tr -d '\\n')"
kill $!
echo "demo=$(ranktop demo --no-mpi --timeout 100 --json </dev/null | tr -d '\\n')"
END
"""


@pytest.mark.slow
@pytest.mark.skipif(SANITIZED, reason="the sanitizers are too slow under emulation")
def test_under_yama(prefix):
    output = run_under_yama(GUEST.format(prefix=prefix, busy=compile_program("stacks/quiet.c"), dynamic=compile_program("awkward.c"),
                                         static=compile_program("awkward.c", flags=("-g", "-static"))))
    results = {name: json.loads(text) for name, text in re.findall(r"^(\w+)=(\{.*)", output, re.MULTILINE)}
    assert len(results) == 4, output

    (running,) = results["running"]["classes"]
    assert [frame["function"] for frame in running["frames"]][-2:] == ["main", "count_in_floats"]

    (refused,) = results["ranks"]["missing"]
    assert refused["ranks"] == "0" and "ranktop allow" in refused["reason"]
    classes = results["ranks"]["classes"] + results["worker"]["classes"]
    assert sum(group["count"] for group in classes) == 4
    stacks = {group["ranks"]: [frame["function"] for frame in group["frames"]] for group in classes}
    assert all("wait_for_ever" in functions for functions in stacks.values()), str(stacks)
    assert (results["demo"]["verdict"], results["demo"]["missing"]) == ("hung", []) and results["demo"]["suspects"]
