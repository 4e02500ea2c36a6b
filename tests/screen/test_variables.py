"""ranktop stack --locals on real programs, against the values that their source gives."""

import json
import re

import pytest

from harness import compile_program, line_of, readable_copy, wait_until
from harness.cores import DUMPING, core_in, require_cores
from harness.jobs import MPI_ENVIRONMENT
from harness.sampling import WAYS, wrapper_for
from harness.stacks import started
from test_python import DEBIAN, RELEASES, interpreter

CELL = '{id = 7, mass = 0.1, label = "seven", next = NULL, flag = 5, tilt = -3}'
C = {
    "main": {
        "argc": "2", "step": "813", "calls": "-7", "big": "18446744073709551615", "bytes": "[3]{0, 200, 255}",
        "third": "0.33333334", "wide": "2.5", "wave": "(1.5, -2.0)", "done": "true", "letter": "'x'",
        "name": r'"tab\there"', "secret": r'"hunter2 \x1b[31m\xc2\x9b \xe2\x80\xae größe"',
        "longest": f'"{"a" * 120}"...', "colour": "BELOW", "grid": "[2,3]{1, 2, 3, 4, 5, 6}",
        "many": "[100]{9, 8, 7, 6, 5, 4, 3, 2, ...}", "cell": CELL, "pointer": f"-> {CELL}", "nothing": "NULL",
        "wild": "0x10", "shadowed": "2"},
    "exchange": {"step": "813", "tag": "42", "spent": "77", "count": "3", "halo": "[3]{0.5, 1.5, 2.5}"},
    "relay": {"hops": "814"},
}
SOLVER = '{id = 4, name = "cg", sizes = [2]{3, 4}}'
CPP = {
    "main": {"solver": SOLVER},
    "Solver::run": {
        "this": f"-> {SOLVER}", "field": f"[1000]{{{'0.25, ' * 8}...}}", "title": r'"nul\x00inside"', "turn": "3",
        "pair": "[2]{5, 6}", "table": "{...}", "words": f'[2]{{"a", "{"b" * 20}"}}', "empty": "[0]{}"},
}
FORTRAN = {
    "arrays": {
        "field": "[0:3,3]{10.0, 11.0, 12.0, 13.0, 20.0, 21.0, 22.0, 23.0, ...}", "spare": "<not allocated>",
        "loose": "<not associated>", "path": "'out/run.h5'", "name": "'heat'", "done": ".true.",
        "wave": "(1.5, -2.0)", "counts": "[3]{4, 5, 6}", "piece": "{id = 9, cells = [2]{0.5, 1.5}}"},
    "grids::relax": {
        "section": "[2,2]{23.0, 21.0, 33.0, 31.0}", "n": "2", "fixed": "[2]{4, 5}", "sized": "[*]{6, ...}",
        "title": "'first'", "weight": "<not present>"},
}
PYTHON = {
    "<module>": {"EPOCHS": "30"},
    "train": {
        "step": "812", "captured": "'kept'", "flag": "True", "rest": "(1, 2)", "options": "{'mode': 'fast'}",
        "inner": "<function>", "total": str(-2**70), "zero": "0", "nothing": "None", "ratio": repr(1 / 3),
        "wave": "complex(1.5, -2.0)", "text": r"'it\'s\x00 \x1b[31m größe 計算'", "raw": r"b'\xff\x00a'",
        "many": "[0, 1, 2, 3, 4, 5, 6, 7, ... 100 items]", "nested": "{'a': (1,), 2: [[[... 1 item]]]}",
        "members": "<set of 2>", "settings": "Settings(rate=0.01, layers=[64, 32])",
        "opened": "Settings(rate=0.01, layers=[64, 32], extra=False)"},
    "__exit__": {"self": "<Output>", "exception": "(<type>, <BatchWasNotWhatTheModelExpectedError>, <traceback>)"},
    "close": {"output": "<Output>"},
}
RAISED = ("BatchWasNotWhatTheModelExpectedError raised in check, "
          f"objects.py:{line_of('variables/objects.py', 'raise Batch')}")
ABSENT = ("<optimised out>", "<register not saved>")


def build(name, flags="-g"):
    return compile_program(f"variables/{name}", flags=flags.split())


