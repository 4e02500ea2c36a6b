"""The dashboard's views and prompts, on the demo's real job of 8 ranks in which rank 5 is stuck."""

import re

import pytest

from harness import wait_until

QUICK = ("--window", "1", "--interval", "0.3")


def on_cursor(pattern):
    return re.compile(rf"^>[ *!]* +{pattern}", re.M)


def rank_rows(screen):
    """The rank numbers and pids in the table, from the top."""
    return {int(rank): int(pid) for rank, pid in re.findall(r"^[> *!]+(\d) +\S+ +(\d+) ", screen, re.M)}


def wait_for_rows(terminal, numbers):
    """The pids of exactly these ranks, in this order. A capture may show a frame's header before its rows."""
    return rank_rows(terminal.wait_until(lambda screen: list(rank_rows(screen)) == list(numbers), f"ranks {numbers}"))


@pytest.fixture(scope="module")
def demo(local):
    with local.terminal("ranktop", "demo", "--no-mpi", *QUICK, columns=80, rows=24,
                        env={"MY_TOKEN": "hunter2"}) as terminal:
        screen = terminal.wait_for("HUNG for", "aaaaaBaa")
        terminal.job = re.search(r"pid:\d+", screen)[0]
        terminal.pids = wait_for_rows(terminal, range(8))
        yield terminal
        terminal.keys("C-c")
        assert terminal.wait_exit() == 0


@pytest.fixture
def ranks(demo):
    """The demo's ranks view, opened afresh."""
    demo.resize(80, 24)
    demo.keys("2")
    demo.wait_for(re.compile(r"^ +JOB +NAME", re.M))
    demo.keys("4")
    demo.wait_for("HUNG for", on_cursor("0 "))
    return demo


def test_80_columns_tell_who_is_stuck_where_and_the_keys(ranks):
    screen = ranks.wait_for(re.compile(r"!   5 .* running .* futex wait +await_halo +heat\.c:\d+"),
                            re.compile(r" 7 .* running .* MPI_Allreduce +residual +heat\.c:\d+"))
    assert list(rank_rows(screen)) == list(range(8))
    assert "a letter per rank:  a=MPI_Allreduce  B=await_halo" in screen
    for hint in ("Enter rank", "s stack", "w why", "m map", "x signal", "K kill hung", "? help", "q quit"):
        assert hint in "".join(screen.splitlines()[-2:])
    ranks.resize(200, 50)
    ranks.wait_for(re.compile(r"PID +PROGRAM +STATE +CPU% +WAIT% +HISTORY +RSS"), "Stack of rank 0", "p pause")


def test_meters_and_the_load_of_nodes(ranks):
    ranks.wait_for(re.compile(r"Cores\[.*\d of \d+ busy\] Memory\[.*\d[MG].*\]"), "no known limit]", "% of the time]")
    ranks.keys("3")
    ranks.wait_for(re.compile(r"LOAD +FREE +DISK/s +NET/s"), on_cursor(r"\S+ +up .*\d\.\d/\d+ +[\d.]+[MGT] "))


def test_wait_tells_the_rank_that_works_from_those_that_wait(local):
    with local.terminal("ranktop", "demo", "spin", "--no-mpi", *QUICK, columns=80, rows=24) as terminal:
        def waiting(screen):
            return sorted(map(int, re.findall(r"^[> !]+\d .* running +\d+ +(\d+) ", screen, re.M)))

        terminal.wait_until(lambda screen: len(shares := waiting(screen)) == 8 and shares[0] < 30 < 70 < shares[1])


def test_the_job_list_flags_the_hang_and_counts_ranks(ranks):
    ranks.keys("Escape")
    ranks.wait_for(on_cursor(rf"{ranks.job} +heat .*running +HUNG .*8 running"))
    ranks.keys("1")
    ranks.wait_for("CLUSTER", "MANAGED BY")
    ranks.keys("3")
    ranks.wait_for(on_cursor(r"\S+ +up .*local"))


