"""Generates nights from the noise of real ones, and judges them with quiclab's own code, including further rounds.

A generated run takes stretches of consecutive rounds from a real night in which both builds were the same, and deals
each cell's two trials of a round to the baseline and the candidate at random. An effect then changes those trials.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from quiclab_analysis.evidence.run import Run
from quiclab_analysis.model.axes import VARIANT
from quiclab_analysis.model.metrics import COUNTED, METRICS, Metric
from quiclab_analysis.model.nights import BASELINE, CANDIDATE, Night
from quiclab_analysis.model.progress import FURTHER_ROUNDS_SECONDS
from quiclab_analysis.model.records import Cell
from quiclab_analysis.regression import detection, entries, further_rounds, gains, paired
from quiclab_analysis.regression.entries import Entry, History
from quiclab_analysis.regression.measured import Endings, MeasuredRun, watched_medians
from quiclab_analysis.regression.verdict import Verdict
from quiclab_analysis.stats import tables
from quiclab_analysis.stats.samples import BY_ROUND, Sample, Samples

_STRETCH = 10
_SECONDS_BETWEEN_BATCHES = 20
_COUNTED_AGAIN = 8

Trials = dict[str, np.ndarray]
"""The trials of one cell with one build are an array for each column. The column `failed` says which of them fail."""
Effect = Callable[["Pool", int, str, Trials], None]
"""An effect is given the pool, the cell's number in the whole night, the build, and the trials to change."""

# A batch leaves most cells as they were. Judging those only once makes thousands of nights affordable.
paired.PairedCell = functools.lru_cache(200)(paired.PairedCell)  # type: ignore[misc,assignment]


class _Samples(Samples):
    def __init__(self, cells: Mapping[int, Trials]) -> None:
        self._cells = cells

    def of(self, cell: int, metric: Metric, paired_by: str = BY_ROUND) -> Sample:
        trials = self._cells.get(cell)
        if not trials or np.isnan(trials[metric.column][0]):
            return Sample(np.empty(0), np.empty(0), metric.sign)
        values = np.where(trials["failed"], metric.sign * np.inf, trials[metric.column])
        return Sample(values, np.arange(len(values)), metric.sign)

    def of_ok_trials(self, cell: int, metric: str) -> np.ndarray:
        return np.asarray(self._cells[cell][metric][~self._cells[cell]["failed"]])


class _GeneratedRun(MeasuredRun):
    def __init__(self, run: Run, cells: Mapping[int, Trials], counts: Mapping[int, Trials]) -> None:
        self.run, self.samples, self.counts = run, _Samples(cells), _Samples(counts)
        failed = np.concatenate([trials["failed"] for trials in cells.values()])
        seconds = np.concatenate([trials["elapsed_s"] for trials in cells.values()])
        lengths = [len(trials["failed"]) for trials in cells.values()]
        causes = np.full(len(failed), None)
        causes[failed] = "error"
        rounds = np.concatenate([np.arange(length) for length in lengths])
        self.endings = Endings(rounds, np.repeat(list(cells), lengths), np.ones_like(failed), failed, causes, seconds)
        self._take({cell: self._row(cell, trials["failed"]) for cell, trials in cells.items()})

    def _row(self, cell: int, failed: np.ndarray) -> dict[str, object]:
        counts = {"planned": len(failed), "ok": int((~failed).sum()), "failed": int(failed.sum())}
        return counts | {
            "invalid": 0,
            "unsupported": 0,
            "median": self.samples.of(cell, self.run.measure.metric).median,
        }

    @functools.cached_property
    def trials(self) -> pd.DataFrame:
        status, causes = np.where(self.endings.failed, "failed", "ok"), self.endings.causes
        return pd.DataFrame({"cell": self.endings.cells, "status": status, "cause": causes, "reason": causes})


