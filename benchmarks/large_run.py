"""Usage: .venv/bin/python benchmarks/large_run.py

Plans 10,000 and 100,000 trials with `dry_run`, and analyses synthetic runs of those sizes. It needs no lab.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from product import ANALYZE, ROOT, import_from_tests, show, variables

KEMS = ("x25519", "p256", "kyber512", "kyber768", "kyber1024", "bikel1", "bikel3", "hqc128", "hqc192", "mlkem768")
SIZES = (10_000, 100_000)


def cost(command: Sequence[str | Path]) -> tuple[float, float]:
    """Run the command, and return its CPU time in seconds and the peak memory of its largest process in MiB."""
    process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def synthetic_run(directory: Path, trials: int) -> Any:
    synthetic = import_from_tests("synthetic")
    cells = [synthetic.cell(kem=kem) for kem in KEMS]
    return synthetic.Synthetic(directory, cells, trials // len(KEMS), passes=trials // 1000)


def write_run(directory: Path, trials: int) -> None:
    synthetic_run(directory, trials).write()


def main() -> None:
    for trials in SIZES:
        asked = variables(kem=",".join(KEMS), reps=trials // len(KEMS), dry_run="true")
        seconds, memory = cost([ROOT / "scripts" / "play", "run_pq.yml", *asked])
        show(f"Planning {trials:,} trials: {seconds:.1f} s, {memory:.0f} MiB")
        with tempfile.TemporaryDirectory() as scratch:
            # Another process writes the run, because a child's peak memory begins at the size of its parent.
            with ProcessPoolExecutor(1) as writer:
                writer.submit(write_run, Path(scratch), trials).result()
            seconds, memory = cost([ANALYZE, "report", scratch])
        show(f"Analysing {trials:,} trials: {seconds:.1f} s, {memory:.0f} MiB")


if __name__ == "__main__":
    main()
