"""Reads a run's tables back, also after a spreadsheet has saved them."""

import csv
import io
from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from ..evidence.run import Run
from ..evidence.text import Json
from ..evidence.trials import column_types
from ..model import limits, values
from ..model.errors import UserError
from ..model.metrics import ANSWERED, COUNTED, TIMEOUTS
from . import older_tables

_WORDS = ("pair", "status", "reason", "cause")
_OF_CASES = ("fault_hit", ANSWERED.column, TIMEOUTS.column)
# Every row has these columns. `pass` is the last that is read, so it shows whether a row is cut off.
_NEVER_EMPTY = ["trial", "cell", "rep", "pass", "status"]
_LONGEST_HEADER = 1 << 16
_COUNTS = ("planned", "ok", "failed", "invalid", "unsupported")


def damaged(path: Path, why: object) -> UserError:
    return UserError(f"{path} is damaged: {why}. Remove it, and the analysis writes it again from raw/.")


def _text(path: Path) -> tuple[str, str]:
    """Return a table's content and its delimiter. If that is not a comma, numbers may have a decimal comma."""
    try:
        text = limits.TABLE.checked(path).read_text(encoding="utf-8-sig").strip()
    except UnicodeDecodeError:
        raise damaged(path, "it is not UTF-8") from None
    return text, max(",;\t", key=text.partition("\n")[0].count)


def _number(text: str, delimiter: str) -> float:
    return float(text if delimiter == "," else text.replace(",", "."))


def read_summary(path: Path, metric: str, cells: int) -> dict[int, Json]:
    """Return the counts of trials and the metric's median for each cell."""
    text, delimiter = _text(path)
    header, *lines = text.split("\n")
    found: dict[int, Json] = {}
    try:
        # No field has a line break, and most lines are of other metrics.
        for row in csv.DictReader([header, *(line for line in lines if metric in line)], delimiter=delimiter):
            if row["metric"] == metric and row["mean"] is not None:
                median = _number(row["median"], delimiter) if row["median"] else None
                found[int(row["cell"])] = {name: int(row[name]) for name in _COUNTS} | {"median": median}
    except KeyError as error:
        raise damaged(path, f"it lacks the column {error}") from None
    except (ValueError, csv.Error) as error:
        raise damaged(path, error) from None
    if lacking := set(range(cells)) - set(found):
        raise damaged(path, f"it lacks the {metric} of cell {min(lacking)}")
    return found


def has_outdated_summary(run: Run) -> bool:
    """Return whether summary.csv has other counts or medians of the run's metric than its migrated trials give."""
    return bool(older_tables.inputs(run, [run.measure.metric.column])) and _is_older(run.files.trials_table)


def _is_older(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.readline(_LONGEST_HEADER).decode(errors="replace")
    # A spreadsheet may have respelled the column, and a second migration would add TCP's connect time twice.
    return values.letters(older_tables.MARK) not in values.letters(header)


def read_trials(path: Path) -> pd.DataFrame:
    """Return the columns that place and judge a trial, as they were written."""
    return _with_causes(_read(path, {*_WORDS, *_NEVER_EMPTY}, _NEVER_EMPTY))


def read_measured(run: Run, required: Collection[str], optional: Collection[str]) -> pd.DataFrame:
    """Return the columns of `read_trials` and these numbers, migrated. An optional one that is missing is empty.

    A run with cases also has the columns that those are made from.
    """
    numbers = [*required, *optional]
    path, wanted = run.files.trials_table, {*_WORDS, *_NEVER_EMPTY, *numbers}
    if run.case_cells:
        wanted.update(_OF_CASES)
    if not _is_older(path):
        return _with_causes(_read(path, wanted, _NEVER_EMPTY))
    if not (inputs := older_tables.inputs(run, numbers)):
        return _with_causes(_read(path, wanted, _NEVER_EMPTY, set(optional) - set(required)))
    known = {name: kind for name, kind in column_types(run).items() if name in (*wanted, *inputs)}
    types = known | dict.fromkeys(numbers, "float64")
    return older_tables.migrated(run, _read_typed(path, types, required={run.measure.metric.column}))


def _with_causes(frame: pd.DataFrame) -> pd.DataFrame:
    if "cause" not in frame:
        frame["cause"] = list(map(older_tables.cause_of, frame["status"], frame["reason"].fillna("")))
    return frame


def _whole_rows(path: Path, frame: pd.DataFrame, required: set[str], never_empty: list[str]) -> pd.DataFrame:
    """Return the frame without its empty rows, and refuse it if a column is missing or a row is cut off."""
    if lacking := required - set(frame):
        raise damaged(path, f"it lacks the column {min(lacking)!r}")
    frame = frame.dropna(how="all")
    if frame[never_empty].isna().any(axis=None):
        raise damaged(path, "a row is cut off")
    return frame


def read_whole(run: Run) -> pd.DataFrame:
    """Return every column of trials.csv, migrated. A column that an older table lacks is empty."""
    path = run.files.trials_table
    trials = _read_typed(path, column_types(run))
    return older_tables.migrated(run, trials) if _is_older(path) else trials


def read_inquiries(run: Run) -> pd.DataFrame:
    """Return every column of inquiries.csv. A run that lacks the file gives no rows."""
    if not run.inquiries or not run.files.inquiries_table.exists():
        return pd.DataFrame(columns=list(column_types(run)))
    return _read_typed(run.files.inquiries_table, column_types(run))


def _read_typed(path: Path, types: Mapping[str, str], required: Collection[str] = ()) -> pd.DataFrame:
    text, delimiter = _text(path)
    try:
        frame = pd.read_csv(io.StringIO(text), sep=delimiter, dtype=str, keep_default_na=False, na_values=[""])
        respelled = {"_".join(name.lower().split()) for name in frame.columns} & set(types)
        frame = _with_causes(_whole_rows(path, frame, {*_NEVER_EMPTY, *respelled, *required}, _NEVER_EMPTY))
        frame = frame.reindex(columns=list(types)).astype(object)
        return pd.DataFrame({name: _typed(frame[name], kind, delimiter) for name, kind in types.items()})
    except (ValueError, TypeError) as error:
        raise damaged(path, error) from None


def _typed(texts: pd.Series, kind: str, delimiter: str) -> pd.Series:
    if kind == "object":
        return texts
    if kind == "boolean":
        return texts.map(lambda text: text.lower() == "true", na_action="ignore").astype("boolean")
    return pd.Series(texts.map(lambda text: _number(text, delimiter), na_action="ignore").astype(float), dtype=kind)


def read_instructions(path: Path) -> pd.DataFrame:
    columns = ["cell", "rep", *(metric.column for metric in COUNTED)]
    return _read(path, set(columns), columns)


def _read(path: Path, wanted: set[str], never_empty: list[str], optional: Collection[str] = ()) -> pd.DataFrame:
    text, delimiter = _text(path)
    try:
        frame = pd.read_csv(io.StringIO(text), sep=delimiter, usecols=lambda name: name in wanted, dtype=str)
        frame = frame.assign(**{name: None for name in optional if name not in frame})
        frame = _whole_rows(path, frame, wanted - {"cause"}, never_empty)
        for name in wanted - {*_WORDS, "fault_hit"}:
            frame[name] = _typed(frame[name], "float64", delimiter)
    except ValueError as error:
        raise damaged(path, error) from None
    return frame