def listed(document):
    return {frame["function"]: frame["variables"] for each in document["classes"] for frame in each["frames"]
            if frame["variables"]}


def values(document):
    return {function: {each["name"]: each["values"][0]["value"] for each in variables}
            for function, variables in listed(document).items()}


def look(local, process, *words):
    return local.ranktop_json("stack", "--locals", f"pid:{process.pid}", *words)


def live_and_core(local, *command):
    require_cores()
    folder = local.make_folder()
    with local.spawn(*DUMPING, *command, cwd=folder) as process:
        wait_until(lambda: "ready" in process.stdout and local.state_of(process.pid) == "S", lambda: process.stderr)
        live = look(local, process)
        process.signal("QUIT")
        process.wait()
    core = local.ranktop_json("stack", "--locals", "--core", core_in(folder))
    core_in(folder).unlink()
    return live, core


def differences(document, expected):
    found = values(document)
    return {(function, name): found[function].get(name) for function in expected for name in expected[function]
            if found[function].get(name) != expected[function][name]}


@pytest.mark.parametrize("name, expected", [("values.c", C), ("classes.cpp", CPP), ("arrays.f90", FORTRAN)])
def test_unoptimised_code_gives_every_value(local, name, expected):
    for document in live_and_core(local, build(name), "p"):
        assert differences(document, expected) == {}


@pytest.mark.parametrize("name, flags, expected, most_absent", [
    ("values.c", "-g -O2", C, 0),
    *(pytest.param(*row, marks=pytest.mark.slow) for row in [
        ("values.c", "-gdwarf-4 -O2", C, 0), ("values.c", "-g -gsplit-dwarf -O1", C, 2),
        ("values.c", "-g -O3 -flto", C, 2), ("classes.cpp", "-g -O2", CPP, 3), ("arrays.f90", "-g -O2", FORTRAN, 3),
        ("arrays.f90", "-gdwarf-4", FORTRAN, 0)])])
def test_optimised_code_gives_the_value_or_says_why_not(local, name, flags, expected, most_absent):
    for document in live_and_core(local, build(name, flags), "p"):
        wrong = differences(document, expected)
        assert all(value in ABSENT for value in wrong.values()) and len(wrong) <= most_absent, wrong


def test_registers_that_were_not_saved_give_no_value(local):
    live, core = live_and_core(local, build("values.c", "-g -O2"), "r")
    wrong = differences(live, C)
    assert set(wrong.values()) - {"[*]{0.5, ...}"} == {"<register not saved>"}, wrong
    assert differences(core, C) == {}


def test_types_and_what_is_not_declared_yet(local):
    with started(local, build("values.c"), "p") as process:
        main = {each["name"]: each for each in listed(look(local, process))["main"]}
        text = local.ranktop("stack", "--locals", f"pid:{process.pid}").stdout
    assert {name: main[name]["type"] for name in ("argv", "secret", "grid", "pointer", "big")} == {
        "argv": "char **", "secret": "const char *", "grid": "int[][]", "pointer": "Cell *", "big": "uint64_t"}
    assert [name for name in main if main[name]["argument"]] == ["argc", "argv"]
    assert not {"unset", "later"} & set(main)
    assert f"      secret = {C['main']['secret']}\n" in text and text.replace("\n", "").isprintable()


@pytest.mark.parametrize("flags", ["-O0", "-g1"])
def test_a_program_without_debug_information_gets_the_cure(local, flags):
    with started(local, build("values.c", flags), "p") as process:
        done = local.ranktop("stack", "--locals", f"pid:{process.pid}")
    assert "exchange" in done.stdout and " = " not in done.stdout
    assert "rank 0: values describes no variables: build it with -g" in done.stderr


@pytest.mark.parametrize("way, words, looks", [
    ("perf", [], 4),
    *(pytest.param(way, words, 8, marks=pytest.mark.slow) for way in WAYS for words in ([], ["deep"]))])
def test_a_running_rank_gives_values_of_one_instant(local, prefix, way, words, looks):
    seen = 0
    with started(local, build("running.c"), *words) as process:
        while seen < looks:
            found = values(json.loads(local.run(*wrapper_for(way), prefix / "bin/ranktop", "stack", "--locals",
                                                "--json", f"pid:{process.pid}").stdout))
            if "i" in found.get("check", {}):
                turn = found["main"]["turn"]
                assert (found["check"]["copy"], found["check"]["heap"], found["check"]["twice"]) == (
                    turn, f"-> {turn}", str(2 * int(turn)))
                seen += 1


