"""The tidy frame of trials, and the statistics of each cell."""

import csv
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..evidence import causes
from ..evidence.classify import STATUSES
from ..evidence.errors import AnalysisError
from ..evidence.files import replacing
from ..evidence.measures import measure_of
from ..evidence.profile.profiles import Profiles
from ..evidence.profile.rules import CATEGORIES, Rules
from ..evidence.run import SIDES, Cell, Json, Run
from ..evidence.text import counted, for_csv
from ..evidence.trials import ATTEMPT, column_types
from .estimates import has_percentile, median_estimate, ratio_estimate
from .tables import read_trials

_METRICS = (
    *("ttfb_ms", "first_byte_ms", "keygen_ms", "goodput_mbps", "connect_ms", "ttfb_with_connect_ms"),
    *("handshakes_per_s", "client_cpu_ms_per_handshake", "server_cpu_ms_per_handshake", "tcp_handshake_ms"),
    *("ch_to_sh_ms", "sh_to_finished_ms", "ch_to_finished_ms"),
    *("client_packets", "server_packets", "client_bytes", "server_bytes", "round_trips", "retransmissions"),
    *("server_compute_ms", "client_compute_ms", "sending_ms", "waiting_ms"),
)
_GOODPUT_METRICS = [
    f"{side}_{name}"
    for name in (
        *("cpu_ms", "cpu_percent", "context_switches", "mean_packet_bytes", "acks_sent", "packets_lost"),
        *("loss_percent", "rcvbuf_errors", "nic_rx_dropped", "nic_tx_dropped", "nic_rx_missed"),
    )
    for side in SIDES
]
_SPREAD = {"min": 0, "q1": 25, "q3": 75, "max": 100}
_TAILS = (90, 95, 99, 10, 5, 1)
_COSTS = ("unit", "per_byte", "per_handshake", "idle_percent", "event", "samples", "lost_samples")
_RECORDING = ("granted_hz", "unseen_percent")
_STATISTICS = (
    *("n", "median", "mean", "q1", "q3", "min", "max", "ci_low", "ci_high"),
    *("reference", "ratio", "ratio_ci_low", "ratio_ci_high", "pairs", "paired_by"),
    *("completion_percent", *(f"p{point}" for point in _TAILS)),
)
_HIGHER_IS_BETTER = ("goodput_mbps", "handshakes_per_s")


