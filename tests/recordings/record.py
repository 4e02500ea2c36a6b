"""Records the corpus again on the test cluster: all of it, or the jobs whose names match a pattern."""

import argparse
import re
import sys
from concurrent.futures import ThreadPoolExecutor

from harness import Cluster, corpus, recordings


def is_light(case):
    return isinstance(case, corpus.Case) and not case.spins and case not in recordings.STAGED


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="")
    pattern = parser.parse_args().pattern
    cases = [case for name, case in recordings.CASES.items() if re.search(pattern, name)]
    # Those that change a node run alone, and those that keep the processors busy run in pairs.
    batches = [(4, [case for case in cases if is_light(case)]),
               (2, [case for case in cases if not is_light(case) and case not in recordings.STAGED]),
               (1, [case for case in cases if case in recordings.STAGED])]
    failures = 0
    with Cluster() as cluster:
        for at_once, batch in batches:
            with ThreadPoolExecutor(at_once) as pool:
                for case, future in [(case, pool.submit(recordings.record, cluster, case)) for case in batch]:
                    failures += future.exception() is not None
                    print(case.name, future.exception() or "recorded", flush=True)
    return 1 if failures or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
