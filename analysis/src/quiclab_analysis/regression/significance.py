"""Holds the statistical tests on counts, and the chances of a false alarm that a night allows."""

import numpy as np
from scipy import special, stats

# Each way of judging a night has its own chance of a false alarm. Together they are 1%.
PAIRED_LEVEL, UNPAIRED_LEVEL, CHANGE_POINT_LEVEL = 0.006, 0.001, 0.003


def more_often(before: np.ndarray, after: np.ndarray) -> float:
    """Return the one-sided p-value of Fisher's exact test. Each array says in which trials an event happened."""
    table = [[int(events.sum()), len(events) - int(events.sum())] for events in (after, before)]
    return float(stats.fisher_exact(table, "greater").pvalue)


def as_many_worse(worse: int, better: int) -> float:
    """Return the p-value of the sign test, one-sided."""
    return float(special.bdtr(better, worse + better, 0.5)) if worse else 1.0


def is_proven_worse(worse: int, better: int, level: float) -> bool:
    """Return the result of a sign test that stays valid however often it is repeated on growing data.

    The statistic is Robbins's likelihood ratio, averaged over all chances above a half. By Ville's inequality, the
    chance that it ever reaches 1 / `level` between equal builds is at most `level`.
    """
    if worse <= better:
        return False
    above_half = special.betainc(better + 1, worse + 1, 0.5)
    ratio = (worse + better + 1) * np.log(2) + special.betaln(worse + 1, better + 1) + np.log(above_half)
    return bool(ratio >= -np.log(level))
