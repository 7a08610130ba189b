"""Estimates and intervals that assume nothing about the shape of a distribution."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr

CONFIDENCE = 0.95
FEWEST_FOR_INTERVAL = 6


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


@cache
def _outside(count: int) -> int:
    """How many values at each end of a sample lie outside the sign test's interval."""
    chances = bdtr(np.arange(count // 2), count, 0.5)
    return int(np.searchsorted(chances, (1 - CONFIDENCE) / 2, side="right")) - 1


def median_estimate(sample: ArrayLike) -> Estimate:
    """The median, between the two order statistics that enclose the true one at least 95% of the time."""
    values = np.sort(np.asarray(sample, dtype=float))
    median = float(np.median(values))
    if len(values) < FEWEST_FOR_INTERVAL:
        return Estimate(median)
    outside = _outside(len(values))
    return Estimate(median, float(values[outside]), float(values[-1 - outside]))


def has_percentile(point: int, count: int) -> bool:
    """Whether at least one value lies beyond it."""
    return count * min(point, 100 - point) >= 100


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Spearman's. NaN if either has one value throughout."""
    from scipy.stats import spearmanr  # Slow to load, and few reports need it.

    return float(spearmanr(first, second).statistic) if min(len(set(first)), len(set(second))) > 1 else np.nan


def ratio_estimate(sample: ArrayLike, reference: ArrayLike) -> Estimate:
    """The median ratio of paired values. Taken on logarithms, it inverts exactly when the two swap places."""
    own, other = np.asarray(sample, dtype=float), np.asarray(reference, dtype=float)
    # Two trials that both did not finish are a tie.
    with np.errstate(divide="ignore", invalid="ignore"):
        logarithms = np.where(own == other, 0, np.log(own / other))
        return Estimate(*(float(value) for value in np.exp(median_estimate(logarithms))))
