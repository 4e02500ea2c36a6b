"""ranktop stack --core, on cores that the kernel and gdb write."""

import gzip
import re

import pytest

from harness import compile_program, line_of, wait_until
from harness.cores import DUMPING, core_in, require_cores
from harness.jobs import MPI_ENVIRONMENT


def expand(ranks):
    return [rank for part in ranks.split(",") for rank in range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1)]


def own_frames(frames, name):
    return [(frame["function"], frame["line"]) for frame in frames if (frame.get("file") or "").endswith(name)]


def functions(document):
    return [frame["function"] for each in document["classes"] for frame in each["frames"]]


def dump(local, *arguments, env=None):
    """The core of a copy of abort.c's program, and that copy."""
    require_cores()
    folder = local.make_folder()
    program = local.write(local.make_folder() / "abort", compile_program("abort.c").read_bytes(), 0o755)
    local.run(*DUMPING, program, *arguments, cwd=folder, env=env, status=None)
    return core_in(folder), program


@pytest.fixture(scope="module")
def eight(local):
    """A folder with the cores of crash.c, under names that say nothing of their ranks; and each rank's core."""
    require_cores()
    folder = local.make_folder()
    command = (*DUMPING, "mpirun.openmpi", "--oversubscribe", "-n", 8, compile_program("crash.c", "openmpi"))
    with local.spawn(*command, cwd=folder, env=MPI_ENVIRONMENT) as mpirun:
        wait_until(lambda: mpirun.stdout.count("\n") == 8, lambda: mpirun.stderr)
        pids = {int(rank): pid for rank, pid in re.findall(r"rank (\d) on here pid (\d+)", mpirun.stdout)}
        wait_until(lambda: re.search(r"\[0-1,3-4,6-7\].*\n.*\n.*MPI_Barrier",
                                     text := local.ranktop("stack", f"pid:{mpirun.pid}", status=None).stdout)
                   and "MPI_Recv" in text)
        others = [pid for rank, pid in pids.items() if rank != 5]
        # Stopped, mpirun cannot end the other ranks when the first one dies.
        local.run("kill", "-STOP", mpirun.pid, *others)
        wait_until(lambda: all(local.state_of(pid) == "T" for pid in (mpirun.pid, *others)))
        local.run("kill", "-USR1", pids[5])
        local.run("kill", "-QUIT", *others)
        local.run("kill", "-CONT", *others)
        wait_until(lambda: not local.pids_of("crash"))
        cores = {rank: core_in(folder / f"rank{rank}").rename(folder / f"dump-{rank * 3 % 8}") for rank in pids}
    return folder, cores


def test_eight_cores_agree_with_gdb(local, eight):
    folder, cores = eight
    document = local.ranktop_json("stack", "--core", folder)
    assert document["missing"] == document["errors"] == []
    for rank, core in cores.items():
        gdb = local.run("gdb", "-nx", "-batch", "-iex", "set debug-file-directory /nonexistent", "-ex",
                        "thread apply all bt", compile_program("crash.c", "openmpi"), core).stdout
        theirs = [[(name, int(line)) for name, line in re.findall(r"(\w+) \(.*\) at crash.c:(\d+)", thread)][::-1]
                  for thread in gdb.split("\nThread ")[1:]]
        ours = [own_frames(each["frames"], "crash.c") for each in document["classes"] if rank in expand(each["ranks"])]
        assert sorted(ours) == sorted(theirs) and any(ours)
    assert {each["rank"]: (each["file"], each["signal"]) for each in document["cores"]} == {
        rank: (str(core), "SEGV" if rank == 5 else "QUIT") for rank, core in cores.items()}


def test_the_crashed_thread_leads_the_tree(local, eight):
    text = local.ranktop("stack", "--core", *eight[1].values()).stdout
    assert re.search(r"\[5\].*SIGSEGV", text) and re.search(r"\[0-4,6-7\].*SIGQUIT", text)
    assert text.index(f"store  crash.c:{line_of('crash.c', 'the fault')}") < text.index("main  crash.c")
    assert "[0-1,3-4,6-7] 6 ranks" in text


def test_one_core_of_a_job_misses_no_rank(local, eight):
    document = local.ranktop_json("stack", "--core", eight[1][2])
    assert {each["ranks"] for each in document["classes"]} == {"2"} and "MPI_Recv" in functions(document)


