"""Holds a run's trials as a data frame, and computes the statistics of each cell."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from ..evidence.instructions import Instructions
from ..evidence.profile.profiles import Profiles
from ..evidence.profile.rules import Rules
from ..evidence.run import Run
from ..evidence.text import Json
from ..evidence.trials import ATTEMPT, column_types
from ..model import metric_names
from ..model.causes import Status
from ..model.metrics import COUNTED, METRICS, SUMMARISED, TTFB, Metric
from ..model.records import Cell
from .cases import Case, cases_of, declined_cells
from .contrast import Contrast, as_shown
from .estimates import has_percentile, median_estimate, percentile_estimate, percentile_interval
from .samples import BY_PASS, BY_ROUND, Sample, Samples, beyond_loss

_COUNTED = {metric.column: metric for metric in COUNTED}
_SPREAD = {"min": 0, "q1": 25, "q3": 75, "max": 100}
TAILS = (90, 95, 99, 10, 5, 1)


class TrialPlace(NamedTuple):
    """A trial's packets are in the capture of this slice, and have this port."""

    slice: int
    port: int


class Results:
    def __init__(self, run: Run, rows: Iterable[Json] | pd.DataFrame, rules: Rules | None = None) -> None:
        self.run = run
        self._rules = rules
        self.is_sequential = bool(run.plan.precision)
        """This is true if the data decided when to stop, which every interval must then allow for."""
        self.measure = run.measure
        self._attempts: list[Json] = []
        self._inquiries: list[Json] = []
        if not isinstance(rows, pd.DataFrame):
            rows = _frame(self._measured_rows(rows), column_types(run))
        self.trials = rows
        self.ok = self.trials[self.trials["status"] == "ok"]
        shown = {cell.id for cell in run.cells}
        self.planned = Counter(cell for cell, _, _ in run.plan.trials if cell in shown)
        self.missing = self.planned.total() - self.trials["trial"].nunique()
        self._statuses = Counter(zip(self.trials["cell"], self.trials["status"], strict=True))
        self._positions = self.ok.groupby("cell").indices
        self._not_ok = self.trials[self.trials["status"] != "ok"]
        self._not_ok_positions = self._not_ok.groupby("cell").indices
        self._samples = Samples(self.trials)

    def _measured_rows(self, rows: Iterable[Json]) -> Iterator[Json]:
        """Yield the rows of trials.csv, and set those of attempts and inquiries aside."""
        inquiries = {cell.id for cell in self.run.inquiries}
        for row in rows:
            if row["cell"] in inquiries:
                if not row.get(ATTEMPT):
                    self._inquiries.append(row)
            elif row.get(ATTEMPT):
                self._attempts.append(row)
            else:
                yield row

    @cached_property
    def cases(self) -> list[Case]:
        return cases_of(self.run, self.trials)

    @cached_property
    def ordinary(self) -> "Results":
        """Return the results without the cells that are reported as cases, whose hangs would read as failures."""
        hidden = set(self.run.case_cells) - declined_cells(self.run, self.trials)
        if not any(cell.fault for cell in hidden):
            # A run that only sweeps path_mtu is also about the times of the cells that get through.
            hidden = {cell for cell in hidden if self.count(cell, "ok") < self.count(cell)}
        if not hidden:
            return self
        trials = self.trials[~self.trials["cell"].isin([cell.id for cell in hidden])]
        results = type(self)(self.run.without(hidden), trials, self._rules)
        results.attempts = self.attempts
        return results

    @cached_property
    def places(self) -> dict[int, TrialPlace]:
        """Return the place of each trial that was started, by its number."""
        started = self.trials[["trial", "slice", "port"]].dropna().astype(int)
        return {trial: TrialPlace(*place) for trial, *place in started.itertuples(index=False, name=None)}

    @cached_property
    def attempts(self) -> pd.DataFrame:
        """Return the attempts that a fault of the testbed invalidated. They count in no statistic."""
        return _frame(self._attempts, column_types(self.run))

    @cached_property
    def inquiries(self) -> pd.DataFrame:
        """Return the trials that only asked a service what it speaks and prefers. They count in no statistic."""
        return _frame(self._inquiries, column_types(self.run))

    @cached_property
    def profiles(self) -> Profiles:
        return Profiles(self.run, self._rules or Rules())

    @cached_property
    def instructions(self) -> Instructions:
        return Instructions(self.run)

    @cached_property
    def exchanges(self) -> pd.DataFrame:
        """Return the exchanges whose instructions were counted."""
        places = dict.fromkeys(["client", "server", *self.run.axes], "object")
        return _frame(self.instructions.rows(), places | dict.fromkeys(["cell", "rep", *_COUNTED], "int64"))

    @cached_property
    def _counts(self) -> Samples:
        return Samples.of_counts(self.exchanges)

    def sample_of(self, cell: Cell, column: str, paired_by: str = BY_ROUND) -> Sample:
        if column in _COUNTED:
            return self._counts.of(cell.id, _COUNTED[column])
        return self._samples.of(cell.id, METRICS[column], paired_by)

    def count(self, cell: Cell, *statuses: str) -> int:
        """Return how many of the cell's trials have one of these statuses, or how many it has if none is given."""
        return sum(self._statuses[cell.id, status] for status in statuses or map(str, Status))

    def column(self, cell: Cell, column: str) -> np.ndarray:
        """Return a value for each `ok` trial of the cell, with NaN where the trial has none."""
        return self._samples.of_ok_trials(cell.id, column)

    def values(self, cell: Cell, column: str) -> np.ndarray:
        """Return the values that the cell's `ok` trials measured."""
        values = self.column(cell, column)
        return np.asarray(values[~np.isnan(values)])

    def observed(self, cell: Cell, column: str) -> bool:
        """Return whether any `ok` trial of the cell has a value in this column."""
        return not self.texts(cell, column).empty

    def texts(self, cell: Cell, column: str) -> pd.Series:
        """Return the texts that the cell's `ok` trials have in this column."""
        return self.ok[column].iloc[self._positions.get(cell.id, [])].dropna()

    def unfinished(self, cell: Cell) -> int:
        """Return how many trials failed. Such a trial counts as worse than any that finished."""
        return self.count(cell, "failed")

    def unexplained_failures(self, cell: Cell) -> pd.Series:
        """Return the reasons of the failed trials that the link's loss does not explain."""
        return beyond_loss(self.not_ok(cell, "failed"), self.run.is_lossy(cell))

    def failures_from_loss(self, cell: Cell) -> int:
        """Return how many of the failed trials the link's loss explains."""
        return self.unfinished(cell) - len(self.unexplained_failures(cell))

    @property
    def has_unfinished(self) -> bool:
        return any(map(self.unfinished, self.run.cells))

    def sample(self, cell: Cell, column: str) -> np.ndarray:
        """Return the values with an infinity for each failed trial, so that no statistic ignores the failures."""
        return self.sample_of(cell, column).values

    def completion_percent(self, cell: Cell) -> float | None:
        ended = self.count(cell, "ok", "failed")
        return self.count(cell, "ok") * 100 / ended if ended else None

    def not_ok(self, cell: Cell, *statuses: str) -> pd.DataFrame:
        """Return the cell's trials that have one of these statuses."""
        trials = self._not_ok.iloc[self._not_ok_positions.get(cell.id, [])]
        return trials[trials["status"].isin(statuses)]

    def median(self, cell: Cell, column: str) -> float | None:
        return self.sample_of(cell, column).median

    def headline(self, cell: Cell) -> Json:
        """Return the statistics of the run's metric as they are shown. A chosen percentile is under `median`."""
        return as_shown(self.summary[cell.id, self.measure.metric.name])

    def medians(self, cell: Cell) -> Json:
        """Return the statistics of the run's metric with its true median, even if a percentile was chosen."""
        return as_shown(self.summary[cell.id, self.measure.metric.column])

    @cached_property
    def measured_cells(self) -> list[Cell]:
        return [cell for cell in self.run.cells if self.count(cell, "ok")]

    @cached_property
    def summary(self) -> dict[tuple[int, str], Json]:
        """Return the statistics of summary.csv by cell and metric, with the run's own metric first."""
        columns = [*SUMMARISED, *self.run.scenario.summarised, self.run.planned_metric]
        names = [self.measure.metric.name, self.measure.metric.column]
        names += [column for column in columns if column not in names and self.ok[column].notna().any()]
        if self.instructions.exchanges:
            names += _COUNTED
        summary = {}
        for cell, name in product(self.run.cells, dict.fromkeys(names)):
            # `fault=each` adds hundreds of cells, whose results are in cases.csv.
            if cell.fault and name not in names[:2]:
                continue
            summary[cell.id, name] = self.describe(cell, name)
            if cell.reference is not None:
                summary[cell.id, name] |= self.compare(cell, self.run.plan.cells[cell.reference], name)
        return summary

    def describe(self, cell: Cell, name: str) -> Json:
        """Return the statistics of a column. If `name` is a percentile of one, that takes the median's place."""
        metric, completion = _metric(name), {"completion_percent": self.completion_percent(cell)}
        sample, sequential = self.sample_of(cell, metric.column), self.is_sequential and name not in _COUNTED
        if sample.median is None:
            return {"n": 0, **completion}
        values = np.sort(sample.values)
        if metric.is_median:
            value, low, high = median_estimate(values, sequential)
        else:
            value, low, high = percentile_estimate(values, metric.percentile, sequential)
        if not np.isfinite(value):
            return {"n": 0, **completion}
        found = {"n": len(values), "median": value, "ci_low": low, "ci_high": high, "percentile": metric.percentile}
        tails = {f"p{point}": point for point in TAILS if has_percentile(point, len(values))}
        points = _SPREAD | tails
        # Interpolation between a value and an infinity has no meaning.
        method: Literal["inverted_cdf", "linear"] = "inverted_cdf" if self.unfinished(cell) else "linear"
        spread = np.percentile(values, list(points.values()), method=method)
        found.update(zip(points, spread, strict=True), mean=values.mean())
        for tail, point in tails.items():
            found[f"{tail}_ci_low"], found[f"{tail}_ci_high"] = percentile_interval(values, point, sequential)
        return {key: number for key, number in found.items() if np.isfinite(number)} | completion

    def contrast(self, cell: Cell, reference: Cell, name: str) -> Contrast:
        metric, is_counted = _metric(name), name in _COUNTED
        paired_by = BY_ROUND if reference.block == cell.block or is_counted else BY_PASS
        own, theirs = (self.sample_of(side, metric.column, paired_by) for side in (cell, reference))
        return Contrast(own, theirs, metric, paired_by, self.is_sequential and not is_counted)

    def compare(self, cell: Cell, reference: Cell, name: str) -> Json:
        found = self.contrast(cell, reference, name).statistics()
        if found and reference is cell:
            return {"reference": cell.id, "ratio": 1.0}
        return {"reference": reference.id, **found}


def _metric(name: str) -> Metric:
    return _COUNTED.get(name) or METRICS.get(name) or metric_names.chosen(name, TTFB)


def _frame(rows: Iterable[Json], types: dict[str, str]) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in types}
    for row in rows:
        for name, values in columns.items():
            values.append(row.get(name))
    return pd.DataFrame({name: pd.Series(columns.pop(name), dtype=kind) for name, kind in types.items()})
