"""Usage: .venv/bin/python benchmarks/profile_size.py RUN

Analyses the profiles of a run that has some, and then ones that are ten times as large.
"""

import shutil
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

from product import show
from quiclab_analysis.evidence.profile.profiles import Profiles
from quiclab_analysis.evidence.profile.rules import Rules
from quiclab_analysis.evidence.run import Run


def cost(directory: Path) -> tuple[float, float]:
    started = time.process_time()
    Profiles(Run.load(directory), Rules())
    seconds = time.process_time() - started
    tracemalloc.start()
    Profiles(Run.load(directory), Rules())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 2**20


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(shutil.copytree(sys.argv[1], Path(scratch, "run")))
        usual = cost(run)
        for path in run.glob("raw/*/*/*.folded"):
            # Under roots of their own, so that no stack repeats.
            lines = path.read_text().splitlines(keepends=True)
            path.write_text("".join(f"endpoint`copy{copy};{line}" for copy in range(10) for line in lines))
        for what, unit, small, large in zip(("Time", "Memory"), ("s", "MiB"), usual, cost(run), strict=True):
            measured = f"{small:.2f} {unit}, then {large:.2f} {unit}: {large / small:.1f} times"
            show(what, measured, "10 times", large <= small * 10)


if __name__ == "__main__":
    main()
