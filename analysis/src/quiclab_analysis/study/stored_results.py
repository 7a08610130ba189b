"""Reads a run's results from its tables, which are quick to read and outlast its raw files."""

import contextlib
import csv
import math
from collections import Counter
from functools import cached_property
from pathlib import Path

import pandas as pd

from ..evidence import peers
from ..evidence.instructions import Instructions
from ..evidence.profile.profiles import Profile, Profiles, doubts
from ..evidence.profile.rules import Rules
from ..evidence.run import Run
from ..evidence.trials import classify_trials
from ..model import limits, redaction
from ..model.axis import SERVER, SIDES
from ..model.errors import StoreError
from ..model.records import Cell
from ..stats import tables
from ..stats.results import Results

_WORDS = ("side", "category", "unit", "event")
_NUMBERS = (
    *("cell", "share_percent", "per_byte", "per_handshake", "idle_percent", "samples", "lost_samples"),
    *("granted_hz", "unseen_percent", "share_ci_low", "share_ci_high", "waiting_percent"),
)
_ESSENTIAL = ["cell", "side", "category", "share_percent", "event", "samples", "lost_samples"]
_SAME_PERCENT = 0.001
_MESSAGES = ("reason", "client_error", "server_error")


class StoredResults(Results):
    """If raw/ no longer has the profiles or the instruction counts, they also come from the tables."""

    @classmethod
    def load(cls, run: Run) -> "StoredResults":
        if run.files.trials_table.exists():
            trials, path = tables.read_whole(run), run.files.attempts_table
            attempts = tables.read_trials(path) if path.exists() else trials[:0]
            inquiries = tables.read_inquiries(run)
        else:
            with classify_trials(run) as rows:
                judged = Results(run, rows)
            trials, attempts, inquiries = judged.trials, judged.attempts, judged.inquiries
        results = cls(run, _without_secrets(run, trials))
        results.attempts = attempts.assign(reason=attempts["reason"].map(redaction.in_text, na_action="ignore"))
        results.inquiries = inquiries
        return results

    def about(self, run: Run) -> "StoredResults":
        """Return the same trials under another reference or metric."""
        results = StoredResults(run, self.trials)
        results.inquiries = self.inquiries
        return results

    @cached_property
    def profiles(self) -> Profiles:
        if not (path := self.run.files.profile_table).exists():
            return Profiles(self.run, Rules())
        tabled = TabledProfiles(self.run, read_profiles(path))
        # The table was made with the user's rules, if there were any, and then only it has their categories.
        with contextlib.suppress(StoreError, OSError):
            if _agree(raw := Profiles(self.run, tabled.rules), tabled):
                return raw
        return tabled

    @cached_property
    def instructions(self) -> Instructions:
        if not self.run.files.instructions_table.exists():
            return Instructions(self.run)
        counted = {self.run.plan.cells[int(cell)] for cell in self.exchanges["cell"]}
        with contextlib.suppress(StoreError, OSError):
            if (raw := Instructions(self.run)).exchanges.keys() == counted:
                return raw
        return _TabledInstructions(self.run, counted)

    @cached_property
    def exchanges(self) -> pd.DataFrame:
        if not (path := self.run.files.instructions_table).exists():
            return super().exchanges
        return _of_known_cells(self.run, path, tables.read_instructions(path).astype("int64"))


def _without_secrets(run: Run, stored: pd.DataFrame) -> pd.DataFrame:
    """Keep the secrets that an older trials.csv may have out of the study."""
    trials = stored.copy()
    for cell in run.cells:
        for column, value in peers.at(run, cell, SERVER).redacted_columns().items():
            trials.loc[trials["cell"] == cell.id, column] = value
    for column in _MESSAGES:
        trials[column] = trials[column].map(redaction.in_text, na_action="ignore")
    return trials


