"""Usage: .venv/bin/python benchmarks/precision.py DIRECTORY

Runs `-e kem=kyber768 -e precision=2%`. Then it measures a cell against itself, keeps that in DIRECTORY, and replays it
200 times with one side scaled by a known ratio. A replay begins at a round of its own, keeps the order, and looks at
its interval after every 25 rounds, which is more often than a run does. Both sides are one binary, so this tests
the interval against the noise of trials and the stopping alone. layout.py compares two builds.
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from product import play, show, variables
from quiclab_analysis.stats.comparison import SEQUENTIAL_RATIO
from quiclab_analysis.stats.estimates import Estimate

PRECISION, RATIO, REPLAYS, ROUNDS, BATCH = 0.02, 1.05, 200, 6000, 25


def precision_of(ratio: Estimate) -> float:
    return max(ratio.high / ratio.value - 1, 1 - ratio.low / ratio.value)


def replay(times: np.ndarray, start: int) -> tuple[Estimate, int]:
    """Return the first interval that is precise enough when the pairs begin at `start`, and how many pairs it took."""
    rotated = np.roll(times, -start, axis=0)
    own, reference = rotated[:, 0] * RATIO, rotated[:, 1]
    for count in range(BATCH, len(own) + 1, BATCH):
        ratio = SEQUENTIAL_RATIO.test(np.log(own[:count]), np.log(reference[:count])).ratio(1)
        if precision_of(ratio) <= PRECISION:
            break
    return ratio, count


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        seconds, _ = play("run_pq.yml", *variables(kem="kyber768", precision=f"{PRECISION:.0%}", output=scratch))
        row = pd.read_csv(f"{scratch}/summary.csv").query("kem == 'kyber768' and metric == 'ttfb_ms'").iloc[0]
    found = precision_of(Estimate(row.ratio, row.ratio_ci_low, row.ratio_ci_high))
    show(f"The run reached a precision of {found:.2%} after {row.pairs:.0f} pairs and {seconds:.0f} s.")

    stored = Path(sys.argv[1]).absolute()
    if not (stored / "trials.csv").exists():
        # With AES-128, `hp=aes` is what `hp=default` means.
        same = variables(kem="kyber768", hp="default,aes", reference="none", capture=False, reps=ROUNDS, output=stored)
        play("run_pq.yml", *same)
    times = pd.read_csv(stored / "trials.csv").pivot(index="rep", columns="hp", values="ttfb_ms").dropna().to_numpy()
    starts = range(0, len(times), len(times) // REPLAYS)[:REPLAYS]
    replays = [replay(times, start) for start in starts]
    covering = sum(ratio.low <= RATIO <= ratio.high for ratio, _ in replays)
    show(f"{covering} of {REPLAYS} intervals include the true ratio.")
    show(f"A replay took {statistics.median(count for _, count in replays):.0f} of {len(times)} pairs at the median.")


if __name__ == "__main__":
    main()
