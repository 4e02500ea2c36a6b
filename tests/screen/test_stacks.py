"""The agent's stacks of real processes: against gdb's, and where the program or its files are awkward."""

import json
import re
from pathlib import Path

import pytest

from harness import line_of, readable_copy, wait_until
from harness.agent import INLINED, Agent, functions, look_once
from harness.stacks import build, started, wait_ready

WAIT_LINE = line_of("stacks/awkward.c", "the wait")
LIBRARY = ("-g", "-O0", "-shared", "-fPIC")


def settled(host, pid, running=0):
    """Looks once all threads but `running` of them are asleep, and those have had time to reach their loops."""

    def at_rest():
        stats = [path.read_text().rpartition(") ")[2].split() for path in Path(f"/proc/{pid}/task").glob("*/stat")]
        awake = [fields for fields in stats if fields[0] not in "STtD"]
        return len(awake) == running and all(int(fields[11]) > 0 for fields in awake)

    wait_until(at_rest, "the threads to rest", interval=0.005)
    look = look_once(host, pid)
    assert look.threads, look
    return look


def main_thread(host, pid):
    look = settled(host, pid)
    assert look.obstacle is None
    return look.threads[0]


def own_frames(thread, module):
    return [(frame.function, frame.line) for frame in thread.frames if frame.module == module][1:]


def gdb_stacks(host, pid):
    settings = ["debug-file-directory", "backtrace past-main on", "auto-load off"]
    output = host.run("gdb", "-batch", "-nx", *(word for each in settings for word in ("-iex", f"set {each}")),
                      "-p", pid, "-x", readable_copy("stacks/gdb_stacks.py")).stdout
    return json.loads(output.rpartition("STACKS")[2].splitlines()[0])


def as_gdb_shows(look):
    return {str(thread.tid): [[frame.function, frame.file, frame.line] if frame.file else None
                              for frame in thread.frames] for thread in look.threads}


def copy_of(host, program):
    return host.write(host.make_folder() / program.name, program.read_bytes(), 0o755)


def replace(host, path, program):
    path.unlink()
    host.write(path, program.read_bytes(), 0o755)


@pytest.mark.parametrize("source, flags", [
    *((source, (level,)) for source in ("shapes.c", "classes.cpp", "modules.f90") for level in ("-O0", "-O2")),
    ("shapes.c", ("-O0", "-fstack-clash-protection", "-fcf-protection")),
    ("shapes.c", ("-O2", "-static")),
    ("shapes.c", ("-O2", "-fno-asynchronous-unwind-tables")),
    ("shapes.c", ("-O2", "-fno-omit-frame-pointer", "-no-pie", "-gdwarf-4", "-gz")),
], ids=lambda value: value if isinstance(value, str) else "".join(value))
def test_equals_gdb(local, source, flags):
    with started(local, build(source, "-g", *flags)) as process:
        look = settled(local, process.pid, running=source == "shapes.c")
        assert [thread for thread in look.threads if thread.cut] == []
        assert as_gdb_shows(look) == gdb_stacks(local, process.pid)


def test_marks_inlined_and_signal_frames(local):
    with started(local, build("shapes.c", "-g", "-O2")) as process:
        threads = settled(local, process.pid, running=1).threads
    assert {frame.function for each in threads for frame in each.frames if frame.flags & INLINED} == {"park", "spin"}
    (signalled,) = [functions(thread) for thread in threads if "signalled" in functions(thread)]
    assert signalled[-4:] == ["<signal handler called>", "handler", "park", "epoll_wait"]


@pytest.mark.parametrize("source, names", [
    ("classes.cpp", ["main", "solver::Driver::run", "solver::(anonymous namespace)::iterate",
                     "solver::Grid<double>::step"]),
    ("modules.f90", ["main", "MAIN", "relax_", "halo::exchange"]),
])
def test_names_without_debug_information(local, source, names):
    program = build(source, "-O0")
    with started(local, program) as process:
        assert own_frames(main_thread(local, process.pid), program.name) == [(name, 0) for name in names]