@pytest.mark.parametrize("variables, rank", [
    ({"SLURM_JOB_ID": 9, "SLURM_STEP_ID": 0, "SLURM_PROCID": 41}, 41),
    ({"SLURM_JOB_ID": 9, "SLURM_STEP_ID": 0, "SLURM_PROCID": 1, "TORCHELASTIC_RUN_ID": "x", "RANK": 12}, 12),
    ({"PMI_RANK": 7}, 7),
    ({}, 0),
])
def test_the_rank_comes_from_the_environment(local, variables, rank):
    core, _ = dump(local, "0", "PMI_RANK=3", env=variables)
    assert local.ranktop_json("stack", "--core", core)["classes"][0]["ranks"] == str(rank)


def test_a_moved_or_rebuilt_program(local):
    core, program = dump(local)
    end = ("give_up", line_of("abort.c", "the end"))
    right = local.write(local.make_folder() / "renamed", program.read_bytes())
    local.write(program, compile_program("abort.c", flags=("-g", "-O1")).read_bytes())

    rebuilt = local.ranktop_json("stack", "--core", core, status=3)
    assert "build id" in rebuilt["errors"][0]["message"] and "--exe" in rebuilt["errors"][0]["message"]
    assert "give_up" not in functions(rebuilt) and "abort" in functions(rebuilt)
    assert "build id" in local.ranktop("stack", "--core", core, "--exe", program, status=1).stderr
    assert end in own_frames(local.ranktop_json("stack", "--core", core, "--exe", right)["classes"][0]["frames"], "abort.c")

    program.unlink()
    assert "No such file" in local.ranktop("stack", "--core", core, status=3).stderr
    right.rename(core.parent / "abort")
    assert "give_up" in functions(local.ranktop_json("stack", "--core", core))


def test_a_cut_core_gives_what_it_holds(local):
    core, _ = dump(local)
    whole = core.read_bytes()
    last = local.ranktop_json("stack", "--core", core)["classes"][0]["frames"][-1]
    local.write(core, whole[:len(whole) // 2])
    document = local.ranktop_json("stack", "--core", core, status=3)
    assert "is cut" in document["errors"][0]["message"]
    assert document["classes"][0]["frames"][-1] == last and document["cores"][0]["signal"] == "ABRT"
    local.write(core, whole[:200])
    assert "cut" in local.ranktop("stack", "--core", core, status=1).stderr


def test_files_that_are_no_cores(local):
    core, program = dump(local)
    empty = local.write(core.parent / "core.1", b"")
    packed = local.write(core.parent / "core.2.gz", gzip.compress(b"core"))
    local.write(core.parent / "core.c", "int core;")
    for path, cause in [(empty, "empty"), (packed, "gunzip"), (program, "--exe"), ("absent", "No such file"),
                        (program.parent, "no core file")]:
        assert cause in local.ranktop("stack", "--core", path, status=1).stderr
    document = local.ranktop_json("stack", "--core", core.parent, core, status=3)
    assert len(document["cores"]) == 1
    assert [error["source"] for error in document["errors"]] == [str(empty), str(packed)]
    local.ranktop("stack", "--core", status=2)
    local.ranktop("stack", "--exe", program, status=2)


def test_a_large_core_is_not_read_whole(local):
    core, _ = dump(local, "4")
    assert core.stat().st_size > 4 << 30
    script = 'ranktop stack --core "$0" && grep rchar /proc/$$/io'
    done = local.run("sh", "-c", script, core)
    core.unlink()
    assert "give_up" in done.stdout and int(done.stdout.split()[-1]) < 50 << 20


def test_a_core_from_gdb_has_no_signal(local):
    folder = local.make_folder()
    # gdb starts the program itself, so that Yama allows it.
    local.run("gdb", "-nx", "-batch", "-ex", "break give_up", "-ex", "run", "-ex", "gcore taken",
              compile_program("abort.c"), cwd=folder, env={"PMI_RANK": 6})
    document = local.ranktop_json("stack", "--core", folder)
    assert functions(document)[-2:] == ["main", "give_up"]
    assert (document["cores"][0]["rank"], document["cores"][0]["signal"]) == (6, None)