def test_the_stack_shows_its_source_and_opens_folds(ranks):
    ranks.keys("n", "s")
    screen = ranks.wait_for("rank 5 > stack", on_cursor(r"\d+ +await_halo"), re.compile(r"=> +\d+ .*sem_wait"))
    assert "of start-up" in screen and "_start" not in screen
    ranks.keys("Up")
    ranks.wait_for(re.compile(r"=> +\d+ +await_halo\(\);"))
    ranks.keys("g", "Enter")
    ranks.wait_for("_start")
    ranks.keys("n")
    ranks.wait_for("rank 6 > stack", on_cursor(r"\d+ +residual"))


def test_a_rank_shows_its_detail_and_masks_secrets_until_asked(ranks):
    ranks.keys("Enter")
    ranks.wait_for(re.compile(r"command .*heat halo", re.S), "binding", "Threads (1)", "Open files")
    ranks.type("/my_token\r")
    assert "hunter2" not in ranks.wait_for("MY_TOKEN=")
    ranks.keys("v")
    ranks.wait_for("MY_TOKEN=hunter2")
    ranks.keys("v")
    ranks.wait_gone("hunter2")


def test_without_source_the_frames_get_the_room_and_offsets(local):
    with (local.spawn("sleep", "600") as sleeper,
          local.terminal("ranktop", f"pid:{sleeper.pid}", *QUICK, columns=80, rows=24) as terminal):
        terminal.wait_for(on_cursor("0 "))
        terminal.keys("s")
        screen = terminal.wait_for("no source lines", "clock_nanosleep", re.compile(r"sleep\+0x[0-9a-f]+"))
        assert "??" not in screen and "─ source" not in screen


OPENS_FILES = """
import os, socket, time
pipe = os.pipe()
server = socket.create_server(("127.0.0.1", 0))
client = socket.create_connection(server.getsockname())
os.write(os.open("result", os.O_WRONLY | os.O_CREAT), b"12345")
print(server.getsockname()[1], flush=True)
time.sleep(600)
"""


def test_real_files_come_first_with_their_positions_and_sockets_have_peers(local):
    with local.spawn("python3", "-c", OPENS_FILES, cwd=local.make_folder()) as program:
        port = wait_until(lambda: program.stdout.strip())
        with local.terminal("ranktop", f"pid:{program.pid}", *QUICK, columns=160, rows=50) as terminal:
            terminal.wait_for(on_cursor("0 "))
            terminal.keys("Enter")
            wanted = ["/result  writing at byte 5", f"listening on 127.0.0.1:{port}", f"TCP to 127.0.0.1:{port}", "3 pipe:["]
            screen = terminal.wait_for(*wanted)
            assert sorted(wanted, key=screen.index) == wanted


def test_the_tree_puts_the_odd_branch_first_and_selects_ranks(ranks):
    ranks.keys("t")
    screen = ranks.wait_for(re.compile(r"1 !5 +├─ solve"), re.compile(r"7  0-4,6-7 +└─ solve"))
    assert screen.index("├─ solve") < screen.index("└─ solve")
    ranks.keys("Left")
    assert "MPI_Allreduce " not in ranks.wait_for("closed").split("CALLS")[1]
    ranks.keys("Right", "G", "Enter")
    ranks.wait_for("ranks 0-4,6-7", "7 marked")
    wait_for_rows(ranks, [0, 1, 2, 3, 4, 6, 7])
    ranks.keys("Escape")
    ranks.wait_for("> tree")
    ranks.keys("f", "T", "g")
    ranks.wait_for("all threads, unfolded", "_start")


