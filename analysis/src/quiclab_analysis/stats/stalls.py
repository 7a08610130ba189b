"""Counts the trials that took far longer than is usual in their cell, as after a loss. A median hides them."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..model.metrics import Metric
from .samples import Sample

# A cell's usual value is taken from its fast end, since most of its trials may stall.
_FAST_PERCENTILE = 10
# A busy host seldom delays a process for this long.
_SHORTEST_STALL_MS = 20
_COMMON_SHARE = 0.2


@dataclass(frozen=True)
class Stalls:
    count: int
    """The number of trials that stalled and still finished."""
    unfinished: int
    trials: int
    usual: float
    """The median of the trials that did not stall."""
    slow: float
    """The median of the trials that stalled, or NaN if none did."""

    @property
    def share(self) -> float:
        return self.count / self.trials

    @property
    def are_common(self) -> bool:
        """Return whether so many trials stall that the values have two peaks, and the median may lie on either."""
        return self.share >= _COMMON_SHARE

    @property
    def late(self) -> int:
        """Return how many trials stalled or never finished."""
        return self.count + self.unfinished


def stalls(metric: Metric, *samples: Sample) -> list[Stalls]:
    """Return the stalls of each sample, or nothing if the metric is neither a trial's time nor its rate.

    A trial stalls if it takes twice its cell's usual time. Cells that are compared share the longer of their
    allowances, so that the same delay is a stall in both or in neither.
    """
    is_time = metric.unit == "ms" and not metric.needs_every_trial
    if not (is_time or metric.higher_is_better):
        return []
    if not all(len(sample.finished) and (sample.finished > 0).all() for sample in samples):
        return []
    times = [sample.finished**sample.sign for sample in samples]
    shortest = _SHORTEST_STALL_MS if is_time else 0
    fast = [np.percentile(own, _FAST_PERCENTILE, method="inverted_cdf") for own in times]
    # If nearly all trials of a cell stall, the few that are as quick as the other cell's show its usual time.
    quick = min(fast) + max(min(fast), shortest)
    fast = [own.min() if own.min() <= quick < usual else usual for own, usual in zip(times, fast, strict=True)]
    allowance = max(*fast, shortest)
    return [_counted(sample, own > usual + allowance) for sample, own, usual in zip(samples, times, fast, strict=True)]


def _counted(sample: Sample, stalled: np.ndarray) -> Stalls:
    finished, trials = sample.finished, len(sample.values)
    slow = float(np.median(finished[stalled])) if stalled.any() else np.nan
    return Stalls(int(stalled.sum()), trials - len(finished), trials, float(np.median(finished[~stalled])), slow)


def chance_of(own: Stalls, reference: Stalls) -> float:
    """Return the chance of shares so far apart if the cells stall alike, by Fisher's exact test."""
    return _fisher(own.late, own.trials, reference.late, reference.trials)


def least_chance_of(own: Stalls, reference: Stalls) -> float:
    """Return the lowest value that `chance_of` can have with so many stalls. If it is high, a test is pointless."""
    late = own.late + reference.late
    splits = (min(late, own.trials), max(late - reference.trials, 0))
    return min(_fisher(ours, own.trials, late - ours, reference.trials) for ours in splits)


@cache
def _fisher(first: int, of_first: int, second: int, of_second: int) -> float:
    if not first + second:
        return 1
    from scipy.stats import fisher_exact  # Slow to load, and few reports need it.

    return float(fisher_exact([[first, of_first - first], [second, of_second - second]]).pvalue)
