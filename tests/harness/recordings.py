"""The recordings in tests/recordings/: which jobs they are of, how each is made, and how an answer is scored."""

import dataclasses
import json
import subprocess
import zlib

from . import corpus, corpus_mistakes, corpus_real, corpus_unseen
from .places import BUILD, SOURCE

FOLDER = SOURCE / "tests/recordings"
SECONDS = 7
SHAPES = ((2, 2), (3, 2), (2, 4), (3, 1), (4, 3))
BLIND_SPOTS = {
    "other_root-openmpi": "Open MPI keeps no root of a reduction, and the optimised caller has none either",
    "lost_notification": "a time-out that is renewed looks like a loop that waits for a time",
}


def varied(case):
    """The same job with another odd rank and, unless it needs its size, another size. Some get a spinning MPI."""
    if case.suspects != "1" or not case.source.endswith(("hung.c", "healthy.c", "tasks.cpp")) or case.fixed:
        return case
    choice = zlib.crc32(case.name.encode())
    nodes, per_node = SHAPES[choice % len(SHAPES)] if case.per_node == case.nodes == 2 else (case.nodes, case.per_node)
    if (nodes, per_node) == (2, 1) and not case.spins:
        nodes += choice // 8 % 3
    odd = str(choice // 64 % (nodes * per_node))
    spins = case.spins or (case.hangs and nodes * per_node <= 4 and choice // 4096 % 4 == 0)
    return dataclasses.replace(case, nodes=nodes, per_node=per_node, suspects=odd, spins=spins, label=case.name,
                               env=(*case.env, ("ODD_RANK", odd)))


OWN = [varied(case) for case in corpus.CASES]
STAGED = list(corpus.STAGED)
CASES = {case.name: case for case in (*OWN, *STAGED, *corpus_mistakes.CASES, *corpus_real.CASES, *corpus_unseen.CASES)}


def path_of(case):
    return FOLDER / f"{case.name}.gz"


def record(cluster, case):
    """Starts the job and replaces its recording."""

    def take(_, job, host=cluster.alice):
        file = cluster.alice.make_folder() / "recording"
        host.ranktop("record", job.id, "-o", file, "--for", SECONDS, status=(0, 3))
        path_of(case).write_bytes(file.read_bytes())

    if case in STAGED:
        corpus.STAGED[case](cluster, case, take)
        return
    source = corpus_real if case in corpus_real.CASES else corpus_unseen if case in corpus_unseen.CASES else corpus
    with source.launch(cluster, case) as job:
        take(cluster, job)


def replay(cases, without=()):
    """For each case, what tests/bench/replay.c prints."""
    options = ["--without", ",".join(without)] if without else []
    lines = subprocess.run([BUILD / "tests/bench/replay", *options, *map(path_of, cases)], check=True, text=True,
                           stdout=subprocess.PIPE).stdout.splitlines()
    return {case.name: json.loads(line) for case, line in zip(cases, lines, strict=True)}


def is_right(case, answer):
    """Whether the verdict and the suspects are those of the label. A healthy job's odd rank is named only if slow."""
    return answer["verdict"] in case.verdict.split() and case.suspects in (None, answer["suspects"])


def blames_the_innocent(case, answer):
    """Whether it states as a fact that a rank hangs the job which does not."""
    named, guilty = (ranks_in(text or "") for text in (answer["suspects"], case.suspects))
    return answer["verdict"] == "hung" and answer["basis"] == "observed" and bool(named - guilty)


def ranks_in(text):
    ranges = [[int(end) for end in part.split("-")] for part in text.split(",") if part]
    return {rank for ends in ranges for rank in range(ends[0], ends[-1] + 1)}


def known_miss(case):
    """Why the verdict on this recording is known to be wrong, or None."""
    return BLIND_SPOTS.get(case.name) or BLIND_SPOTS.get(case.name.split("-")[0])
