"""Which shifts count, among many at once, and where a series steps."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from scipy import stats

from ..stats.comparison import Shift

# A suspect must pass both, on separate trials. With the change points' share, that is 1% of false alarms a night.
SUSPECT_LEVEL, CONFIRM_LEVEL, CHANGE_POINT_LEVEL = 0.1, 0.05, 0.005
FEWEST_PAIRS = 10
FEWEST_RUNS = 10
_SHORTEST_SEGMENT = 3
_LEAST_NOISE = 0.005


def more_often(before: int, of_before: int, after: int, of_after: int) -> float:
    """The p-value of Fisher's exact test, one-sided."""
    return float(stats.fisher_exact([[after, of_after - after], [before, of_before - before]], "greater").pvalue)


def significant(shifts: Sequence[Shift], least: Sequence[float], level: float) -> list[bool]:
    """Which shifts reach their least effect, and pass Holm's correction for the number of all."""
    passed = [False] * len(shifts)
    for rank, index in enumerate(sorted(range(len(shifts)), key=lambda index: shifts[index].p_value)):
        if shifts[index].p_value > level / (len(shifts) - rank):
            break
        passed[index] = bool(shifts[index].worsening.value >= np.log1p(least[index]))
    return passed


def _best_partition(series: np.ndarray, penalty: float) -> list[int]:
    """The borders that minimise the squared error plus a penalty for each, by Jackson et al.'s optimal partitioning."""
    sums = np.concatenate([[0], np.cumsum(series - series.mean())])
    costs, last_border = np.full(len(sums), np.inf), np.zeros(len(sums), dtype=int)
    costs[0] = 0
    for end in range(_SHORTEST_SEGMENT, len(sums)):
        starts = np.arange(end - _SHORTEST_SEGMENT + 1)
        # The sum of the squares is the same for every partition.
        totals = costs[starts] - (sums[end] - sums[starts]) ** 2 / (end - starts) + penalty
        last_border[end], costs[end] = totals.argmin(), totals.min()
    borders = [len(series)]
    while border := int(last_border[borders[0]]):
        borders.insert(0, border)
    return borders[:-1]


def change_points(series: np.ndarray, least: float, level: float) -> list[int]:
    """Where a series steps to another level. A t-test must bear out each border of its best partition."""
    if len(series) < FEWEST_RUNS:
        return []
    noise = max(stats.median_abs_deviation(np.diff(series), scale="normal") / np.sqrt(2), _LEAST_NOISE)
    segments = np.split(series, _best_partition(series, 4 * noise**2 * np.log(len(series))))
    found, position = [], 0
    for before, after in pairwise(segments):
        position += len(before)
        summaries = ((part.mean(), max(part.std(ddof=1), _LEAST_NOISE), len(part)) for part in (before, after))
        p_value = stats.ttest_ind_from_stats(*(value for summary in summaries for value in summary)).pvalue
        # Any place in the series could have been proposed.
        if p_value * len(series) <= level and abs(np.median(after) - np.median(before)) >= np.log1p(least):
            found.append(position)
    return found
