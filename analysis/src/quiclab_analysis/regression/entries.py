"""A history's entries: each a night with its runs, or a run that stands alone."""

import csv
import gc
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..errors import AnalysisError
from ..measures import Measure, measure_of
from ..report import write_report
from ..run import Cell, Json, Run, describe_axes, runs_in
from ..trials import judge_trials

BASELINE, CANDIDATE = "baseline", "candidate"
AGAIN = "-again"

Key = tuple[object, ...]
"""What makes a cell the same in another run."""


@dataclass
class Measured:
    """One cell of one run."""

    part: "Part"
    cell: Cell
    median: float | None
    works: bool
    ran: bool

    @property
    def measure(self) -> Measure:
        return measure_of(self.part.run)

    @property
    def label(self) -> str:
        run = self.part.run
        axes = [axis for axis in run.varied if axis != "variant" or _variant(self.cell)] or run.subject
        return f"{self.measure.label} of {describe_axes(self.cell, axes)} on {self.cell.impl}"

    @cached_property
    def trials(self) -> pd.DataFrame:
        return self.part.trials[self.part.trials["cell"] == self.cell.id]

    @cached_property
    def ok(self) -> pd.DataFrame:
        return self.trials[self.trials["status"] == "ok"]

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
    """A run, read from the tables that its analysis wrote."""

    def __init__(self, directory: Path) -> None:
        self.run = run = Run.load(directory)
        if not all((directory / name).exists() for name in ("summary.csv", "trials.csv")):
            with judge_trials(run) as judged:
                write_report(run, judged)
        metric = measure_of(run).metric
        with (directory / "summary.csv").open(encoding="utf-8", newline="") as file:
            # No field has a line break, and most lines are of other metrics.
            lines = [file.readline(), *(line for line in file if f",{metric}," in line)]
        rows = {int(row["cell"]): row for row in csv.DictReader(lines) if row["metric"] == metric}
        self.candidate: dict[Key, Measured] = {}
        self.baseline: dict[Key, Measured] = {}
        self.missing = 0
        for cell in run.cells:
            ok, failed, invalid, unsupported, planned = (
                int(rows[cell.id][name]) for name in ("ok", "failed", "invalid", "unsupported", "planned")
            )
            # Under loss, a cell may have too few finished trials for a median.
            works = bool(rows[cell.id]["median"]) and not invalid and ok >= cell.min_ok * (ok + failed + unsupported)
            median = float(rows[cell.id]["median"]) if works else None
            builds = self.baseline if cell.axes.get("variant") == BASELINE else self.candidate
            builds[_key(run, cell)] = Measured(self, cell, median, works, ran=ok + failed + invalid > 0)
            self.missing += max(0, planned - ok - failed - invalid - unsupported)
        # A thousand of these are held at once.
        run.trials = run.plan["trials"] = []

    @cached_property
    def trials(self) -> pd.DataFrame:
        try:
            return pd.read_csv(self.run.directory / "trials.csv", low_memory=False)
        except ValueError as error:
            raise AnalysisError(f"{self.run.directory}/trials.csv is damaged: {error}") from error

    def faults(self) -> Iterator[str]:
        if error := self.run.manifest.get("error"):
            yield f"The run ended early: {error}"
        elif self.missing:
            yield f"The run is partial: {self.missing} trials left no record."
        yield from self.run.broken_builds


@dataclass(eq=False)
class Entry:
    directory: Path
    created: str
    parts: list[Part]
    repeats: list[Part] = field(default_factory=list)
    """Suspect cells, measured again."""
    night: Json | None = None
    accepted: str | None = None

    @property
    def name(self) -> str:
        return self.directory.name

    @cached_property
    def cells(self) -> dict[Key, Measured]:
        return {key: each for part in self.parts for key, each in part.candidate.items()}

    @cached_property
    def baseline(self) -> dict[Key, Measured]:
        return {key: each for part in self.parts for key, each in part.baseline.items()}

    @property
    def sources(self) -> Json:
        """What its candidate was built from."""
        variants = [part.run.plan.get("sources", {}) for part in self.parts]
        return dict(next((each[CANDIDATE] for each in variants if CANDIDATE in each), {}))

    def faults(self) -> list[str]:
        """Why the entry is no whole measurement."""
        night = self.night or {"errors": [], "finished": True}
        found = [*night["errors"], *(fault for part in (*self.parts, *self.repeats) for fault in part.faults())]
        if not night["finished"]:
            found.append(f"The night {self.name} is still running, or was cut off.")
        return list(dict.fromkeys(found)) or ([] if self.parts else [f"{self.name} holds no run."])


def load(directory: Path) -> Entry:
    try:
        night, accepted = (_optional(directory / name) for name in ("night.json", "accepted.json"))
        runs = runs_in(directory)
        if not runs and night is None:
            raise AnalysisError(f"{directory} is not a run: there is no {directory / 'manifest.json'}")
        parts = [Part(run) for run in runs if not run.name.endswith(AGAIN) or run == directory]
        repeats = [Part(run) for run in runs if run.name.endswith(AGAIN) and run != directory]
        created = (night or parts[0].run.manifest)["created"]
        entry = Entry(directory, created, parts, repeats, night, accepted["accepted"] if accepted else None)
        pd.Timestamp(entry.created)
        entry.faults()
    except (KeyError, ValueError, TypeError, IndexError, csv.Error) as error:
        raise AnalysisError(f"{directory} is damaged: {error!r}") from error
    return entry


def _optional(path: Path) -> Json | None:
    return dict(json.loads(path.read_bytes())) if path.exists() else None


class History(NamedTuple):
    entries: list[Entry]
    """Oldest first."""
    damaged: list[str]

    @property
    def accepted(self) -> Entry:
        """The baseline: the entry that was accepted last, or else the first that is whole."""
        chosen = [entry for entry in self.entries if entry.accepted]
        whole = (entry for entry in self.entries if not entry.faults())
        return max(chosen, key=lambda entry: entry.accepted or "") if chosen else next(whole, self.entries[-1])


def scan(directory: Path) -> History:
    if not directory.is_dir():
        raise AnalysisError(f"{directory} is not a directory")
    history = History([], [])
    for path in sorted(directory.iterdir()):
        marks = ("night.json", "manifest.json", "raw", "trials.csv")
        if path.is_dir() and not path.is_symlink() and (runs_in(path) or any((path / mark).exists() for mark in marks)):
            try:
                history.entries.append(load(path))
            except (AnalysisError, OSError) as error:
                history.damaged.append(f"Skipped {path.name}: {error}")
            # All of it is kept, so the garbage collector would walk it again and again for nothing.
            gc.freeze()
    if not history.entries:
        raise AnalysisError(" ".join([f"{directory} holds no run that can be read.", *history.damaged]))
    history.entries.sort(key=lambda entry: (pd.Timestamp(entry.created).timestamp(), entry.name))
    return history
