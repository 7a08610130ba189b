"""Writes a run's tables as CSV."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..evidence.files import replacing
from ..evidence.profile.rules import CATEGORIES
from ..evidence.run import Run
from ..evidence.text import counted, for_csv
from ..model import limits
from ..model.axis import SIDES
from ..model.causes import Cause, Status
from ..model.errors import UserError
from ..model.records import Cell
from ..model.store import RunDirectory
from .contrast import MEDIANS_KEYS
from .results import TAILS, Results
from .tables import read_trials

_PROFILE_COLUMNS = (
    *("side", "category", "share_percent", "unit", "per_byte", "per_handshake", "idle_percent", "event", "samples"),
    *("lost_samples", "granted_hz", "unseen_percent", "share_ci_low", "share_ci_high", "waiting_percent"),
)
STATISTICS = (
    *("n", "median", "mean", "q1", "q3", "min", "max", "ci_low", "ci_high"),
    *("reference", "ratio", "ratio_ci_low", "ratio_ci_high", "pairs", "paired_by"),
    *("completion_percent", *(f"p{point}" for point in TAILS)),
    *(f"p{point}_ci_{end}" for point in TAILS for end in ("low", "high")),
    *("percentile", *MEDIANS_KEYS),
)
STATUSES = tuple(map(str, Status))


def write_tables(results: Results, draft: RunDirectory | None = None) -> None:
    """Write the tables into the run's directory, or into a draft of that directory."""
    _refuse_to_lose(results)
    files, cell = draft or results.run.files, ["client", "server", *results.run.axes, "cell"]
    _write_frame(files.trials_table, results.trials)
    if len(results.attempts):
        _write_frame(files.attempts_table, results.attempts)
    if results.run.inquiries:
        _write_frame(files.inquiries_table, results.inquiries)
    write_csv(files.summary_table, [*cell, "metric", "planned", *STATUSES, *STATISTICS], _summary_rows(results))
    if results.run.switches.instructions:
        _write_frame(files.instructions_table, results.exchanges)
    if results.run.switches.perf:
        rows = profile_rows(results, results.run.axes, _PROFILE_COLUMNS)
        write_csv(files.profile_table, [*cell, *_PROFILE_COLUMNS], rows)


def _write_frame(path: Path, frame: pd.DataFrame) -> None:
    write_csv(path, frame.columns, frame.itertuples(index=False, name=None))


def _refuse_to_lose(results: Results) -> None:
    """Refuse to overwrite a table that has more than raw/ does, since it may be the last copy of those trials."""
    trials, profiles = results.trials, results.profiles
    way_out = "Restore raw/, or move the table away to analyse what is left."
    if (path := results.run.files.trials_table).exists():
        try:
            earlier = read_trials(path)
        except UserError:
            if results.missing:
                raise UserError(f"{path} cannot be read, and raw/ lacks trials. {way_out}") from None
        else:
            proven = earlier["trial"][earlier["status"] == "ok"]
            unproven = trials[(trials["cause"] == Cause.EVIDENCE) & trials["trial"].isin(proven)]
            if gone := len(set(earlier["trial"]) - set(trials["trial"])):
                raise UserError(f"{path} has {counted(gone, 'trial')} that raw/ no longer has. {way_out}")
            if len(unproven):
                why = unproven["reason"].iloc[0]
                raise UserError(f"{path} has ok trials that raw/ no longer proves: {why}. {way_out}")
    if (path := results.run.files.profile_table).exists():
        rows = len(limits.TABLE.read(path).splitlines()) - 1
        if profiles.unrecorded and rows > len(profiles.by_cell) * len(SIDES) * len(CATEGORIES):
            raise UserError(f"{path} has profiles that raw/ no longer has. {way_out}")


def cell_fields(run: Run, cell: Cell, axes: Iterable[str]) -> list[object]:
    """Return the fields that begin a cell's row: its peers, its axes and its number."""
    return [cell.client, cell.server, *map(run.plan.columns(cell).get, axes), cell.id]


def profile_rows(results: Results, axes: Sequence[str], columns: Sequence[str]) -> Iterator[list[object]]:
    """Yield the rows of a profile.csv that has these axes, and these columns after `cell`."""
    scenario = results.run.scenario
    for cell, sides in results.profiles.by_cell.items():
        for (side, profile), category in itertools.product(sides.items(), CATEGORIES):
            low, high = profile.interval(category)
            cost = profile.categories[category] / scenario.cost_units(profile.trials, profile.payload_bytes)
            row = {
                "side": side,
                "category": category,
                "unit": profile.unit,
                "event": profile.event,
                "share_percent": profile.percent(category),
                "share_ci_low": low,
                "share_ci_high": high,
                **scenario.profile_columns(cost, profile.idle_share, profile.waiting_share),
                "samples": profile.samples,
                "lost_samples": profile.lost,
                "granted_hz": profile.granted_hz,
                "unseen_percent": profile.unseen_percent,
            }
            yield [*cell_fields(results.run, cell, axes), *map(row.get, columns)]


def _summary_rows(results: Results) -> Iterator[list[object]]:
    for (cell_id, metric), statistics in results.summary.items():
        cell = results.run.plan.cells[cell_id]
        yield [
            *(*cell_fields(results.run, cell, results.run.axes), metric),
            *(results.planned[cell.id], *(results.count(cell, status) for status in STATUSES)),
            *map(statistics.get, STATISTICS),
        ]


def write_csv(path: Path, header: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(map(for_csv, header))
        writer.writerows(map(_field, row) for row in rows)


def _field(value: object) -> str:
    if value is None or value is pd.NA or value != value:
        return ""
    return for_csv(bool(value) if isinstance(value, np.bool_) else value)
