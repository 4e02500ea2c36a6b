"""--format folded and --format dot, through the tools that read them."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from harness import wait_until

FLAMEGRAPH = Path("/usr/share/perl5/Devel/NYTProf/flamegraph.pl")
ODD_NAME = 'a;b "c\\N" <i>&amp; \x1b[2J\n}] é\\'
SHOWN_NAME = 'a;b "c\\N" <i>&amp; ?[2J?}] é\\'
SCRIPT = f"""import os
def odd():
    os.write(1, b"ready\\n") and os.read(os.pipe()[0], 1)
def plain():
    os.write(1, b"ready\\n") and os.read(os.pipe()[0], 1)
odd.__code__ = odd.__code__.replace(co_name={ODD_NAME!r})
(odd if os.environ["OMPI_COMM_WORLD_RANK"] == "1" else plain)()
"""


@pytest.fixture(scope="module")
def job(local):
    script = local.write(local.make_folder() / "names.py", SCRIPT)
    with local.spawn("mpirun.openmpi", "--oversubscribe", "-n", 4, "/usr/bin/python3", script) as mpirun:
        wait_until(lambda: mpirun.stdout.count("ready") == 4, lambda: mpirun.stderr)
        name = f"pid:{mpirun.pid}"
        wait_until(lambda: local.ranktop("stack", name, status=None).stdout.count("read  libc") == 2)
        yield name


def texts(svg, tag):
    return [element.text for element in ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}")]


def test_folded_makes_a_flame_graph(local, job):
    folded = local.ranktop("stack", job, "--format", "folded").stdout
    odd = f"{SHOWN_NAME.replace(';', ':')} (names.py:3)"
    assert [(line.split(";")[:2], line.split()[-1]) for line in folded.splitlines()] == [
        (["<module> (names.py:7)", "plain (names.py:5)"], "3"), (["<module> (names.py:7)", odd], "1")]
    if not FLAMEGRAPH.exists():
        pytest.skip("flamegraph.pl is absent")
    done = local.run("perl", FLAMEGRAPH, input=folded)
    assert done.stderr == ""
    titles = texts(done.stdout, "title")
    assert "plain (names.py:5) (3 samples, 75.00%)" in titles
    assert any("(names.py:3) (1 samples, 25.00%)" in title for title in titles)


def test_dot_draws_names_as_they_are(local, job):
    if not shutil.which("dot"):
        pytest.skip("Graphviz is absent")
    done = local.run("dot", "-Tsvg", input=local.ranktop("stack", job, "--format", "dot").stdout)
    labels = [text.strip() for text in texts(done.stdout, "text")]
    assert {SHOWN_NAME, "plain", "names.py:5", "4:[0-3]", "3:[0,2-3]", "1:[1]"} <= set(labels)
    assert labels.count("<module>") == 1