def test_why_map_log_events_and_help(ranks):
    ranks.keys("w")
    ranks.wait_for("Evidence", re.compile(r"suspects +rank 5"), re.compile(r"B 1 rank .*await_halo"))
    ranks.keys("m", "n")
    ranks.wait_for("a  a  a  a  a [B] a  a", "by class", " rank 5 on")
    ranks.keys("c")
    ranks.wait_for("by CPU", "100%")
    ranks.keys("c")
    ranks.wait_for("by memory")
    ranks.keys("l")
    ranks.wait_for("step 3 residual", "following")
    ranks.keys("e")
    ranks.wait_for(re.compile(r"verdict .*rank 5 .*hung"))
    ranks.keys("4", "?")
    ranks.wait_for("show this rank in full")
    ranks.keys("PageDown")
    ranks.wait_for("kill the hung ranks")
    ranks.keys("G")
    ranks.wait_for("file and line, or its module")
    ranks.keys("?")
    ranks.wait_for(on_cursor("0 "))


def test_the_cursor_follows_its_rank_through_filter_and_sort(ranks):
    ranks.keys("j", "j")
    ranks.keys(">", "I")
    ranks.wait_for("RANK▾", on_cursor("2 "))
    wait_for_rows(ranks, [7, 6, 5, 4, 3, 2, 1, 0])
    ranks.type("/1-5 !AWAIT\r")
    ranks.wait_for(" /1-5 !AWAIT ", "q quit")
    wait_for_rows(ranks, [4, 3, 2, 1])
    ranks.type("/zzz\r")
    ranks.wait_for("Nothing matches 'zzz'")
    ranks.keys("Escape")
    ranks.wait_until(lambda screen: len(rank_rows(screen)) == 8)


def test_the_mouse_selects_sorts_and_presses_keys(ranks):
    def click(text):
        lines = ranks.screen().splitlines()
        y = max(number for number, line in enumerate(lines) if text in line)
        place = f"0;{lines[y].index(text) + 1};{y + 1}"
        ranks.type(f"\033[<{place}M\033[<{place}m")

    click(str(ranks.pids[3]))
    ranks.wait_for(on_cursor("3 "))
    click("WHERE")
    ranks.wait_for("WHERE▴")
    click("s stack")
    ranks.wait_for("rank 3 > stack")


def test_marked_ranks_get_a_typed_signal_only_after_y(ranks, local):
    def stopped():
        return [rank for rank, pid in ranks.pids.items() if local.state_of(pid) == "T"]

    ranks.keys("Space", "Down", "Space", "x")
    ranks.wait_for("What to do with 2 marked ranks?")
    for refusal in ("Enter", "Y"):
        ranks.keys("s")
        ranks.wait_for("Send STOP to 2 ranks", f"ranks 0,2 (pids {ranks.pids[0]}, {ranks.pids[2]})")
        ranks.keys(refusal)
        ranks.wait_for("Nothing was sent")
        ranks.keys("x")
    assert stopped() == []
    ranks.keys("o")
    ranks.wait_for("Name or number")
    ranks.type("nosuch\r")
    ranks.wait_for("no signal 'nosuch'")
    ranks.keys("C-u")
    ranks.wait_gone("nosuch")
    ranks.type("sigstop\r")
    ranks.wait_for("Send STOP")
    press_until_accepted(ranks, "STOP reached 2 of 2 ranks")
    wait_until(lambda: stopped() == [0, 2])
    ranks.keys("x", "c", "y")
    ranks.wait_for("CONT reached 2 of 2 ranks")
    wait_until(lambda: stopped() == [])
    ranks.wait_for("aaaaaBaa")


def press_until_accepted(terminal, outcome):
    """A y on the heels of a burst of text counts as part of it, and the prompt asks again."""
    terminal.wait_until(lambda screen: outcome in screen or terminal.keys("y"), outcome)


