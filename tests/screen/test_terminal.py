"""The dashboard leaves the terminal as it was, says why a screen is empty, and keeps outside text as text."""

import re

import pytest

from harness import compile_program, wait_until

UNRULY = "\033]0;TITLE\007\033[2J'\"$(touch pwned)\udcff漢"


def is_restored(terminal):
    modes = [terminal.ask(name) for name in ("alternate_on", "mouse_any_flag", "keypad_cursor_flag", "cursor_flag")]
    return modes == ["0", "0", "0", "1"]


@pytest.mark.parametrize("ending", ["q", "C-c", "TERM", "ABRT", "QUIT"])
def test_every_exit_restores_the_terminal(local, ending):
    script = 'ulimit -c 0; before=$(stty -g); ranktop; [ "$(stty -g)" = "$before" ] && echo same modes; read line'
    with local.terminal("sh", "-c", script) as terminal:
        terminal.wait_for("q quit")
        assert not is_restored(terminal)
        if ending.isupper():
            local.run("kill", "-s", ending, local.run("pgrep", "-P", terminal.pid).stdout.strip())
        else:
            terminal.keys(ending)
        terminal.wait_for("same modes")
        assert is_restored(terminal)


def test_ctrl_z_gives_the_shell_a_sane_terminal_and_fg_comes_back(local):
    with local.terminal() as terminal:
        terminal.type("ranktop\r")
        terminal.wait_for("q quit")
        terminal.keys("C-z")
        terminal.wait_for("Stopped")
        assert is_restored(terminal)
        terminal.resize(90, 20)
        terminal.type("fg\r")
        terminal.wait_until(lambda screen: "q quit" in screen.splitlines()[19])
        terminal.keys("?")
        terminal.wait_for("Keys")


def test_a_closed_terminal_ends_it_even_without_a_hangup_signal(local):
    with local.terminal("sh", "-c", "setsid --wait ranktop; true") as terminal:
        terminal.wait_for("q quit")
        pid = local.run("pgrep", "-P", terminal.pid).stdout.strip()
        terminal.close()
        wait_until(lambda: not local.state_of(pid))


@pytest.mark.parametrize("words, term, status, message", [((), "dumb", 1, "TERM=xterm"),
                                                          (("pid:4194303",), "xterm", 2, "4194303")])
def test_an_error_is_left_on_the_ordinary_screen(local, words, term, status, message):
    with local.terminal("sh", "-c", 'ranktop "$@"; echo "status $?"; read line', "sh", *words,
                        env={"TERM": term}) as terminal:
        terminal.wait_for(message, f"status {status}")
        assert is_restored(terminal)


def test_a_terminal_without_a_description_is_taken_for_an_xterm(local):
    with local.terminal("ranktop", env={"TERM": "xterm-undescribed"}) as terminal:
        terminal.wait_for("q quit")
        terminal.keys("q")
        assert terminal.wait_exit() == 0


def test_a_slow_scheduler_leaves_keys_working_and_a_dead_one_is_no_empty_queue(local, prefix):
    folder = local.make_folder()
    script = f"#!/bin/sh\nwhile [ ! -e {folder}/go ]; do sleep 0.05; done\necho 'Unable to contact' >&2\nexit 1\n"
    for name in ("squeue", "sinfo", "scontrol"):
        local.write(folder / name, script, 0o755)
    with local.terminal("ranktop", "--rmgr", "slurm", "--timeout", "60",
                        env={"PATH": f"{folder}:{prefix}/bin:/usr/bin:/bin"}) as terminal:
        terminal.wait_for("Looking for jobs")
        terminal.keys("?")
        terminal.wait_for("Keys")
        terminal.keys("?")
        local.write(folder / "go", "")
        assert "No jobs" not in terminal.wait_for("does not answer", "Unable to contact")


def test_control_codes_in_names_paths_symbols_and_logs_stay_text(local):
    folder = local.make_folder()
    program = local.write(folder / UNRULY / "a\033[2Jb", compile_program("unruly.c", flags=("-O0",)).read_bytes(), 0o755)
    log = local.write(folder / UNRULY.replace("\udcff", "") / "log", f"first {UNRULY} last\n".encode(errors="surrogateescape"))
    with local.spawn("sh", "-c", 'exec "$0" "$2" >>"$1"', program, log, UNRULY, cwd=program.parent) as process:
        wait_until(lambda: local.run("ls", f"/proc/{process.pid}/task").stdout.count("\n") == 2)
        with local.terminal("ranktop", f"pid:{process.pid}", "--window", "1", columns=200, rows=50, cwd=folder) as terminal:
            shown = "?]0;TITLE??[2J'\"$(touch pwned)\ufffd漢"
            symbol = "odd?]0;TITLE?$(touch pwned)"
            terminal.wait_for("a?[2Jb", symbol)
            for key, wanted in (("Enter", shown), ("s", "thread 1 of 2"), ("Tab", "thread 2 of 2: helper?[2J"),
                                ("t", symbol), ("w", symbol), ("m", symbol), ("l", f"first {shown} last")):
                terminal.keys(key)
                terminal.wait_for(wanted)

            with log.open("a") as output:
                output.writelines(f"line {number}\n" for number in range(200))
            terminal.wait_for("line 199")
            terminal.type("/LINE 7\r")
            terminal.wait_for(re.compile(r"line 79$", re.M), "f follows")
            terminal.keys("n")
            terminal.wait_for("first ")
            log.write_text("written anew\n")
            assert "line 7" not in terminal.wait_for("written anew")
            assert "TITLE" not in terminal.ask("pane_title")
    assert not list(folder.rglob("pwned"))


def test_a_dead_scheduler_is_no_fault_of_a_process(local, prefix):
    folder = local.make_folder()
    local.write(folder / "squeue", "#!/bin/sh\necho 'Unable to contact' >&2\nexit 1\n", 0o755)
    path = {"PATH": f"{folder}:{prefix}/bin:/usr/bin:/bin"}
    with local.spawn("sleep", "600") as process:
        assert local.ranktop_json("why", f"pid:{process.pid}", "--window", "0.5", env=path, status=11)["errors"] == []
    assert "Unable to contact" in local.ranktop("ps", env=path, status=1).stderr