@pytest.mark.parametrize("flags", [(), ("-static",)])
def test_stripped(local, flags):
    with started(local, build("awkward.c", "-O2", "-s", *flags)) as process:
        thread = main_thread(local, process.pid)
    assert not thread.cut and len(thread.frames) >= 6
    names = {frame.function for frame in thread.frames if frame.module == "awkward"}
    if flags:  # a static program has no index of its functions
        assert names == {"??"}
    else:
        symbols = local.run("nm", build("awkward.c", "-O2")).stdout
        start = int(re.search(r"(\w+) T main$", symbols, re.M)[1], 16)
        assert f"awkward+{start:#x}" in names and "??" not in names


def test_too_deep_a_stack_keeps_its_inner_frames_and_is_marked(local):
    with started(local, build("awkward.c"), "deep") as process:
        thread = main_thread(local, process.pid)
    assert thread.cut and len(thread.frames) == 1024 and "wait_here" in functions(thread)[-4:]


def test_code_without_unwind_rules_is_marked_as_cut(local):
    with started(local, build("awkward.c", "-O2", "-fno-asynchronous-unwind-tables")) as process:
        thread = main_thread(local, process.pid)
    assert thread.cut and functions(thread)[0] == "wait_here"


def test_crash_handler_on_its_own_stack(local):
    with started(local, build("awkward.c"), "crash") as process:
        names = functions(main_thread(local, process.pid))
    assert names[names.index("main"):][:6] == ["main", "call_nowhere", "??", "<signal handler called>", "on_crash",
                                               "wait_here"]


def test_vdso(local):
    with started(local, build("awkward.c"), "clock") as process, Agent(local, [process.pid]) as agent:

        def in_vdso():
            thread = agent.look()[0].threads[0]
            assert not thread.cut and "read_clock" in functions(thread)
            return thread.frames[-1].module == "[vdso]"

        for _ in range(20):
            wait_until(in_vdso, interval=0.001)


def test_many_threads(local):
    with started(local, build("awkward.c"), "threads", 300) as process:
        threads = settled(local, process.pid).threads
    assert threads[0].tid == process.pid
    assert [functions(thread)[-2:] for thread in threads[1:]] == [["idle", "pause"]] * 299


def test_program_rebuilt_then_deleted(local):
    program = copy_of(local, build("awkward.c"))
    with started(local, program) as process:
        replace(local, program, build("awkward.c", "-g", "-DWAITER=rebuilt"))
        assert own_frames(main_thread(local, process.pid), "awkward")[-1] == ("wait_here", WAIT_LINE)
        program.unlink()
        assert own_frames(main_thread(local, process.pid), "awkward")[-1] == ("wait_here", WAIT_LINE)


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_rebuilt_library_is_read_from_memory(local, hash_style):
    library = copy_of(local, build("awkward.c", *LIBRARY, "-DWAITER=first", f"-Wl,--hash-style={hash_style}"))
    with started(local, build("awkward.c"), "plugins", library, "first") as process:
        replace(local, library, build("awkward.c", *LIBRARY, "-DWAITER=other"))
        thread = main_thread(local, process.pid)
    assert not thread.cut and own_frames(thread, "awkward")[-1] == ("first", 0)


def follow_to_next_wait(agent, process, name):
    process.signal("USR1")
    wait_ready(process, times=2)
    assert name in functions(agent.look()[0].threads[0])


def test_another_library_at_the_same_address(local):
    first, other = (build("awkward.c", *LIBRARY, f"-DWAITER={name}") for name in ("first", "other"))
    with started(local, build("awkward.c"), "plugins", first, "first", other, "other") as process:
        with Agent(local, [process.pid]) as agent:
            assert "first" in functions(agent.look()[0].threads[0])
            follow_to_next_wait(agent, process, "other")


