"""Usage: .venv/bin/python benchmarks/self_comparison.py

Measures a goodput cell against itself in 40 short runs. With AES-128, `hp=aes` is what `hp=default` means. Both sides
are one binary, so this tests the interval against the noise of trials alone. layout.py compares two builds.
"""

import tempfile
from pathlib import Path

import pandas as pd
from product import play, show, variables

RUNS = 40


def main() -> None:
    intervals = []
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(RUNS):
            output = Path(scratch, str(number))
            play("run_goodput.yml", *variables(hp="default,aes", size="64MiB", reps=10, output=output))
            intervals.append(pd.read_csv(output / "summary.csv").query("hp == 'aes' and metric == 'goodput_mbps'"))
    found = pd.concat(intervals)
    covering = ((found.ratio_ci_low <= 1) & (found.ratio_ci_high >= 1)).sum()
    show(f"{covering} of {RUNS} intervals include 1.")
    widths = (found.ratio_ci_high - found.ratio_ci_low) * 100
    show(f"Their width: {widths.median():.1f}% at the median, from {widths.min():.1f}% to {widths.max():.1f}%")


if __name__ == "__main__":
    main()
