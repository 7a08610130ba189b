"""Usage: .venv/bin/python benchmarks/combine.py

Combines 10 and then 100 synthetic runs of 1,000 trials. It needs no lab.
"""

import tempfile
from pathlib import Path

from large_run import cost, synthetic_run
from product import ANALYZE, show
from quiclab_analysis.stats.writing import write_tables


def write_run(directory: Path) -> Path:
    run = synthetic_run(directory, 1000)
    run.manifest["id"] = directory.name
    write_tables(run.results())
    return directory


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        runs = [write_run(Path(scratch, str(number))) for number in range(100)]
        for count in (10, 100):
            seconds, _ = cost([ANALYZE, "combine", "--output", Path(scratch, "study"), *runs[:count]])
            show(f"Combining {count} runs: {seconds:.1f} s of CPU time")


if __name__ == "__main__":
    main()
