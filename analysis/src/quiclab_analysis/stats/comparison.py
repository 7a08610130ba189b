"""Compares two cells. The report's ratios, the papers, the nights and `compare` all use this code."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from .estimates import CONFIDENCE, Estimate, median_estimate, rank_sum_estimate
from .samples import Sample, pair


class Shift(NamedTuple):
    """A shift is the logarithm of two cells' ratio, signed so that a worsening is positive."""

    worsening: Estimate
    p_value: float = np.nan
    """The chance of seeing so large a worsening if the cells are really alike."""
    pairs: int = 0

    def ratio(self, sign: int) -> Estimate:
        """Return the ratio of the values themselves. `sign` is `Sample.sign` of the two samples."""
        value, low, high = (float(np.exp(logarithm * sign)) for logarithm in self.worsening)
        return Estimate(value, low, high) if sign > 0 else Estimate(value, high, low)


def sign_test(
    own: np.ndarray, reference: np.ndarray, sequential: bool = False, confidence: float = CONFIDENCE
) -> Shift:
    """Return the median of the pairs' differences. The test needs only their order, so infinities do no harm."""
    # Two trials that both did not finish are a tie.
    with np.errstate(invalid="ignore"):
        differences = np.where(own == reference, 0, own - reference)
        return Shift(median_estimate(differences, sequential, confidence), pairs=len(own))


def rank_sum_test(own: np.ndarray, reference: np.ndarray, confidence: float = CONFIDENCE) -> Shift:
    """Return the shift by the one-sided Mann-Whitney U test."""
    from scipy.stats import mannwhitneyu

    p_value = mannwhitneyu(own, reference, alternative="greater").pvalue
    return Shift(rank_sum_estimate(own, reference, confidence), float(p_value))


class Method(NamedTuple):
    test: Callable[[np.ndarray, np.ndarray], Shift]
    """The test takes logarithms that are signed so that more is worse."""
    paired: bool


SEQUENTIAL_RATIO = Method(partial(sign_test, sequential=True), paired=True)
OTHER_RUN = Method(rank_sum_test, paired=False)


def compare(own: Sample, reference: Sample, method: Method, at_deadline: float | None = None) -> Shift | None:
    """Return how much worse `own` is, or None if the two share no round or one of them has measured zero.

    With `at_deadline`, a trial that did not finish counts with that value, or with the worst that any trial had.
    """
    sign = own.sign
    if at_deadline is not None:
        worst = sign * np.max(sign * np.concatenate([[at_deadline], own.finished, reference.finished]))
        own, reference = own.with_unfinished_at(worst), reference.with_unfinished_at(worst)
    sides = pair(own, reference) if method.paired else (own.values, reference.values)
    if not all(len(values) and (values[np.isfinite(values)] > 0).all() for values in sides):
        return None
    with np.errstate(divide="ignore"):
        return method.test(*(sign * np.log(np.maximum(values, 0)) for values in sides))
