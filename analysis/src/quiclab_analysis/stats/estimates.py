"""Estimates and intervals that assume nothing about the shape of a distribution."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtr, betaln, ndtri

from ..model.confidence import CONFIDENCE as CONFIDENCE
from ..model.confidence import trials_for_value
from ..model.metrics import MEDIAN

FEWEST_FOR_INTERVAL = 6
_MOST_VALUES_TO_COMBINE = 2000
# A larger prior would narrow the intervals of large samples a little, and leave small samples without any.
_BETA_PRIOR = 5
_MOST_VALUES_TO_PLAN = 20_000


class Estimate(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


def _with_interval(value: float, estimates: np.ndarray, outside: int) -> Estimate:
    """Return the value between two order statistics, with `outside` of the estimates beyond each of them."""
    if outside < 0:
        return Estimate(float(value))
    ordered = np.sort(estimates)
    return Estimate(float(value), float(ordered[outside]), float(ordered[-1 - outside]))


@cache
def _outside_by_signs(count: int, confidence: float, share: float) -> int:
    chances = bdtr(np.arange(int(count * share)), count, share)
    return int(np.searchsorted(chances, (1 - confidence) / 2, side="right")) - 1


@cache
def _outside_at_any_stop(count: int, confidence: float, share: float) -> int:
    """Invert the sign test as a confidence sequence, by Robbins's beta-binomial mixture (Howard and Ramdas, 2022).

    By Ville's inequality, the likelihood ratio ever reaches 20 in at most one of 20 sequences.
    """
    below = np.arange(int(count * share))
    prior = _BETA_PRIOR / 2 / (1 - share), _BETA_PRIOR / 2 / share
    mixture = betaln(prior[0] + below, prior[1] + count - below) - betaln(*prior)
    supposed = below * np.log(share) + (count - below) * np.log(1 - share)
    return int((mixture - supposed >= -np.log(1 - confidence)).sum()) - 1


def _outside(count: int, sequential: bool, confidence: float = CONFIDENCE, share: float = 0.5) -> int:
    """Return how many values lie beyond an interval's end, on the side that has this `share` of the distribution."""
    count_outside = _outside_at_any_stop if sequential else _outside_by_signs
    return count_outside(count, confidence, share)


def values_needed(count: int, sequential: bool, narrowing: float) -> int:
    """Return how many values a confidence sequence needs to be `narrowing` times as wide as that of `count` values."""

    def enclosed(values: int, sequential: bool) -> float:
        return 1 - 2 * (_outside(values, sequential) + 1) / (values + 1)

    aim, needed = enclosed(count, sequential) * narrowing, count + 1
    while enclosed(needed, True) > aim and needed < _MOST_VALUES_TO_PLAN:
        needed = math.ceil(needed * 1.05)
    # Beyond that many values, the width is taken to fall with the square root of their number.
    return math.ceil(needed * max(enclosed(needed, True) / aim, 1) ** 2)


def _outside_by_ranks(count: int, variance: float, confidence: float = CONFIDENCE) -> int:
    """`variance` is that of the rank test's statistic, which counts the estimates that lie above the true shift."""
    return int(count / 2 - 0.5 - ndtri((1 + confidence) / 2) * np.sqrt(variance) + 1) - 1


def _thinned(values: np.ndarray) -> np.ndarray:
    return values[:: 1 + len(values) // _MOST_VALUES_TO_COMBINE]


def median_estimate(sample: ArrayLike, sequential: bool = False, confidence: float = CONFIDENCE) -> Estimate:
    """Return the median, between the two order statistics that enclose the true median with this confidence.

    A `sequential` interval is wider, and keeps its confidence even if the data decided when to stop.
    """
    values = np.asarray(sample, dtype=float)
    return _with_interval(float(np.median(values)), values, _outside(len(values), sequential, confidence))


def percentiles(values: np.ndarray, points: Sequence[float]) -> np.ndarray:
    # Interpolation between a value and an infinity has no meaning.
    return np.asarray(np.percentile(values, points, method="linear" if np.isfinite(values).all() else "inverted_cdf"))


def percentile_interval(
    ordered: np.ndarray, point: float, sequential: bool = False, confidence: float = CONFIDENCE
) -> tuple[float, float]:
    """Return the order statistics that enclose the true percentile. An end is infinite if it needs more values."""
    below, above = (_outside(len(ordered), sequential, confidence, share / 100) for share in (point, 100 - point))
    return float(ordered[below]) if below >= 0 else -np.inf, float(ordered[-1 - above]) if above >= 0 else np.inf


def percentile_estimate(
    values: np.ndarray, point: float, sequential: bool = False, confidence: float = CONFIDENCE
) -> Estimate:
    """Return a percentile with its interval, or NaN unless at least one value lies beyond the percentile."""
    if not has_percentile(point, len(values)):
        return Estimate(np.nan)
    value = np.median(values) if point == MEDIAN else percentiles(values, [point])[0]
    return Estimate(float(value), *percentile_interval(np.sort(values), point, sequential, confidence))


def hull(first: Estimate, second: Estimate) -> Estimate:
    """Return the first estimate with an interval that covers both intervals. An end that either lacks is NaN."""
    return Estimate(first.value, np.minimum(first.low, second.low), np.maximum(first.high, second.high))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """Return the first minus the second. Each end of the interval adds up as variances do (Zou and Donner)."""
    value = first.value - second.value
    down = np.hypot(first.value - first.low, second.high - second.value)
    up = np.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, value - down, value + up)


def rank_sum_estimate(own: np.ndarray, reference: np.ndarray, confidence: float = CONFIDENCE) -> Estimate:
    """Return the difference of the medians, with an interval from the differences between all pairs of values."""
    differences = np.subtract.outer(_thinned(own), _thinned(reference))
    variance = differences.size * (sum(differences.shape) + 1) / 12
    outside = _outside_by_ranks(differences.size, variance, confidence)
    return _with_interval(np.median(own) - np.median(reference), differences.ravel(), outside)


def exact_rank_sum_estimate(own: np.ndarray, reference: np.ndarray, confidence: float) -> Estimate:
    """Return `rank_sum_estimate` by the exact test, for samples that are too small for the normal approximation."""
    with np.errstate(invalid="ignore"):
        differences = np.where(np.equal.outer(own, reference), 0, np.subtract.outer(own, reference)).ravel()
        value = np.median(own) - np.median(reference)
    chances = np.cumsum(_rank_sum_chances(len(own), len(reference)))
    return _with_interval(value, differences, int(np.searchsorted(chances, (1 - confidence) / 2, side="right")) - 1)


@cache
def _rank_sum_chances(first: int, second: int) -> np.ndarray:
    """Return the distribution of the Mann-Whitney U, by recursion on which sample holds the largest value."""
    if not first or not second:
        return np.ones(1)
    in_first = np.pad(_rank_sum_chances(first - 1, second), (second, 0)) * first
    in_second = np.pad(_rank_sum_chances(first, second - 1), (0, first)) * second
    return np.asarray((in_first + in_second) / (first + second))


def has_percentile(point: float, count: int) -> bool:
    """Return whether at least one of `count` values lies beyond this percentile."""
    return count >= trials_for_value(point)


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float:
    """Return Spearman's rank correlation, or NaN if either sequence is constant."""
    from scipy.stats import spearmanr  # Slow to load, and few reports need it.

    return float(spearmanr(first, second).statistic) if min(len(set(first)), len(set(second))) > 1 else np.nan
