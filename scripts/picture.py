"""picture.py FOLDER [NAME...]: draws the dashboard, as a terminal shows it on the demo's jobs, into SVG files."""

import re
import sys
from dataclasses import dataclass, replace
from html import escape
from pathlib import Path
from typing import Iterator

from harness import LocalHost

COLUMNS = 110
CELL_WIDTH, CELL_HEIGHT, MARGIN = 8.4, 18, 12
INK, PAPER = "#d8dee9", "#161b22"
BASIC_COLOURS = ["#161b22", "#e5534b", "#57ab5a", "#d4a72c", "#539bf5", "#b083f0", "#39c5cf", "#d8dee9",
                 "#636e7b", "#ff938a", "#6bc46d", "#eac55f", "#6cb6ff", "#dcbdfb", "#56d4dd", "#ffffff"]


@dataclass(frozen=True)
class Style:
    ink: str = INK
    paper: str = PAPER
    bold: bool = False
    dim: bool = False
    reverse: bool = False


SWITCHES = {0: vars(Style()), 1: {"bold": True}, 2: {"dim": True}, 7: {"reverse": True},
            22: {"bold": False, "dim": False}, 27: {"reverse": False}, 39: {"ink": INK}, 49: {"paper": PAPER}}


def colour(index: int) -> str:
    """One of a terminal's 256 colours."""
    if index < 16:
        return BASIC_COLOURS[index]
    if index >= 232:
        return "#" + f"{8 + 10 * (index - 232):02x}" * 3
    levels = ((index - 16) // step % 6 for step in (36, 6, 1))
    return "#" + "".join(f"{level and 55 + 40 * level:02x}" for level in levels)


def restyle(style: Style, sequence: str) -> Style:
    codes = (int(code or 0) for code in sequence.split(";"))
    for code in codes:
        part = "ink" if code // 10 in (3, 9) else "paper"
        if code in SWITCHES:
            style = replace(style, **SWITCHES[code])
        elif code in (38, 48):
            next(codes)
            style = replace(style, **{part: colour(next(codes))})
        elif code // 10 in (3, 4, 9, 10):
            style = replace(style, **{part: colour(code % 10 + 8 * (code >= 90))})
    return style


def draw_run(text: str, column: int, row: int, style: Style) -> Iterator[str]:
    ink, paper = (style.paper, style.ink) if style.reverse else (style.ink, style.paper)
    top = row * CELL_HEIGHT
    if paper != PAPER:
        yield (f'<rect x="{column * CELL_WIDTH:.1f}" y="{top}" width="{len(text) * CELL_WIDTH:.1f}" '
               f'height="{CELL_HEIGHT}" fill="{paper}" shape-rendering="crispEdges"/>')
    looks = ' font-weight="bold"' * style.bold + ' opacity=".65"' * style.dim
    for word in re.finditer(r"\S+", text):
        yield (f'<text x="{(column + word.start()) * CELL_WIDTH:.1f}" y="{top + 14}" fill="{ink}"{looks} '
               f'textLength="{len(word[0]) * CELL_WIDTH:.1f}">{escape(word[0])}</text>')


def draw_screen(capture: str) -> Iterator[str]:
    style = Style()
    for row, line in enumerate(capture.splitlines()):
        column = 0
        for sequence, text in re.findall(r"\x1b\[([\d;]*)m|([^\x1b]+)", line):
            if text:
                yield from draw_run(text, column, row, style)
                column += len(text)
            else:
                style = restyle(style, sequence)


def to_svg(capture: str) -> str:
    width, height = round(COLUMNS * CELL_WIDTH) + 2 * MARGIN, len(capture.splitlines()) * CELL_HEIGHT + 2 * MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="14">',
        f'<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})">', *draw_screen(capture), "</g></svg>\n"])


def capture_hang() -> str:
    with LocalHost() as host, host.terminal("ranktop", "demo", columns=COLUMNS, rows=17) as terminal:
        terminal.wait_for(re.compile(r"HUNG for [1-9]\ds"), "await_halo")
        return terminal.tmux("capture-pane", "-p", "-e", "-N")


def capture_profile() -> str:
    with LocalHost() as host, host.terminal("ranktop", "demo", "straggler", columns=COLUMNS, rows=20) as terminal:
        terminal.wait_for("heat.c")
        terminal.keys("P")
        terminal.wait_for("while it is in", re.compile(r" [1-9]\d s, \d+ samples"))
        return terminal.tmux("capture-pane", "-p", "-e", "-N")


PICTURES = {"dashboard": capture_hang, "profile": capture_profile}

if __name__ == "__main__":
    for name in sys.argv[2:] or PICTURES:
        Path(sys.argv[1], f"{name}.svg").write_text(to_svg(PICTURES[name]()))