class Results:
    def __init__(self, run: Run, rows: Iterable[Json], rules: Rules | None = None) -> None:
        self.run = run
        self.profiles = Profiles(run, rules or Rules())
        self.measure = measure_of(run)
        attempts: list[Json] = []
        self.trials = _frame(_without_attempts(rows, attempts), column_types(run))
        self.attempts = _frame(attempts, column_types(run))
        """Those that the testbed spoiled, and that count in no statistic."""
        self.ok = self.trials[self.trials["status"] == "ok"]
        self.planned = Counter(cell for cell, _, _ in run.trials)
        self.missing = len(run.trials) - self.trials["trial"].nunique()
        self._counts = Counter(zip(self.trials["cell"], self.trials["status"], strict=True))
        self._positions = self.ok.groupby("cell").indices
        self._not_ok = self.trials[self.trials["status"] != "ok"]
        self._not_ok_positions = self._not_ok.groupby("cell").indices
        self._columns: dict[str, np.ndarray] = {}
        self._rounds = {key: self.trials.groupby(["pair", key], dropna=False).ngroup() for key in ("rep", "pass")}
        self._ok_rounds = {key: rounds[self.ok.index].to_numpy() for key, rounds in self._rounds.items()}

    def count(self, cell: Cell, *statuses: str) -> int:
        """A cell's trials with one of these statuses, or with any."""
        return sum(self._counts[cell.id, status] for status in statuses or STATUSES)

    def column(self, cell: Cell, column: str) -> np.ndarray:
        """A value for each `ok` trial of the cell, NaN where it has none."""
        return np.asarray(self._column(column)[self._positions.get(cell.id, [])])

    def values(self, cell: Cell, column: str) -> np.ndarray:
        """What the cell's `ok` trials measured."""
        values = self.column(cell, column)
        return np.asarray(values[~np.isnan(values)])

    def observed(self, cell: Cell, column: str) -> bool:
        """Whether any `ok` trial of the cell has a value there."""
        return bool(self.ok[column].iloc[self._positions.get(cell.id, [])].notna().any())

    def unfinished(self, cell: Cell) -> int:
        """The trials that failed. They are data: each is worse than any that finished."""
        return self.count(cell, "failed")

    def broken(self, cell: Cell) -> pd.Series:
        """The reasons of those of them that the link's loss does not explain."""
        return causes.beyond_loss(self.not_ok(cell, "failed"), self.run.is_lossy(cell))

    def lost(self, cell: Cell) -> int:
        """How many it does explain."""
        return self.unfinished(cell) - len(self.broken(cell))

    @property
    def has_unfinished(self) -> bool:
        return any(map(self.unfinished, self.run.cells))

    def sample(self, cell: Cell, column: str) -> np.ndarray:
        """The same with an infinity for each unfinished trial, so that no statistic is of the survivors alone."""
        values = self.values(cell, column)
        return np.append(values, [_worst(column)] * self.unfinished(cell)) if len(values) else values

    def completion_percent(self, cell: Cell) -> float | None:
        ended = self.count(cell, "ok", "failed")
        return self.count(cell, "ok") * 100 / ended if ended else None

    def not_ok(self, cell: Cell, *statuses: str) -> pd.DataFrame:
        """A cell's trials with one of these statuses."""
        trials = self._not_ok.iloc[self._not_ok_positions.get(cell.id, [])]
        return trials[trials["status"].isin(statuses)]

    def median(self, cell: Cell, column: str) -> float | None:
        values = self.sample(cell, column)
        median = float(np.median(values)) if len(values) else np.nan
        return median if np.isfinite(median) else None

    def headline(self, cell: Cell) -> Json:
        """The statistics of the run's own measure."""
        return self.summary[cell.id, self.measure.metric]

    @cached_property
    def measured_cells(self) -> list[Cell]:
        return [cell for cell in self.run.cells if self.count(cell, "ok")]

    @cached_property
    def summary(self) -> dict[tuple[int, str], Json]:
        metrics = [*_METRICS, *(_GOODPUT_METRICS if self.run.plan["measure"] == "goodput" else ())]
        others = [name for name in metrics if name != self.measure.metric and self.ok[name].notna().any()]
        return {
            (cell.id, metric): self.describe(cell, metric)
            | ({} if cell.reference is None else self.compare(cell, self.run.cells[cell.reference], metric))
            for cell in self.run.cells
            for metric in (self.measure.metric, *others)
        }

    def write_csv(self, directory: Path) -> None:
        self._refuse_to_lose(directory)
        _write_csv(directory / "trials.csv", self.trials.columns, self.trials.itertuples(index=False, name=None))
        if len(attempts := self.attempts):
            _write_csv(directory / "attempts.csv", attempts.columns, attempts.itertuples(index=False, name=None))
        header = ["client", "server", *self.run.axes, "cell", "metric", "planned", *STATUSES, *_STATISTICS]
        _write_csv(directory / "summary.csv", header, self._summary_rows())
        if self.run.switches.get("perf"):
            header = ["client", "server", *self.run.axes, "cell", "side", "category", "share_percent", *_COSTS]
            _write_csv(directory / "profile.csv", [*header, *_RECORDING], self._profile_rows())

    def _refuse_to_lose(self, directory: Path) -> None:
        """A table that raw/ no longer bears out may be the last copy of those trials."""
        way_out = "Restore raw/, or move the table away to analyse what is left."
        if (path := directory / "trials.csv").exists():
            try:
                earlier = read_trials(path)
            except AnalysisError:
                if self.missing:
                    raise AnalysisError(f"{path} cannot be read, and raw/ lacks trials. {way_out}") from None
            else:
                proven = earlier["trial"][earlier["status"] == "ok"]
                unproven = self.trials[(self.trials["cause"] == causes.EVIDENCE) & self.trials["trial"].isin(proven)]
                if gone := len(set(earlier["trial"]) - set(self.trials["trial"])):
                    raise AnalysisError(f"{path} has {counted(gone, 'trial')} that no trials.jsonl has now. {way_out}")
                if len(unproven):
                    raise AnalysisError(f"{path} has ok trials, of which now {unproven['reason'].iloc[0]}. {way_out}")
        if (path := directory / "profile.csv").exists():
            rows = len(path.read_bytes().splitlines()) - 1
            if self.profiles.unrecorded and rows > len(self.profiles.by_cell) * len(SIDES) * len(CATEGORIES):
                raise AnalysisError(f"{path} has profiles that raw/ no longer has. {way_out}")

    def _profile_rows(self) -> Iterator[list[Any]]:
        for cell, sides in self.profiles.by_cell.items():
            for (side, profile), category in itertools.product(sides.items(), CATEGORIES):
                cost = profile.categories[category] / profile.trials
                goodput = self.run.plan["measure"] == "goodput"
                yield [
                    *(cell.client, cell.server, *map(cell.axes.get, self.run.axes), cell.id, side, category),
                    *(profile.percent(category), profile.unit),
                    *((cost / cell.axes["size"], None) if goodput else (None, cost)),
                    *(profile.idle_share * 100 if goodput else None, profile.event, profile.samples, profile.lost),
                    *(profile.granted_hz, profile.unseen_percent),
                ]

    def _summary_rows(self) -> Iterator[list[Any]]:
        for (cell_id, metric), statistics in self.summary.items():
            cell = self.run.cells[cell_id]
            yield [
                *(cell.client, cell.server, *map(cell.axes.get, self.run.axes), cell.id, metric),
                *(self.planned[cell.id], *(self.count(cell, status) for status in STATUSES)),
                *map(statistics.get, _STATISTICS),
            ]

    def _column(self, name: str) -> np.ndarray:
        if name not in self._columns:
            self._columns[name] = self.ok[name].to_numpy(dtype=float, na_value=np.nan)
        return self._columns[name]

    def describe(self, cell: Cell, metric: str) -> Json:
        values, completion = self.sample(cell, metric), {"completion_percent": self.completion_percent(cell)}
        if self.median(cell, metric) is None:
            return {"n": 0, **completion}
        median, low, high = median_estimate(values)
        points = _SPREAD | {f"p{point}": point for point in _TAILS if has_percentile(point, len(values))}
        # Nothing lies between a value and an infinity.
        percentiles = np.percentile(
            values, list(points.values()), method="inverted_cdf" if self.unfinished(cell) else "linear"
        )
        spread = {"mean": values.mean(), **dict(zip(points, percentiles, strict=True))}
        return _known({"n": len(values), "median": median, "ci_low": low, "ci_high": high, **spread}) | completion

    def compare(self, cell: Cell, reference: Cell, metric: str) -> Json:
        key = "rep" if reference.block == cell.block else "pass"
        own, theirs = self._by_round(cell, metric, key), self._by_round(reference, metric, key)
        pairs = np.array([(own[number], theirs[number]) for number in own if number in theirs])
        if (
            not len(pairs)
            or (pairs[np.isfinite(pairs)] <= 0).any()
            or None in (self.median(each, metric) for each in (cell, reference))
        ):
            return {"reference": reference.id}
        if reference is cell:
            return {"reference": cell.id, "ratio": 1.0}
        ratio = ratio_estimate(*np.maximum(pairs, 0).T)
        if not 0 < ratio.value < np.inf:
            return {"reference": reference.id}
        estimate = _known({"ratio": ratio.value, "ratio_ci_low": ratio.low, "ratio_ci_high": ratio.high})
        return {"reference": reference.id, "pairs": len(pairs), "paired_by": key, **estimate}

    def _by_round(self, cell: Cell, metric: str, key: str) -> dict[int, float]:
        """One value for each round or pass. The trials of a pass share their drift, so they count once."""
        positions = self._positions.get(cell.id, [])
        rounds, values = self._ok_rounds[key][positions], self._column(metric)[positions]
        if count := self.unfinished(cell):
            rounds = np.append(rounds, self._rounds[key][self.not_ok(cell, "failed").index])
            values = np.append(values, [_worst(metric)] * count)
        known = ~np.isnan(values)
        if key == "rep":
            return dict(zip(rounds[known].tolist(), values[known].tolist(), strict=True))
        return {int(each): float(np.median(values[known & (rounds == each)])) for each in np.unique(rounds[known])}


def _without_attempts(rows: Iterable[Json], attempts: list[Json]) -> Iterator[Json]:
    for row in rows:
        if row.get(ATTEMPT):
            attempts.append(row)
        else:
            yield row


def _frame(rows: Iterable[Json], types: dict[str, str]) -> pd.DataFrame:
    columns: dict[str, list[Any]] = {name: [] for name in types}
    for row in rows:
        for name, values in columns.items():
            values.append(row.get(name))
    return pd.DataFrame({name: pd.Series(columns.pop(name), dtype=kind) for name, kind in types.items()})


def _worst(metric: str) -> float:
    return -np.inf if metric in _HIGHER_IS_BETTER else np.inf


def _known(statistics: Json) -> Json:
    return {name: value for name, value in statistics.items() if np.isfinite(value)}


def _write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[Any]]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(for_csv, header))
        writer.writerows(map(_field, row) for row in rows)


def _field(value: Any) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    return for_csv(bool(value) if isinstance(value, np.bool_) else value)