def test_exec(local):
    first, other = (build("awkward.c", "-g", "-static", f"-DWAITER={name}") for name in ("first", "other"))
    with started(local, first, "exec", other) as process, Agent(local, [process.pid]) as agent:
        assert "first" in functions(agent.look()[0].threads[0])
        follow_to_next_wait(agent, process, "other")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_link(local, build_id):
    flags = ("-g", f"-Wl,--build-id={build_id}")
    program = copy_of(local, build("awkward.c", *flags))
    debug = program.with_suffix(".debug")
    local.run("objcopy", "--only-keep-debug", program, debug)
    local.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", program)
    with started(local, program) as process:
        assert own_frames(main_thread(local, process.pid), "awkward")[-1] == ("wait_here", WAIT_LINE)
        local.run("objcopy", "--only-keep-debug", build("awkward.c", *flags, "-DWAITER=stale"), debug)
        name, line = own_frames(main_thread(local, process.pid), "awkward")[-1]
        assert name.startswith("awkward+0x") and line == 0


def test_own_namespaces_with_a_debug_file_by_build_id(local):
    """In the container, the program's path and /usr/lib/debug hold other files than outside."""
    unshare = ("unshare", "--user", "--map-root-user", "--mount", "--pid", "--fork")
    if local.run(*unshare, "true", status=None).returncode != 0:
        pytest.skip("user namespaces are not allowed here")
    decoy = copy_of(local, build("awkward.c", "-g", "-DWAITER=decoy"))
    real = build("awkward.c", "-g", "-Wl,--build-id=0xabcdef12")
    script = f"""mount -t tmpfs none {decoy.parent} && mount -t tmpfs none /usr/lib/debug &&
        install -D {real} /usr/lib/debug/.build-id/ab/cdef12.debug && strip -o {decoy} {real} && exec {decoy}"""
    with started(local, *unshare, "sh", "-c", script) as process:
        pid = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
        assert own_frames(main_thread(local, pid), "awkward")[-1] == ("wait_here", WAIT_LINE)


def test_stopped_process_stays_stopped(local):
    with started(local, build("awkward.c"), "clock") as process:
        process.signal("STOP")
        thread = main_thread(local, process.pid)
        assert not thread.cut and "read_clock" in functions(thread)
        wait_until(lambda: local.state_of(process.pid) == "T")
        process.signal("CONT")
        wait_until(lambda: local.state_of(process.pid) == "R")


def test_a_stopped_sleeper_is_not_woken_by_each_look(local):
    """A wake would show it as running for a moment, and its job as not hung."""
    with local.spawn("sleep", "600") as process:
        status = Path(f"/proc/{process.pid}/status")
        wait_until(lambda: status.read_text().startswith("Name:\tsleep") and local.state_of(process.pid) == "S")
        process.signal("STOP")
        wait_until(lambda: local.state_of(process.pid) == "T")
        switches = lambda: int(status.read_text().split("\nvoluntary_ctxt_switches:")[1].split()[0])
        before = switches()
        local.ranktop("record", f"pid:{process.pid}", "-o", local.make_folder() / "stopped.gz", "--for", "1.5s")
        assert switches() - before <= 2  # one stop may be needed to unwind it
        process.signal("KILL")


def test_uninterruptible_wait(local):
    with started(local, build("awkward.c"), "vfork") as process:
        thread = main_thread(local, process.pid)
    assert thread.state == "D" and not thread.cut and functions(thread)[-2:] == ["wait_for_vfork", "vfork"]


def test_non_dumpable(local):
    with started(local, build("awkward.c"), "undumpable") as process:
        look = settled(local, process.pid)
    assert "not dumpable" in look.obstacle and look.threads[0].frames == []


def test_debugger_is_named_and_sleeping_threads_are_still_read(local):
    with started(local, build("shapes.c")) as process:
        settled(local, process.pid, running=1)
        with local.spawn("gdb", "-batch", "-nx", "-readnever", "-p", process.pid,
                         "-ex", "shell echo ready; sleep 600") as gdb:
            wait_ready(gdb)
            look = look_once(local, process.pid)
    assert f"a debugger is attached, pid {gdb.pid} (gdb)" in look.obstacle
    assert not look.threads[0].cut and "recurse" in functions(look.threads[0])