@pytest.mark.parametrize("name", ["debian", *RELEASES])
def test_python(local, name):
    for document in live_and_core(local, interpreter(local, name), readable_copy("variables/objects.py")):
        assert values(document) == PYTHON
        assert {each["name"] for each in listed(document)["train"] if each["argument"]} == {
            "step", "captured", "rest", "flag", "options"}
        assert document["classes"][0]["exception"] == RAISED


@pytest.mark.slow
def test_numpy(local):
    with started(local, DEBIAN, readable_copy("variables/objects.py"), "numpy") as process:
        train = values(look(local, process))["train"]
    assert (train["field"], train["small"], train["scalar"]) == (
        "[4,3]{3.0, 7.0, 11.0, 2.0, 6.0, 10.0, 1.0, 5.0, ...}", "[2]{-1, 2}", "0.1")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["debian", "3.9", "3.14"])
def test_running_python_gives_values_of_one_instant(local, name):
    with started(local, interpreter(local, name), readable_copy("variables/objects.py"), "spin") as process:
        for _ in range(15):
            spin = values(look(local, process))["spin"]
            turn = int(spin["turn"])
            assert spin["pair"] in (f"[{turn}, '{turn}']", f"[{turn - 1}, '{turn - 1}']")


def test_why_names_the_exception_and_keeps_its_message_out(local):
    folder = local.make_folder()
    with started(local, DEBIAN, readable_copy("variables/objects.py")) as process:
        job = f"pid:{process.pid}"
        assert f"handling {RAISED}" in local.ranktop("why", job, "--window", "1", status=None).stdout
        local.ranktop("record", job, "-o", folder / "recording", "--for", "2")
    replayed = local.ranktop("why", "--from", folder / "recording", "--window", "1", status=None).stdout
    assert f"handling {RAISED}" in replayed
    assert "hunter" not in replayed + local.run("zcat", "-f", folder / "recording").stdout


def test_the_dashboard_shows_them_on_a_key(local):
    with started(local, build("values.c"), "p") as process:
        with local.terminal("ranktop", f"pid:{process.pid}", columns=80, rows=24) as terminal:
            terminal.wait_for("park")
            terminal.keys("s")
            terminal.wait_for("=>", "v variables")
            terminal.keys("v")
            terminal.wait_for("how = 112")
            terminal.keys("Up", "Up", "Up")
            terminal.wait_for("argc = 2")
            terminal.keys("NPage")
            terminal.wait_for(r'secret = "hunter2 \x1b[31m')
            terminal.keys("v")
            terminal.wait_gone("hunter2 \\x1b")


def test_refusals(local):
    assert "snapshot holds no variables" in local.ranktop("stack", "--locals", "--from", "x", status=2).stderr
    assert re.search("dot has no place.*json", local.ranktop("stack", "--locals", "--format=dot", status=2).stderr)


@pytest.mark.slow
def test_why_names_the_exception_that_hangs_a_job_in_close(local):
    if local.run(DEBIAN, "-c", "import h5py; assert h5py.get_config().mpi", status=None,
                 env={"H5PY_ALWAYS_USE_MPI": "1", **MPI_ENVIRONMENT}).returncode:
        pytest.skip("python3-h5py-mpi is not installed")
    script = "variables/failed_write.py"
    with local.spawn("mpirun.openmpi", "--oversubscribe", "-n", 2, DEBIAN, readable_copy(script),
                     cwd=local.make_folder(), env=MPI_ENVIRONMENT) as mpirun:
        job = f"pid:{mpirun.pid}"
        wait_until(lambda: mpirun.stdout.count("rank") == 2, lambda: mpirun.stderr)
        wait_until(lambda: "close" in local.ranktop("stack", job, status=None).stdout)
        text = local.ranktop("why", job, "--window", "1", status=None).stdout
    raised = f"rank 1 is handling ValueError raised in <module>, failed_write.py:{line_of(script, 'int(')}"
    assert text.splitlines()[0].endswith(raised), text
    assert "hunter2" not in text