class Pool:
    """A pool has the trials of one real run to draw from. Cells are numbered through the night, here from `first`."""

    def __init__(self, part: MeasuredRun, first: int, has_sources: bool) -> None:
        pairs = [(part.baseline[key], measured) for key, measured in part.candidate.items()]
        self.pairs = {number: (old.cell, new.cell) for number, (old, new) in enumerate(pairs, first)}
        self.measure, self.reps = part.run.measure, part.run.plan.reps
        self.times = [metric.column for metric in watched_medians(part.run)]
        sources = {
            name: {"quiche": {"path": name, "sha256": name}} if has_sources else {} for name in (BASELINE, CANDIDATE)
        }
        self.run = Run(part.run.files, replace(part.run.manifest, plan=replace(part.run.plan, sources=sources)))
        trials = part.trials.sort_values("rep")
        if (trials["status"] != "ok").any():
            raise SystemExit(f"{part.run.directory} has trials that are not ok. Name a night without any.")
        self._columns = [name for name in trials if name in METRICS or name == "elapsed_s"]
        self._values = {cell: rows[self._columns].to_numpy(dtype=float) for cell, rows in trials.groupby("cell")}
        self._counts = {}
        for number, (old, new) in enumerate(pairs, first):
            by_metric = [np.concatenate([old.counted(metric).values, new.counted(metric).values]) for metric in COUNTED]
            self._counts[number] = np.array(by_metric)
        timed = tables.read_measured(part.run, ["started", "elapsed_s"], [])
        gaps = np.diff(np.sort(timed["started"].to_numpy()))
        self.overhead = gaps.sum() / timed["elapsed_s"].sum()

    def drawn(self, number: int, rounds: int, effect: Effect, chance: np.random.Generator) -> dict[int, Trials]:
        """Return the trials of both builds of a cell."""
        starts = chance.integers(self.reps, size=rounds // _STRETCH + 1)
        order = ((starts[:, None] + np.arange(_STRETCH)).ravel() % self.reps)[:rounds]
        real = np.array([self._values[cell.id][order] for cell in self.pairs[number]])
        swapped = chance.integers(2, size=rounds)
        found = {}
        for position, cell in enumerate(self.pairs[number]):
            values = real[swapped ^ position, np.arange(rounds)]
            found[cell.id] = dict(zip(self._columns, values.T, strict=True)) | {"failed": np.zeros(rounds, dtype=bool)}
            effect(self, number, cell[VARIANT], found[cell.id])
        return found

    def counted(self, number: int, exchanges: int, chance: np.random.Generator) -> dict[int, Trials]:
        """Return the counts of instructions for both builds of a cell, if the real run counted any."""
        if not self._counts[number].size:
            return {}
        found = {}
        for cell in self.pairs[number]:
            counts = chance.choice(self._counts[number], exchanges, axis=1)
            found[cell.id] = dict(zip((metric.column for metric in COUNTED), counts, strict=True))
            found[cell.id]["failed"] = np.zeros(exchanges, dtype=bool)
        return found

    def run_of(self, cells: Sequence[Cell]) -> Run:
        return Run(self.run.files, replace(self.run.manifest, plan=replace(self.run.plan, cells=cells, slices=[])))


def pools_of(night: Path, has_sources: bool) -> list[Pool]:
    pools: list[Pool] = []
    for part in entries.load(night).parts:
        pools.append(Pool(part, sum(len(pool.pairs) for pool in pools), has_sources))
    return pools


def first_rounds(day: int, pools: Sequence[Pool], effect: Effect, chance: np.random.Generator) -> Entry:
    created = (datetime(2027, 1, 1, tzinfo=UTC) + timedelta(days=day)).isoformat()
    parts = []
    for pool in pools:
        trials: dict[int, Trials] = {}
        counts: dict[int, Trials] = {}
        for number in pool.pairs:
            trials |= pool.drawn(number, pool.reps, effect, chance)
            counts |= pool.counted(number, pool.run.plan.counted_exchanges or 0, chance)
        parts.append(_GeneratedRun(pool.run, trials, counts))
    accepted = created if day == 0 else None
    return Entry(Path(f"night{day:04}"), created, list(parts), [], Night(created, finished=True, errors=[]), accepted)


def judged(
    history: Sequence[Entry], pools: Sequence[Pool], effect: Effect, chance: np.random.Generator
) -> tuple[Verdict, float]:
    """Give the last night its further rounds. Return its verdict, and the seconds that those would have taken."""
    *earlier, night = history
    earlier_gains, spent_s = gains.before(night, History(earlier)), 0.0
    trials: dict[int, dict[int, Trials]] = {}
    counts: dict[int, dict[int, Trials]] = {}
    parts: dict[int, MeasuredRun] = {}
    while wanted := further_rounds.share_out(night, earlier_gains, FURTHER_ROUNDS_SECONDS - spent_s).by_measure:
        spent_s += _SECONDS_BETWEEN_BATCHES
        for pool in pools:
            by_cell = {rounds.cell: rounds for rounds in wanted.get(pool.measure.name, ())}
            for number, both in pool.pairs.items():
                if rounds := by_cell.get(both[1].id):
                    more = pool.drawn(number, rounds.rounds, effect, chance)
                    spent_s += sum(build["elapsed_s"].sum() for build in more.values()) * pool.overhead
                    trials[number] = _joined(trials[number], more) if number in trials else more
                    if rounds.counted:
                        counts[number] = pool.counted(number, _COUNTED_AGAIN, chance)
                    parts[number] = _GeneratedRun(pool.run_of(both), trials[number], counts.get(number, {}))
        night.repeats = list(parts.values())
    return detection.find_regressions(History(list(history))), spent_s


def _joined(first: Mapping[int, Trials], second: Mapping[int, Trials]) -> dict[int, Trials]:
    joined = {}
    for cell, trials in first.items():
        joined[cell] = {column: np.concatenate([values, second[cell][column]]) for column, values in trials.items()}
    return joined
