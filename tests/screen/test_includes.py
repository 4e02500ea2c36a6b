"""The lint step that keeps includes going one way, tried on small made-up trees."""

import subprocess
import sys
from pathlib import Path

import pytest

CHECKER = Path(__file__).resolve().parents[2] / "scripts/check_includes.py"


def complaints(root: Path, files: dict[str, list[str]]) -> list[str]:
    """`files` gives each file's includes. Those that are only included are made empty."""
    for name in {*files, *(header for headers in files.values() for header in headers)}:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text("".join(f'#include "{header}"\n' for header in files.get(name, [])))
    done = subprocess.run([sys.executable, CHECKER, root], capture_output=True, text=True)
    assert done.returncode == (1 if done.stderr else 0)
    return [line.strip() for line in done.stderr.splitlines()]


def test_includes_that_go_down_pass(tmp_path: Path) -> None:
    assert not complaints(tmp_path, {
        "tui/cli/main.c": ["tui/views/engine/view.h", "backend/monitor/monitor.h"],
        "backend/monitor/monitor.c": ["backend/monitor/monitor.h", "backend/monitor/part.h", "backend/model/job.h"],
        "backend/monitor/part.c": ["backend/monitor/part.h", "backend/model/job.h"],
        "rmgr/schedulers/slurm.c": ["rmgr/io.h"],
        "rmgr/io.h": ["rmgr/base/text.h"],
    })


@pytest.mark.parametrize("user, used", [
    ("backend/model", "backend/judge"),
    ("backend/agent/sensors", "backend/agent"),
    ("rmgr/base", "backend/system"),
    ("rmgr/schedulers", "rmgr/launchers"),
    ("rmgr/launchers", "rmgr/schedulers"),
])
def test_an_include_upward_or_sideways_fails(tmp_path: Path, user: str, used: str) -> None:
    assert complaints(tmp_path, {f"{user}/a.c": [f"{used}/b.h"]}) == [
        f"{user}/a.c:1: includes {used}/b.h, but {user} may not use {used}"]


def test_a_source_and_its_header_count_as_one_in_a_circle(tmp_path: Path) -> None:
    assert complaints(tmp_path, {
        "rmgr/base/a.c": ["rmgr/base/a.h", "rmgr/base/b.h"],
        "rmgr/base/b.c": ["rmgr/base/c.h"],
        "rmgr/base/c.h": ["rmgr/base/a.h"],
    }) == [
        "these include each other in a circle:",
        "rmgr/base/a.c:2: includes rmgr/base/b.h",
        "rmgr/base/b.c:1: includes rmgr/base/c.h",
        "rmgr/base/c.h:1: includes rmgr/base/a.h",
    ]


def test_a_relative_path_hides_nothing(tmp_path: Path) -> None:
    (tmp_path / "backend/model").mkdir(parents=True)
    (tmp_path / "backend/model/a.c").write_text('#include "../judge/b.h"\n')
    assert complaints(tmp_path, {"backend/judge/b.h": []}) == [
        "backend/model/a.c:1: includes backend/judge/b.h, but backend/model may not use backend/judge"]


@pytest.mark.parametrize("folder", ["backend/new", "rmgr/new"])
def test_a_folder_without_a_row_fails(tmp_path: Path, folder: str) -> None:
    assert complaints(tmp_path, {f"{folder}/a.c": []}) == [
        f"{folder}/a.c: its folder has no row in scripts/check_includes.py"]
