"""The tests behind a verdict. A `worsening` is the logarithm of a ratio, signed so that worse is positive."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import ruptures
from scipy import stats

# A suspect must pass both, on separate trials. With the change points' share, that is 1% of false alarms a night.
SUSPECT_LEVEL, CONFIRM_LEVEL, CHANGE_POINT_LEVEL = 0.1, 0.05, 0.005
FEWEST_PAIRS = 10
FEWEST_RUNS = 10
_SHORTEST_SEGMENT = 3
_LEAST_NOISE = 0.005


class Shift(NamedTuple):
    worsening: float
    p_value: float


def paired(worsenings: np.ndarray) -> Shift:
    """Wilcoxon's signed ranks, one-sided, with the estimate of Hodges and Lehmann."""
    some = worsenings[:: 1 + len(worsenings) // 2000]
    middles = np.add.outer(some, some)[np.triu_indices(len(some))] / 2
    p_value = stats.wilcoxon(worsenings, alternative="greater").pvalue if worsenings.any() else 1
    return Shift(float(np.median(middles)), float(p_value))


def unpaired(before: np.ndarray, after: np.ndarray) -> Shift:
    p_value = stats.mannwhitneyu(after, before, alternative="greater").pvalue
    return Shift(float(np.median(after) - np.median(before)), float(p_value))


def significant(shifts: Sequence[Shift], least: Sequence[float], level: float) -> list[bool]:
    """Which shifts reach their least effect, and pass Holm's correction for the number of all."""
    passed = [False] * len(shifts)
    for rank, index in enumerate(sorted(range(len(shifts)), key=lambda index: shifts[index].p_value)):
        if shifts[index].p_value > level / (len(shifts) - rank):
            break
        passed[index] = bool(shifts[index].worsening >= np.log1p(least[index]))
    return passed


def change_points(series: np.ndarray, least: float, level: float) -> list[int]:
    """Where a series steps to another level. ruptures proposes the places, and a t-test must bear each out."""
    if len(series) < FEWEST_RUNS:
        return []
    noise = max(stats.median_abs_deviation(np.diff(series), scale="normal") / np.sqrt(2), _LEAST_NOISE)
    search = ruptures.KernelCPD(kernel="linear", min_size=_SHORTEST_SEGMENT).fit(series)
    segments = np.split(series, search.predict(pen=4 * noise**2 * np.log(len(series)))[:-1])
    found, position = [], 0
    for before, after in pairwise(segments):
        position += len(before)
        summaries = ((part.mean(), max(part.std(ddof=1), _LEAST_NOISE), len(part)) for part in (before, after))
        p_value = stats.ttest_ind_from_stats(*(value for summary in summaries for value in summary)).pvalue
        # Any place in the series could have been proposed.
        if p_value * len(series) <= level and abs(np.median(after) - np.median(before)) >= np.log1p(least):
            found.append(position)
    return found
