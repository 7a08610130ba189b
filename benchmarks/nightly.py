"""Usage: .venv/bin/python benchmarks/nightly.py DIRECTORY

How often the paired test catches a slowdown, and how often it raises a false alarm, on this machine's noise.

It measures one build against itself for 21 nights' worth of rounds, and keeps that in DIRECTORY. Each stretch is then
judged as a night, with the next one as its second look: as it is, and with one cell's candidate made worse. The
correction is that for all cells of the preset `nightly`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from product import play, show, variables
from quiclab_analysis.model.metrics import METRICS
from quiclab_analysis.regression import significance
from quiclab_analysis.stats.comparison import Shift, signed_rank_test
from quiclab_analysis.stats.estimates import Estimate

NIGHTS = 20
PRESET_CELLS = 23
PARTS = {
    "ttfb_ms": ("run_pq.yml", 100, {"impl": "quiche,lsquic", "kem": "x25519,kyber768", "reference": "none"}),
    "goodput_mbps": ("run_goodput.yml", 40, {"impl": "lsquic", "size": "128MiB"}),
}


def worsenings(directory: Path, metric: str) -> np.ndarray:
    """By cell, night and round. With AES-128, `hp=aes` is what `hp=default` means."""
    playbook, rounds, axes = PARTS[metric]
    if not (directory / "trials.csv").exists():
        play(playbook, *variables(**axes, hp="default,aes", reps=rounds * (NIGHTS + 1), output=directory))
    values = pd.read_csv(directory / "trials.csv").pivot(index=["client", "kem", "rep"], columns="hp", values=metric)
    return np.asarray(np.log(values["aes"] / values["default"]).to_numpy().reshape(-1, NIGHTS + 1, rounds))


def alarms(tonight: np.ndarray, again: np.ndarray, least: float, cells: int) -> list[int]:
    shifts = [signed_rank_test(cell) for cell in tonight]
    shifts += [Shift(Estimate(0), 1)] * (cells - len(shifts))
    suspects = np.flatnonzero(significance.significant(shifts, [least] * cells, significance.SUSPECT_LEVEL))
    second = [signed_rank_test(again[cell]) for cell in suspects]
    confirmed = significance.significant(second, [least] * len(second), significance.CONFIRM_LEVEL)
    return [int(cell) for cell, each in zip(suspects, confirmed, strict=True) if each]


def caught(data: np.ndarray, metric: str, factor: float) -> int:
    count = 0
    for night in range(NIGHTS):
        worse, cell = data[:, night : night + 2].copy(), night % len(data)
        worse[cell] += np.log(factor)
        count += cell in alarms(worse[:, 0], worse[:, 1], METRICS[metric].least_change or 0, PRESET_CELLS)
    return count


def main() -> None:
    for metric in PARTS:
        data = worsenings(Path(sys.argv[1], metric).absolute(), metric)
        # Corrected for these few cells alone, they have the whole night's chance of a false alarm.
        false = sum(
            bool(alarms(data[:, n], data[:, n + 1], METRICS[metric].least_change or 0, len(data)))
            for n in range(NIGHTS)
        )
        show(f"{metric}, false alarms", f"{false} of {NIGHTS}", "1", false <= 1)
        if metric == "ttfb_ms":
            found = caught(data, metric, 1.1)
            show("A slowdown of 10% caught", f"{found} of {NIGHTS}", "19", found >= 19)
        factors = {
            percent: 1 + percent / 100 if metric == "ttfb_ms" else 100 / (100 - percent) for percent in range(1, 60)
        }
        least = next(percent for percent, factor in factors.items() if caught(data, metric, factor) >= 19)
        print(f"{metric}, the smallest change that is caught in 19 of {NIGHTS}: {least}%")


if __name__ == "__main__":
    main()
