"""Gives a synthetic run any times, without writing and judging its raw files each time."""

import re

import numpy as np
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.stats import choices
from quiclab_analysis.stats.results import Results
from synthetic import Synthetic, cell

_CLAIM = re.compile(r"is (higher|lower) in|Highest|Lowest|Clear|It stalls|in the tail|Their ratio has")
_INTERVAL = re.compile(r"times .*interval (\d+\.\d+) to (\d+\.\d+)")


class GeneratedTable:
    """The cells are named size=1B, size=2B and so on. The first is the reference, unless `reference` is None."""

    def __init__(self, directory, cells, reps, reference=0, **plan):
        planned = [cell(size=number + 1, reference=reference) for number in range(cells)]
        self.shape = cells, reps
        self._trials = Synthetic(directory, planned, reps=reps, **plan).results().trials.assign(elapsed_s=0.05).copy()
        self._run = Run.load(directory)

    def results(self, times, metric=None):
        """`times` has a row for each cell. An infinite one is a trial that did not finish."""
        values = np.asarray(times, dtype=float).T.ravel()
        trials = self._trials.assign(ttfb_ms=np.where(np.isinf(values), np.nan, values))
        trials.loc[np.isinf(values), ["status", "cause", "reason"]] = "failed", "timeout", "the deadline passed"
        return Results(choices.with_choices(self._run, None, metric and choices.metric(metric)), trials)


def steady(chance, shape, noise=0.1):
    """The cells of a round share its drift."""
    return 2 * chance.lognormal(0, noise, shape) * chance.lognormal(0, noise, shape[1])


def lossy(chance, shape, share=0.45):
    return chance.normal(50, 1, shape) + 1000 * (chance.random(shape) < share)


def claims_a_difference(headline):
    text = "\n".join(headline)
    intervals = [(float(low), float(high)) for low, high in _INTERVAL.findall(text)]
    return bool(_CLAIM.search(text)) or any(low > 1 or high < 1 for low, high in intervals)