@pytest.mark.parametrize("marked", [True, False])
def test_a_paste_is_never_taken_as_keys(ranks, local, marked):
    def paste(text):
        ranks.paste(text) if marked else ranks.type(text)

    paste("Ky xKy q\n")
    assert "Kill rank" not in ranks.wait_for("Pasted text is not taken as keys")
    ranks.keys("K")
    ranks.wait_for("Kill rank 5")
    paste("y" if marked else "yes, certainly")
    ranks.wait_for("Pasted text is not taken as keys", "Kill rank 5")
    ranks.keys("n")
    ranks.wait_for("Nothing was sent")
    assert all(local.state_of(pid) for pid in ranks.pids.values())


def test_pause_and_a_window_of_a_few_cells(ranks):
    ranks.keys("p")
    ranks.wait_for("PAUSED")
    ranks.keys("p")
    ranks.wait_gone("PAUSED")
    for size in ((1, 1), (5, 3), (14, 9)):
        ranks.resize(*size)
        for key in ("Enter", "s", "t", "w", "m", "c", "l", "e", "?", "3", "1", "4", "x", "t", "n", "K", "n"):
            ranks.keys(key, "Down")
    ranks.resize(80, 24)
    ranks.keys("4")
    ranks.wait_for("HUNG for", "q quit")


def test_colour_is_used_unless_refused_and_ascii_where_needed(ranks, local):
    assert re.search(r"\033\[[34]8;5;", ranks.screen(colour=True))
    with local.terminal("ranktop", ranks.job, *QUICK, env={"NO_COLOR": "1", "LC_ALL": "C"}) as plain:
        assert plain.wait_for("aaaaaBaa", "HISTORY").isascii()
        plain.keys("t")
        assert plain.wait_for("+- solve", "`- solve").isascii()
        assert not re.search(r"\033\[(\d+;)*[34][0-8]", plain.screen(colour=True))


def test_a_snapshot_is_marked_and_sends_nothing(ranks, local):
    path = local.make_folder() / "job.snapshot"
    local.ranktop("save", ranks.job, "-o", path, "--window", "1", status=(0, 3))
    with local.terminal("ranktop", "open", path, columns=80, rows=24) as terminal:
        terminal.wait_for("SNAPSHOT", "HUNG for", "aaaaaBaa")
        for key in "xK":
            terminal.keys(key)
            terminal.wait_for("Signals are off")
            terminal.keys("Enter")
            terminal.wait_gone("Signals are off")
        terminal.keys("l")
        terminal.wait_for("step 3 residual", "as saved")


def test_read_only_sends_nothing(ranks, local):
    with local.terminal("ranktop", ranks.job, "--read-only") as terminal:
        terminal.wait_for("read-only", "await_halo")
        terminal.keys("x")
        terminal.wait_for("Signals are off")


def test_kill_refuses_a_healthy_job(local):
    with local.terminal("ranktop", "demo", "healthy", "--no-mpi", *QUICK) as terminal:
        pids = rank_rows(terminal.wait_until(lambda screen: "PROGRESSING" in screen and len(rank_rows(screen)) == 8))
        terminal.keys("K", "y")
        terminal.wait_for("Refused", "progressing, not hung")
        assert all(local.state_of(pid) for pid in pids.values())


def test_with_no_confirm_kill_waits_until_the_hang_is_old_enough(local):
    folder = local.make_folder()
    options = ("--no-confirm", "--hung-for", "3", "--grace", "0.5", "--report-dir", folder)
    with local.terminal("ranktop", "demo", "--no-mpi", *QUICK, *options) as terminal:
        terminal.wait_for("HUNG for")
        pids = wait_for_rows(terminal, range(8))
        terminal.keys("K")
        terminal.wait_for("1 of 1 rank ended")
        assert local.state_of(pids[5]) is None
        (report,) = folder.glob("*.txt")
        assert "await_halo" in report.read_text()


def test_kill_refuses_a_slow_job(local):
    with local.spawn("sleep", "600") as sleeper, local.terminal("ranktop", f"pid:{sleeper.pid}", *QUICK) as terminal:
        terminal.wait_for("SLOW for")
        terminal.keys("K", "y")
        terminal.wait_for("Refused", "slow, not hung")
        assert sleeper.running
