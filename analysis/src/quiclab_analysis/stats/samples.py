"""Draws the values that a cell's trials measured, accounts for unfinished trials, and pairs two cells' values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..evidence.scenarios.load import TAIL_PERCENT
from ..model.causes import Cause
from ..model.metrics import ERROR_SHARE, METRICS, Metric

BY_ROUND, BY_PASS = "rep", "pass"


@dataclass(frozen=True)
class Sample:
    """A sample has an infinity for each trial that did not finish, so that no statistic ignores the failures."""

    values: np.ndarray
    rounds: np.ndarray
    """Each value has the number of its round, which it shares with the trials that ran beside it."""
    sign: int
    """The sign is 1 if more is worse, and -1 if less is worse."""

    @property
    def finished(self) -> np.ndarray:
        return np.asarray(self.values[np.isfinite(self.values)])

    @cached_property
    def median(self) -> float | None:
        """Return the median, or None unless more than half of the trials finished."""
        median = float(np.median(self.values)) if len(self.values) else np.nan
        return median if np.isfinite(median) else None

    def with_unfinished_at(self, value: float) -> "Sample":
        """Return the sample with `value` in place of each infinity, for a statistic that needs finite values."""
        return replace(self, values=np.where(np.isfinite(self.values), self.values, value))

    def in_rounds_of(self, other: "Sample") -> "Sample":
        shared = np.isin(self.rounds, other.rounds)
        return replace(self, values=self.values[shared], rounds=self.rounds[shared])

    def by_round(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the rounds and one value for each. The trials of a pass share their drift, so they count once."""
        rounds, positions = np.unique(self.rounds, return_index=True)
        if len(rounds) == len(self.rounds):
            return rounds, self.values[positions]
        return rounds, np.array([np.median(self.values[self.rounds == number]) for number in rounds])


def pair(own: Sample, other: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of both samples in the rounds that both have."""
    (own_rounds, own_values), (other_rounds, other_values) = own.by_round(), other.by_round()
    _, own_positions, other_positions = np.intersect1d(own_rounds, other_rounds, return_indices=True)
    return own_values[own_positions], other_values[other_positions]


def pooled(samples: Sequence[Sample]) -> Sample:
    """Return one cell's samples from several runs as one sample, in which no two runs share a round."""
    rounds = [sample.rounds * len(samples) + number for number, sample in enumerate(samples)]
    return Sample(np.concatenate([sample.values for sample in samples]), np.concatenate(rounds), samples[0].sign)


def beyond_loss(failed: pd.DataFrame, lossy: bool) -> pd.Series:
    """Return the reasons of the failed trials that the link's loss does not explain."""
    return failed["reason"][failed["cause"] != Cause.TIMEOUT] if lossy else failed["reason"]


class Samples:
    """Draws samples from a frame that has the columns of trials.csv."""

    def __init__(self, trials: pd.DataFrame) -> None:
        self._trials = trials
        self._positions = trials.groupby("cell").indices
        self._ok = (trials["status"] == "ok").to_numpy()
        self._failed = (trials["status"] == "failed").to_numpy()
        self._columns: dict[str, np.ndarray] = {}

    @classmethod
    def of_counts(cls, exchanges: pd.DataFrame) -> "Samples":
        """Return the samples of a frame that has the columns of instructions.csv."""
        return cls(exchanges.assign(status="ok", pair="", **{BY_PASS: exchanges[BY_ROUND]}))

    def of(self, cell: int, metric: Metric, paired_by: str = BY_ROUND) -> Sample:
        """Return a cell's sample, which is empty unless a trial that finished has the metric."""
        positions = self._positions.get(cell, [])
        values, sign = self._column(metric.column)[positions], metric.sign
        if not np.isnan(values).all():
            values = np.where(self._failed[positions], sign * np.inf, values)
        known = ~np.isnan(values)
        return Sample(values[known], self._rounds[paired_by][positions][known], sign)

    def of_ok_trials(self, cell: int, metric: str) -> np.ndarray:
        """Return a value for each `ok` trial of the cell, with NaN where the trial has none."""
        positions = self._positions.get(cell, [])
        return np.asarray(self._column(metric)[positions][self._ok[positions]])

    @cached_property
    def _rounds(self) -> dict[str, np.ndarray]:
        groups = {key: self._trials.groupby(["pair", key], dropna=False) for key in (BY_ROUND, BY_PASS)}
        return {key: grouped.ngroup().to_numpy() for key, grouped in groups.items()}

    def _column(self, name: str) -> np.ndarray:
        if name not in self._columns:
            values = self._trials[name].to_numpy(dtype=float, na_value=np.nan)
            usable, cells = self._ok, self._trials["cell"]
            if name in METRICS and METRICS[name].needs_every_trial:
                if ERROR_SHARE.column in self._trials:
                    # A percentile that falls among the failed requests is slower than any that was measured. The share
                    # of errors covers the whole trial, so the measuring window's may be up to twice as high.
                    errors = self._trials[ERROR_SHARE.column].to_numpy(dtype=float, na_value=np.nan)
                    values = np.where((errors > TAIL_PERCENT[name] / 2) & np.isnan(values), np.inf, values)
                incomplete_cells = cells[usable & np.isnan(values)]
                usable = usable & ~cells.isin(incomplete_cells).to_numpy()
            self._columns[name] = np.where(usable, values, np.nan)
        return self._columns[name]
