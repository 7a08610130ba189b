"""A run and its cells, as the tables of its analysis have them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..evidence import causes
from ..evidence.measures import Measure, measure_of
from ..evidence.run import Cell, Json, Run, describe_axes
from ..evidence.trials import classify_trials
from ..report.write import write_report
from ..stats import tables

BASELINE, CANDIDATE = "baseline", "candidate"
SIZES = ("key_share_bytes", "ciphertext_bytes", "signature_bytes", "first_flight_bytes")
SIZES_WITH_CERTIFICATE = ("certificate_bytes", "server_flight_bytes")

Key = tuple[object, ...]
"""What makes a cell the same in another run."""


@dataclass(eq=False)
class Measured:
    """One cell of one run."""

    part: "Part"
    cell: Cell
    summary: Json

    @property
    def measure(self) -> Measure:
        return measure_of(self.part.run)

    @property
    def label(self) -> str:
        run = self.part.run
        axes = [axis for axis in run.varied if axis != "variant" or _variant(self.cell)] or run.subject
        return f"{self.measure.label} of {describe_axes(self.cell, axes)} on {self.cell.impl}"

    def count(self, *statuses: str) -> int:
        return sum(self.summary[status] for status in statuses)

    @property
    def ran(self) -> bool:
        return self.count("ok", "failed", "invalid") > 0

    @cached_property
    def median(self) -> float | None:
        """None unless the cell works."""
        ended = self.count("ok", "failed", "unsupported")
        if self.count("invalid") or not self.count("ok") or self.count("ok") < self.cell.min_ok * ended:
            return None
        # An older summary.csv has the median of the survivors.
        median = float(np.median(self.values)) if self.count("failed") else self.summary["median"]
        return median if median and np.isfinite(median) else None

    @property
    def works(self) -> bool:
        return self.median is not None

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.part.trials[self.part.trials["cell"] == self.cell.id]

    @cached_property
    def ok(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] == "ok"]

    @property
    def values(self) -> pd.Series:
        """By pair of hosts and round, the metric. A trial that failed has the worst infinity."""
        ended = self.trials[self.trials["status"].isin(["ok", "failed"])].set_index(["pair", "rep"])
        worst = -np.inf if self.measure.higher_is_better else np.inf
        return ended[self.measure.metric].where(ended["status"] == "ok", worst)

    @property
    def broken(self) -> pd.Series:
        """The reasons of the failed trials that the link's loss does not explain."""
        return causes.beyond_loss(self.trials[self.trials["status"] == "failed"], self.part.run.is_lossy(self.cell))

    @cached_property
    def spoiled(self) -> str | None:
        """Why the testbed, and not the stack, kept a trial from counting."""
        if not self.count("failed", "invalid"):
            return None
        return next(iter(self.trials["reason"][self.trials["cause"].isin(causes.OF_THE_TESTBED)]), None)

    @property
    def cause(self) -> str:
        reasons = self.trials["reason"].dropna()
        return str(reasons.iloc[0]) if len(reasons) else "its trials left no record"


def _variant(cell: Cell) -> str | None:
    """A night's two builds and the pinned one are the same cell at different times."""
    name = cell.axes.get("variant")
    return None if name in ("default", BASELINE, CANDIDATE) else name


def _key(run: Run, cell: Cell) -> Key:
    axes = {**cell.axes, "variant": _variant(cell)}
    named = sorted((axis, value) for axis, value in axes.items() if value not in (None, "default"))
    return (run.plan["measure"], cell.impl, run.switches["warmup"], *named)


class Part:
    def __init__(self, directory: Path) -> None:
        self.run = run = Run.load(directory)
        if not all((directory / name).exists() for name in ("summary.csv", "trials.csv")):
            with classify_trials(run) as judged:
                write_report(run, judged)
        rows = tables.read_summary(run.directory / "summary.csv", measure_of(run).metric, len(run.cells))
        self.cells = [Measured(self, cell, rows[cell.id]) for cell in run.cells]
        self.candidate: dict[Key, Measured] = {}
        self.baseline: dict[Key, Measured] = {}
        for each in self.cells:
            builds = self.baseline if each.cell.axes.get("variant") == BASELINE else self.candidate
            builds[_key(run, each.cell)] = each
        recorded = [each.count("ok", "failed", "invalid", "unsupported") for each in self.cells]
        self._recorded = sum(recorded)
        self.missing = sum(max(0, each.count("planned") - own) for each, own in zip(self.cells, recorded, strict=True))
        # A thousand of these are held at once.
        run.trials = run.plan["trials"] = []

    @cached_property
    def trials(self) -> pd.DataFrame:
        path, metric = self.run.directory / "trials.csv", measure_of(self.run).metric
        trials = tables.read_trials(path, [metric, "round_trips", *SIZES, *SIZES_WITH_CERTIFICATE])
        if len(trials) != self._recorded:
            raise tables.damaged(path, f"it has {len(trials)} trials, and summary.csv counts {self._recorded}")
        if trials[metric][trials["status"] == "ok"].isna().any():
            raise tables.damaged(path, f"an ok trial lacks its {metric}")
        return trials

    def faults(self) -> Iterator[str]:
        if error := self.run.manifest.get("error"):
            yield f"The run ended early: {error}"
        elif self.missing:
            yield f"The run is partial: {self.missing} trials left no record."
        yield from self.run.broken_builds
        yield from (f"{each.label} was not measured as asked: {each.spoiled}" for each in self.cells if each.spoiled)
