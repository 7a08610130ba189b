"""Usage: .venv/bin/python benchmarks/bisection.py LIBOQS_SOURCE

Bisects ten histories of 32 commits, in each of which another one makes a handshake 5% slower. The commit in the middle,
which the search tries first, does not build. LIBOQS_SOURCE is a directory with liboqs 0.8.0.
"""

import json
import random
import statistics
import sys
import tempfile
from pathlib import Path

from product import play, show, variables
from slowed import Liboqs, usual

TRIES, COMMITS, BROKEN, SLOWDOWN = 10, 32, 16, 0.05


def main() -> None:
    # Of the broken commit and the next, nobody can tell which is the first bad one.
    possible = [number for number in range(1, COMMITS + 1) if number not in (BROKEN, BROKEN + 1)]
    found, times = 0, []
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        work = Path(name)
        (work / "small.yml").write_text("{measure: handshake, kem: [x25519, kyber768], reps: 100}")
        liboqs, added_ms = Liboqs(Path(sys.argv[1]), work), usual("ttfb_ms", work, reps=500) * SLOWDOWN
        for culprit in random.Random(1).sample(possible, TRIES):
            commits = [
                liboqs.commit(number, milliseconds=added_ms * (number >= culprit), builds=number != BROKEN)
                for number in range(COMMITS + 1)
            ]
            asked = variables(experiment=work / "small.yml", sources=liboqs.sources, output=work / str(culprit))
            seconds, _ = play(
                "playbooks/bisect.yml", *asked, *variables(good=commits[0], bad=commits[-1]), may_fail=True
            )
            verdict = json.loads((work / str(culprit) / "verdict.json").read_text())
            found += verdict["culprit"] == commits[culprit]
            times.append(seconds)
            print(
                f"Commit {culprit} is {commits[culprit][:12]}. After {seconds:.0f} s: {verdict['headline']}", flush=True
            )
    show("The culprit was named", f"{found} of {TRIES}", "9", found >= 9)
    print(f"A search took {statistics.median(times) / 60:.1f} min at the median.")


if __name__ == "__main__":
    main()
