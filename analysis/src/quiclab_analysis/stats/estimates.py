"""Estimates and intervals that assume nothing about the shape of a distribution."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, betaln, ndtri

CONFIDENCE = 0.95
FEWEST_FOR_INTERVAL = 6
_MOST_VALUES_TO_COMBINE = 2000
# A larger one would narrow the intervals of many values a little, and leave those of few without any.
_BETA_PRIOR = 5
_MOST_VALUES_TO_PLAN = 20_000


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def _with_interval(value: float, estimates: np.ndarray, outside: int) -> Estimate:
    """Every interval is of order statistics. A rank test says how many of the estimates lie outside each end."""
    if outside < 0:
        return Estimate(float(value))
    ordered = np.sort(estimates)
    return Estimate(float(value), float(ordered[outside]), float(ordered[-1 - outside]))


@cache
def _outside_by_signs(count: int) -> int:
    chances = bdtr(np.arange(count // 2), count, 0.5)
    return int(np.searchsorted(chances, (1 - CONFIDENCE) / 2, side="right")) - 1


@cache
def _outside_at_any_stop(count: int) -> int:
    """The sign test as a confidence sequence: Robbins's beta-binomial mixture, after Howard and Ramdas (2022).

    By Ville's inequality, the likelihood ratio ever reaches 20 in at most one of 20 sequences.
    """
    below = np.arange(count // 2)
    mixture = betaln(_BETA_PRIOR + below, _BETA_PRIOR + count - below) - betaln(_BETA_PRIOR, _BETA_PRIOR)
    return int((mixture + count * np.log(2) >= -np.log(1 - CONFIDENCE)).sum()) - 1


def _outside(count: int, sequential: bool) -> int:
    return _outside_at_any_stop(count) if sequential else _outside_by_signs(count)


def values_needed(count: int, sequential: bool, narrowing: float) -> int:
    """How many values a confidence sequence takes to be `narrowing` times as wide as the interval of these."""

    def enclosed(values: int, sequential: bool) -> float:
        return 1 - 2 * (_outside(values, sequential) + 1) / (values + 1)

    aim, needed = enclosed(count, sequential) * narrowing, count + 1
    while enclosed(needed, True) > aim and needed < _MOST_VALUES_TO_PLAN:
        needed = math.ceil(needed * 1.05)
    # From there on, the width falls with the square root.
    return math.ceil(needed * max(enclosed(needed, True) / aim, 1) ** 2)


def _outside_by_ranks(count: int, variance: float) -> int:
    """`variance` is that of the rank test's statistic, which counts the estimates that lie above the true shift."""
    return int(count / 2 - 0.5 - ndtri((1 + CONFIDENCE) / 2) * np.sqrt(variance) + 1) - 1


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _MOST_VALUES_TO_COMBINE]


def median_estimate(sample: ArrayLike, sequential: bool = False) -> Estimate:
    """The median, between the two order statistics that enclose the true one at least 95% of the time.

    A `sequential` interval is wider, and does so even if the data decided when to stop.
    """
    values = np.asarray(sample, dtype=float)
    return _with_interval(float(np.median(values)), values, _outside(len(values), sequential))


def signed_rank_estimate(differences: np.ndarray) -> Estimate:
    """That of Hodges and Lehmann: the median of the means of every two differences."""
    some = _thinned(differences)
    means = np.add.outer(some, some)[np.triu_indices(len(some))] / 2
    variance = len(means) * (2 * len(some) + 1) / 12
    return _with_interval(float(np.median(means)), means, _outside_by_ranks(len(means), variance))


def rank_sum_estimate(own: np.ndarray, reference: np.ndarray) -> Estimate:
    """The difference of the medians, with an interval from the differences of every two values."""
    differences = np.subtract.outer(_thinned(own), _thinned(reference))
    variance = differences.size * (sum(differences.shape) + 1) / 12
    outside = _outside_by_ranks(differences.size, variance)
    return _with_interval(np.median(own) - np.median(reference), differences.ravel(), outside)


def has_percentile(point: int, count: int) -> bool:
    """Whether at least one value lies beyond it."""
    return count * min(point, 100 - point) >= 100


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Spearman's. NaN if either has one value throughout."""
    from scipy.stats import spearmanr  # Slow to load, and few reports need it.

    return float(spearmanr(first, second).statistic) if min(len(set(first)), len(set(second))) > 1 else np.nan
