"""These remarks name the cells that a headline's numbers leave out, or that did not finish all their trials."""

from collections.abc import Iterator, Sequence

from ...evidence.text import counted, listed
from ...model.confidence import trials_for_interval, trials_for_value
from ...model.records import USUAL_MIN_OK
from .rows import HeadlineRow, Remark, subject

_MOST_NAMES = 24
_MOST_UNSUPPORTED = 3


def _ok(row: HeadlineRow) -> int:
    return row.results.count(row.cell, "ok")


def _planned(row: HeadlineRow) -> int:
    return max(row.results.planned[row.cell.id], row.results.count(row.cell))


def _is_unsupported(row: HeadlineRow) -> bool:
    results, cell = row.results, row.cell
    return bool(cell.unsupported) or 0 < results.count(cell) == results.count(cell, "unsupported")


def lacking(rows: Sequence[HeadlineRow]) -> list[HeadlineRow]:
    """Return the cells that could run, and have no value or no ratio to their reference."""
    runnable = (row for row in rows if not _is_unsupported(row))
    return [row for row in runnable if row.value is None or (row.contrast and not row.is_compared)]


def remarks(rows: Sequence[HeadlineRow]) -> Iterator[Remark]:
    runnable = [row for row in rows if not _is_unsupported(row)]
    incomplete = sorted((row for row in runnable if _ok(row) < _planned(row)), key=lambda row: _ok(row) / _planned(row))
    if incomplete:
        said = f"Not every trial finished: {listed([_shortfall(row) for row in incomplete], _MOST_NAMES)}."
        unexpected = [row for row in incomplete if not row.cell.expect_failure]
        yield Remark(said, leads=any(_ok(row) < _planned(row) * USUAL_MIN_OK for row in unexpected))
    if any(row.value is not None for row in rows):
        what = subject(rows[0].metric)
        # If most trials did not finish, the remark above already explains why there is no value.
        if names := [row.name for row in lacking(rows) if row.value is None and _ok(row) * 2 > _planned(row)]:
            yield Remark(f"There is no {what} of {listed(names, _MOST_NAMES)}.", leads=False)
        if names := [f"{row.name} to {row.against}" for row in lacking(rows) if row.value is not None]:
            yield Remark(f"There is no ratio of {listed(names, _MOST_NAMES)}.", leads=False)
        yield from _too_few(runnable)
    if runnable and (names := [row.name for row in rows if _is_unsupported(row)]):
        yield Remark(f"Unsupported, and so not measured: {listed(names, _MOST_UNSUPPORTED)}.", leads=False)


def _shortfall(row: HeadlineRow) -> str:
    notes = []
    if invalid := row.results.count(row.cell, "invalid"):
        notes.append(f"{invalid:,} invalid")
    if missing := _planned(row) - row.results.count(row.cell):
        notes.append(f"{missing:,} not run")
    if row.cell.expect_failure:
        notes.append("expected to fail")
    said = f"{row.name} finished {_ok(row):,} of {_planned(row):,}"
    return f"{said} ({', '.join(notes)})" if notes else said


def _too_few(rows: Sequence[HeadlineRow]) -> Iterator[Remark]:
    metric, most = rows[0].metric, max(len(row.sample.values) for row in rows)
    count = sum(row.is_compared for row in rows) or sum(row.value is not None for row in rows)
    if not metric.is_median and most < (needed := trials_for_interval(metric.percentile, count)):
        said = f"With {counted(most, 'trial')}, the headline's interval of a {metric.statistic} is open at one end."
        yield Remark(f"{said} Both ends take reps={needed}.", leads=False)


def why_no_value(rows: Sequence[HeadlineRow]) -> str:
    """Return the headline of a table in which no cell has a value."""
    measured = [row for row in rows if _ok(row)]
    if not measured:
        return "No trial is ok, so there is no result."
    metric = measured[0].metric
    if not any(row.results.observed(row.cell, metric.column) for row in measured):
        return f"No trial has a value for {metric.column}, so there is no finding. Choose another metric."
    most = max(len(row.sample.values) for row in measured)
    if not metric.is_median and 0 < most < trials_for_value(metric.percentile):
        return (
            f"A {metric.statistic} takes {trials_for_value(metric.percentile):,} trials of a cell, and its interval "
            f"{trials_for_interval(metric.percentile):,}. This run has {most:,}, so there is no finding. "
            "Choose a percentile nearer the median, or measure with more reps."
        )
    if not any(row.results.unfinished(row.cell) for row in rows):
        return f"Some trials have too few responses for {metric.column}. Give a longer duration."
    if metric.is_median:
        return "At least half of the trials did not finish, so there is no median."
    return f"Too many trials did not finish, so there is no {metric.statistic}."
