"""Snapshots that earlier releases wrote. Never regenerate a file in tests/samples/snapshots/."""

import pytest

from harness import SOURCE

VERSION_1 = (SOURCE / "tests/samples/snapshots/version-1.ranktop").read_text()


def test_version_1_gives_its_tables_stacks_and_verdict(local):
    file = local.write("old", VERSION_1)
    (universe,) = local.ranktop_json("ps", "--from", file)["universes"]
    (job,) = universe["jobs"]
    assert (universe["state"], job["id"], job["state"], job["nodes"]) == ("up", "34", "running", "n[01-02]")
    assert [(node["name"], node["state"], node["slots"]) for node in universe["nodes"]] == [("n01", "up", 16), ("n02", "up", 16)]
    assert [(rank["node"], rank["pid"], rank["state"]) for rank in job["ranks"]] == [
        ("n01", 1024, "running"), ("n01", 1025, "running"), ("n02", 815, "running"), ("n02", 816, "running")]
    classes = local.ranktop_json("stack", "--from", file)["classes"]
    assert [each["ranks"] for each in classes] == ["0,2-3", "1"]
    assert ("await_halo", 49) in [(frame["function"], frame["line"]) for frame in classes[1]["frames"]]
    verdict = local.ranktop_json("why", "--from", file, status=10)
    assert (verdict["cause"], verdict["suspects"], len(verdict["evidence"])) == ("stuck-rank", "1", 3)


def test_version_1_opens_in_the_dashboard(local):
    with local.terminal("ranktop", "open", local.write("old", VERSION_1)) as terminal:
        terminal.wait_for("SNAPSHOT", "HUNG", "futex wait", "MPI_Allreduce")
        for key, wanted in [("Enter", "/home/alice/run/hang"), ("l", "rank 3 on n02 pid 816"), ("e", "hung")]:
            terminal.keys(key)
            terminal.wait_for(wanted)


def test_what_a_later_release_adds_is_skipped(local):
    later = VERSION_1.replace('{"type":"end"}', '{"type":"gpus","count":4}\n{"type":"end","sum":1}').replace("\n", "\r\n")
    assert local.ranktop_json("why", "--from", local.write("later", later), status=10)["suspects"] == "1"


@pytest.mark.parametrize("text, cause", [
    (VERSION_1.replace('"version":1', '"version":2'), "upgrade ranktop"),
    (VERSION_1[:len(VERSION_1) // 2], "cut short"),
    (VERSION_1.replace('"kind":3,"settled"', '"kind":99,"settled"'), "damaged at line 8"),
    ('{"version": 1, "universes": []}\n', "not a ranktop snapshot"),
    ("", "not a ranktop snapshot"),
], ids=["newer", "cut", "damaged", "foreign", "empty"])
def test_a_wrong_file_gets_its_own_error(local, text, cause):
    assert cause in local.ranktop("open", local.write("wrong", text), status=1).stderr
