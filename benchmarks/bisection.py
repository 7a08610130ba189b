"""Usage: .venv/bin/python benchmarks/bisection.py LIBOQS_SOURCE

Bisects ten histories of 32 commits, in each of which a different commit makes a handshake 5% slower. The commit in the
middle, which the search tries first, does not build. LIBOQS_SOURCE is a directory with liboqs 0.8.0.
"""

import random
import statistics
import sys
import tempfile
from pathlib import Path

from product import play, read_json, show, variables
from slowed import Liboqs, pinned_median

HISTORIES = 10
COMMITS = 32
BROKEN_COMMIT = 16
SLOWDOWN = 0.05


def make_history(liboqs: Liboqs, culprit: int, added_ms: float) -> list[str]:
    commits = []
    for number in range(COMMITS + 1):
        milliseconds = added_ms if number >= culprit else 0
        commits.append(liboqs.commit(number, milliseconds=milliseconds, builds=number != BROKEN_COMMIT))
    return commits


def main() -> None:
    # No search can tell whether the broken commit or the next one is the first bad one.
    possible = [number for number in range(1, COMMITS + 1) if number not in (BROKEN_COMMIT, BROKEN_COMMIT + 1)]
    found, times = 0, []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        work = Path(scratch)
        experiment = work / "small.yml"
        experiment.write_text("{measure: handshake, kem: [x25519, kyber768], reps: 100}")
        liboqs = Liboqs(Path(sys.argv[1]), work)
        added_ms = pinned_median("ttfb_ms", work, reps=500) * SLOWDOWN
        for culprit in random.Random(1).sample(possible, HISTORIES):
            commits, output = make_history(liboqs, culprit, added_ms), work / str(culprit)
            asked = variables(experiment=experiment, sources=liboqs.sources, good=commits[0], bad=commits[-1])
            seconds, _ = play("playbooks/bisect.yml", *asked, *variables(output=output), may_fail=True)
            verdict = read_json(output / "verdict.json")
            if verdict["culprit"] == commits[culprit]:
                found += 1
            times.append(seconds)
            show(f"Commit {culprit} is {commits[culprit][:12]}. After {seconds:.0f} s: {verdict['headline']}")
    show(f"{found} of {HISTORIES} searches named the right commit.")
    show(f"A search took {statistics.median(times) / 60:.1f} min at the median.")


if __name__ == "__main__":
    main()
