"""Scores the verdict on the recordings, and then without each group of facts. Prints the tables of docs/verdict.md."""

from harness import corpus_mistakes, corpus_real, corpus_unseen, recordings

SETS = {"Small programs, one for each way to wait": [*recordings.OWN, *recordings.STAGED],
        "Mistakes in the use of MPI": corpus_mistakes.CASES,
        "Real programs and Python jobs": corpus_real.CASES, "Written without sight of the rules": corpus_unseen.CASES}

GROUPS = {
    "the loop's code and bytecode": ["loop_reads_clock", "loop_may_read_clock", "loop_polls", "loop_unread"],
    "a counter's step": ["step", "own_step"],
    "alarms": ["alarm"],
    "one turn's system calls": ["turn_pending", "turn_refused", "turn_path", "turn_error", "turn_address"],
    "Python's variables": ["variables"],
    "private memory": ["own_digest", "all_digest"],
    "shared memory": ["shared_digest"],
    "spots of memory, MPI's globals and growth of the heap": ["spots_digest", "library_digest", "pages"],
    "TCP": ["tcp_bytes", "tcp_unanswered"],
    "file counters": ["bytes_read", "bytes_written", "disk_bytes"],
    "children": ["child_count"],
    "holders": ["holder"],
}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |")


def wrong(cases, answers):
    return [case for case in cases if not recordings.is_right(case, answers[case.name]["first"])]


def false_alarms(cases, answers):
    return [case for case in cases if case.verdict != "hung" and "hung" in answers[case.name]]


def main():
    cases = list(recordings.CASES.values())
    answers = recordings.replay(cases)
    row("Jobs", "Hung", "Right", "Not hung", "Right", "Called hung")
    for name, chosen in SETS.items():
        hung, healthy = ([case for case in chosen if (case.verdict == "hung") == hangs] for hangs in (True, False))
        row(name, len(hung), len(hung) - len(wrong(hung, answers)), len(healthy),
            len(healthy) - len(wrong(healthy, answers)), len(false_alarms(healthy, answers)))
    known = wrong(cases, answers)
    for case in known:
        print(f"wrong: {case.name}: {answers[case.name]['first']['summary']}")

    row("Without", "More wrong answers", "False alarms", "In")
    for name, facts in GROUPS.items():
        without = recordings.replay(cases, facts)
        lost = [case.name for case in wrong(cases, without) if case not in known]
        row(name, len(lost), len(false_alarms(cases, without)), " ".join(lost))


if __name__ == "__main__":
    main()