def read_profiles(path: Path) -> pd.DataFrame:
    """Return the columns of profile.csv from `cell` on. A column that an older table lacks is empty."""
    try:
        # A spreadsheet may have saved the table with semicolons and decimal commas.
        frame = pd.read_csv(limits.TABLE.checked(path), sep=None, engine="python", dtype=str, encoding="utf-8-sig")
        frame = frame.dropna(how="all").reindex(columns=["cell", *_WORDS, *_NUMBERS[1:]]).astype(object)
        for name in _NUMBERS:
            frame[name] = frame[name].map(lambda text: text.replace(",", "."), na_action="ignore").astype(float)
    except (ValueError, csv.Error) as error:
        raise tables.damaged(path, error) from None
    if frame[_ESSENTIAL].isna().any(axis=None) or frame[["per_byte", "per_handshake"]].isna().all(axis=1).any():
        raise tables.damaged(path, "a row is cut off, or a column is missing")
    return frame


def _of_known_cells(run: Run, path: Path, frame: pd.DataFrame) -> pd.DataFrame:
    if not frame["cell"].isin(range(len(run.plan.cells))).all():
        raise tables.damaged(path, "it has a cell that the plan lacks")
    return frame


class TabledProfiles(Profiles):
    """These profiles come from profile.csv. Each is of one byte or one exchange, without libraries or symbols."""

    def __init__(self, run: Run, table: pd.DataFrame) -> None:
        self.run, self.rules, self.by_cell, self.problems, self.remarks = run, Rules(), {}, [], []
        self.unrecorded, self.to_repeat = False, []
        _of_known_cells(run, run.files.profile_table, table)
        planned = {cell for planned_slice in run.plan.slices for cell in planned_slice.profiles}
        for cell in (cell for cell in run.cells if cell.id in planned):
            rows = {side: table[(table["cell"] == cell.id) & (table["side"] == side)] for side in SIDES}
            if not any(of_side.empty for of_side in rows.values()):
                self.by_cell[cell] = sides = {side: _profile(run, own) for side, own in rows.items()}
                self.remarks += [(cell, remark) for side in SIDES for remark in doubts(side, sides[side])]
            elif cell.expect_failure:
                self.remarks.append((cell, "No profile"))
            else:
                self.problems.append(f"{run.title(cell)}: there is no profile")


def _profile(run: Run, rows: pd.DataFrame) -> Profile:
    first = rows.iloc[0]
    cost = rows["per_byte"].fillna(rows["per_handshake"]).sum()
    # The table gives the shares with more digits than the costs per byte, so the costs are derived from the shares.
    categories = Counter(dict(zip(rows["category"], rows["share_percent"] * cost / 100, strict=True)))
    return Profile(
        event=first["event"],
        samples=int(first["samples"]),
        lost=int(first["lost_samples"]),
        trials=1,
        payload_bytes=1,
        idle_share=first["idle_percent"] / 100,
        waiting_share=first["waiting_percent"] / 100,
        stacks=run.files.profile_table,
        unseen_percent=None if math.isnan(first["unseen_percent"]) else first["unseen_percent"],
        categories=categories,
    )


def _agree(raw: Profiles, tabled: Profiles) -> bool:
    return raw.by_cell.keys() == tabled.by_cell.keys() and all(
        math.isclose(raw.by_cell[cell][side].percent(category), profile.percent(category), abs_tol=_SAME_PERCENT)
        for cell, sides in tabled.by_cell.items()
        for side, profile in sides.items()
        for category in profile.categories
    )


class _TabledInstructions(Instructions):
    """This only says which cells were counted. The counts themselves are in `StoredResults.exchanges`."""

    def __init__(self, run: Run, counted: set[Cell]) -> None:
        self.run, self.stacks, self.problems, self.remarks, self.to_repeat = run, {}, [], [], []
        self.exchanges = {cell: [] for cell in run.cells if cell in counted}
        for cell in (cell for cell in run.cells if cell not in counted and not cell.unsupported):
            why = run.plan.why_uncountable(cell)
            because = f", because {why}" if why else ""
            self.remarks.append((cell, f"No instructions were counted{because}"))
