"""Usage: .venv/bin/python benchmarks/profile_size.py RUN

Analyses the CPU profiles of RUN, and then the same profiles at ten times their size.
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
    """Return the CPU time in seconds and the peak memory in MiB. Tracing memory is slow, so each has its own pass."""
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
        seconds, memory = cost(run)
        for path in run.glob("raw/*/*/*.folded"):
            # Each copy gets a root frame of its own, so that no call stack repeats.
            lines = path.read_text().splitlines(keepends=True)
            path.write_text("".join(f"endpoint`copy{copy};{line}" for copy in range(10) for line in lines))
        more_seconds, more_memory = cost(run)
    show(f"Time: {seconds:.2f} s, then {more_seconds:.2f} s, which is {more_seconds / seconds:.1f} times as much")
    show(f"Memory: {memory:.2f} MiB, then {more_memory:.2f} MiB, which is {more_memory / memory:.1f} times as much")


if __name__ == "__main__":
    main()
