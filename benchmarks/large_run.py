"""Usage: .venv/bin/python benchmarks/large_run.py

Plans 10,000 and 100,000 trials with `dry_run`, and analyses synthetic runs of those sizes. Needs no lab.
"""

import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from product import ROOT, show, variables

KEMS = ("x25519", "p256", "kyber512", "kyber768", "kyber1024", "bikel1", "bikel3", "hqc128", "hqc192", "mlkem768")
SIZES = (10_000, 100_000)


def cost(command: Sequence[str | Path]) -> tuple[float, float]:
    """Return the CPU seconds and the largest process's MiB."""
    process = subprocess.Popen(command, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def write(directory: str, trials: int) -> None:
    sys.path.append(str(ROOT / "analysis" / "tests"))
    synthetic = importlib.import_module("synthetic")
    cells = [synthetic.cell(kem=kem) for kem in KEMS]
    synthetic.Synthetic(Path(directory), cells, trials // len(KEMS), passes=trials // 1000).write()


def main() -> None:
    planning, analysing = [], []
    for trials in SIZES:
        asked = variables(kem=",".join(KEMS), reps=trials // len(KEMS), dry_run="true")
        planning.append(cost([ROOT / "scripts" / "play", "run_pq.yml", *asked]))
        with tempfile.TemporaryDirectory() as directory:
            # In a process of its own, since a child's peak memory begins at its parent's.
            subprocess.run([sys.executable, __file__, directory, str(trials)], check=True)
            analysing.append(cost([Path(sys.prefix, "bin", "quiclab-analyze"), "report", directory]))
    for what, ((seconds, memory), (more_seconds, more_memory)) in (("Planning", planning), ("Analysis", analysing)):
        measured = f"{seconds:.1f} s and {memory:.0f} MiB, then {more_seconds:.1f} s and {more_memory:.0f} MiB"
        show(what, measured, "at most 10 times each", max(more_seconds / seconds, more_memory / memory) <= 10)


if __name__ == "__main__":
    write(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
