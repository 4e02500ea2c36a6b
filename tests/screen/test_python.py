"""Python frames from real interpreters, against what each says of itself."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, compile_program, conda_environment, line_of, readable_copy, wait_until
from harness.cores import DUMPING, core_in, require_cores

DEBIAN = "/usr/bin/python3"
RELEASES = ["3.9", "3.10", "3.12", "3.13", "3.14", "3.15", "3.13t", "3.14t"]


def from_conda(release):
    build = f"=*_cp{release.replace('.', '')}" if release.endswith("t") else ""
    return conda_environment(f"python={release.rstrip('t')}{build}", "--no-deps", "--no-pyc") / "bin/python3"


def interpreter(local, name):
    if name == "debian":
        return DEBIAN
    if name == "venv":
        folder = local.make_folder()
        local.run(DEBIAN, "-m", "venv", "--without-pip", "--copies", folder)
        return folder / "bin/python"
    if name == "shared":
        library = next(Path("/usr/lib").glob("*/libpython3.*.so.1.0"), None) or pytest.skip("no shared libpython")
        return compile_program("python/embed.c", flags=("-s", str(library)))
    if name == "stripped 3.9":
        program = from_conda("3.9").with_name("stripped")
        subprocess.run(["strip", "-o", program, from_conda("3.9")], check=True)
        return program
    return from_conda(name)


def start(local, python, *arguments, cwd=None):
    process = local.spawn(*DUMPING * bool(cwd), python, readable_copy("python/nested.py"), *arguments, cwd=cwd)
    wait_until(lambda: process.stdout.endswith("\n") or not process.running)
    assert process.running, process.stderr
    return process


def python_stacks(document):
    stacks = ([[frame["function"], frame["file"], frame["line"]] for frame in each["frames"] if frame.get("python")]
              for each in document["classes"])
    return sorted(stack for stack in stacks if stack)


def parked_stacks(document):
    return [stack for stack in python_stacks(document) if stack[-1][0] == "park"]


@pytest.mark.parametrize("name", ["debian", "venv", "shared", "stripped 3.9", *RELEASES])
def test_frames_of_every_thread_live_and_in_a_core(local, name):
    folder = local.make_folder()
    require_cores()
    with start(local, interpreter(local, name), "spin", cwd=folder) as process:
        expected = sorted(json.loads(process.stdout))

        def look():
            return local.ranktop_json("stack", f"pid:{process.pid}", "--threads")

        wait_until(lambda: len(python_stacks(look())) == len(expected) + 1)
        live = look()
        process.signal("QUIT")
        process.wait()
    core = local.ranktop_json("stack", "--core", core_in(folder))
    core_in(folder).unlink()
    for document in live, core:
        assert parked_stacks(document) == expected
        holders = [python_stacks({"classes": [each]})[0][-1][0] for each in document["classes"] if each.get("gil")]
        assert holders == ([] if name.endswith("t") else ["spin"])


@pytest.mark.parametrize("name", ["debian", *RELEASES])
def test_variables_and_running_threads(local, name):
    """The unit test's checks, with this interpreter."""
    done = subprocess.run([BUILD / "tests/runner", BUILD / "tests/unit/test_python"], capture_output=True, text=True,
                          env={**os.environ, "RANKTOP_TEST_PYTHON": str(interpreter(local, name))})
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("name", ["3.9", "3.12", "3.15"])
def test_native_frames_stand_between_python_frames(local, name):
    with start(local, interpreter(local, name)) as process:
        full = local.ranktop_json("stack", f"pid:{process.pid}", "--threads", "--full")
        text = local.ranktop("stack", f"pid:{process.pid}", "--threads").stdout
    (frames,) = [each["frames"] for each in full["classes"] if any(f["function"] == "計算" for f in each["frames"])]
    names = [frame["function"] for frame in frames]
    callback = names.index("<lambda>")
    assert names[callback - 1].startswith("_PyEval_EvalFrameDefault")
    assert any("sort" in name.lower() for name in names[names.index("__init__"):callback])
    assert f"größe  nested.py:{line_of('python/nested.py', 'return [park()')}" in text
    assert "_PyEval" not in text and not re.search(r"python[\d.]*\+0x", text)


def test_an_unknown_release_gives_native_frames_and_a_note(local):
    with start(local, from_conda("3.8")) as process:
        done = local.ranktop("stack", f"pid:{process.pid}", "--full", status=None)
    assert "_PyEval_EvalFrameDefault" in done.stdout and "nested.py:" not in done.stdout
    assert "CPython 3.9 to" in done.stdout + done.stderr


def test_a_frame_that_does_not_add_up_gives_native_frames_and_a_note(local):
    script = ("import os\n"
              "def wait(): os.write(1, b'ready') and os.read(os.pipe()[0], 1)\n"
              "wait.__code__ = wait.__code__.replace(co_linetable=wait.__code__.co_linetable[:1])\n"
              "wait()")
    with local.spawn(DEBIAN, "-c", script) as process:
        wait_until(lambda: process.stdout)
        (only,) = local.ranktop_json("stack", f"pid:{process.pid}", status=None)["classes"]
    assert python_stacks({"classes": [only]}) == [] and not only["cut"]
    assert only["note"].startswith("no Python frames")
