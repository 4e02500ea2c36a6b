#!/usr/bin/env python3
"""Checks that includes go one way: down the list of folders, and never in a circle.

Usage: check_includes.py [ROOT]
"""
import os
import re
import sys
from pathlib import Path
from typing import Iterator, NamedTuple

LAYERS = ("tui", "backend", "rmgr")

# A folder may include only itself and the folders of later rows. A file belongs to the deepest one that holds it.
ROWS = (
    "tui/cli",
    "tui/views",
    "backend/commands",
    "backend/monitor",
    "backend/snapshot",
    "backend/transport",
    "backend/agent",
    "backend/agent/sensors",
    "backend/agent/capture",
    "backend/inspect",
    "backend/protocol",
    "backend/judge",
    "backend/model",
    "backend/system",
    "backend/guest",
    "rmgr/schedulers rmgr/launchers rmgr/starters",
    "rmgr",
    "rmgr/base",
)
ROW_OF: dict[Path, int] = {Path(folder): number for number, row in enumerate(ROWS) for folder in row.split()}

INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')


class Include(NamedTuple):
    source: Path
    line: int
    target: Path

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: includes {self.target}"


# For each module, the modules that it includes, and one line that does so. x.c and x.h are the module x.
Graph = dict[Path, dict[Path, Include]]


def read_includes(root: Path, source: Path) -> Iterator[Include]:
    """Leaves out what is not in the tree, such as generated headers."""
    for number, line in enumerate((root / source).read_text(encoding="utf-8").splitlines(), 1):
        if match := INCLUDE.match(line):
            places = (Path(os.path.normpath(folder / match[1])) for folder in (source.parent, Path()))
            if target := next((place for place in places if (root / place).is_file()), None):
                yield Include(source, number, target)


def folder_of(path: Path) -> Path | None:
    """A layer's own row covers only the files directly in it, so that a new folder has to be given a row."""
    folders = (folder for folder in path.parents if folder == path.parent or str(folder) not in LAYERS)
    return next((folder for folder in folders if folder in ROW_OF), None)


def wrong_ways(includes: list[Include]) -> Iterator[str]:
    for include in includes:
        user, used = folder_of(include.source), folder_of(include.target)
        if user and used and user != used and ROW_OF[used] <= ROW_OF[user]:
            yield f"{include}, but {user} may not use {used}"


def shortest_circle(graph: Graph, start: Path) -> list[Include]:
    """Empty if nothing leads back to the start."""
    routes: list[tuple[Path, list[Include]]] = [(start, [])]
    seen = {start}
    for module, route in routes:
        for used, include in graph.get(module, {}).items():
            if used == start:
                return [*route, include]
            if used not in seen:
                seen.add(used)
                routes.append((used, [*route, include]))
    return []


def circles(includes: list[Include]) -> Iterator[str]:
    """One wrong include can close many circles, so only the shortest through it is told."""
    graph: Graph = {}
    for include in includes:
        user, used = include.source.with_suffix(""), include.target.with_suffix("")
        if user != used:
            graph.setdefault(user, {}).setdefault(used, include)
    reported: set[Include] = set()
    for circle in sorted((shortest_circle(graph, module) for module in graph), key=len):
        if circle and reported.isdisjoint(circle):
            reported.update(circle)
            yield "\n    ".join(["these include each other in a circle:", *map(str, circle)])


def problems(root: Path) -> list[str]:
    sources = sorted(path.relative_to(root) for layer in LAYERS for path in (root / layer).rglob("*.[ch]"))
    includes = [include for source in sources for include in read_includes(root, source)]
    unlisted = [f"{source}: its folder has no row in scripts/check_includes.py" for source in sources if not folder_of(source)]
    return [*unlisted, *wrong_ways(includes), *circles(includes)]


def main(arguments: list[str]) -> int:
    found = problems(Path(arguments[0]) if arguments else Path(__file__).resolve().parent.parent)
    for problem in found:
        print(problem, file=sys.stderr)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
