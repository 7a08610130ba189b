"""These functions give the fields that the tables of several sections have in common."""

from ...evidence.run import Run
from ...evidence.text import Json
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.estimates import has_percentile
from ...stats.results import Results
from ..document import count_text, joined, span


def cell_and_stack(run: Run, cell: Cell) -> tuple[str, str]:
    """Return the first two fields of a cell's row."""
    return run.variant(cell), run.stack_label(cell)


def interval(statistics: Json, prefix: str = "ci", digits: int = 2) -> str:
    """Return the interval whose ends have the keys PREFIX_low and PREFIX_high."""
    return span(statistics.get(f"{prefix}_low"), statistics.get(f"{prefix}_high"), digits)


def both_sides(results: Results, cell: Cell, name: str) -> str:
    """Return the medians of a count, as "client / server"."""
    return joined(*(count_text(results.median(cell, f"{side}_{name}")) for side in SIDES))


def absence(results: Results, cell: Cell) -> str:
    """Return the reason why a cell has no value."""
    if not results.count(cell, "ok"):
        statuses = [status for status in ("invalid", "failed", "unsupported") if results.count(cell, status)]
        return statuses[0] if statuses else "not run"
    metric = results.measure.metric
    if results.unfinished(cell) >= results.count(cell, "ok"):
        return "mostly unfinished"
    if metric.is_median or results.headline(cell)["n"] or not results.medians(cell)["n"]:
        return "not known"
    return "unfinished" if has_percentile(metric.percentile, results.medians(cell)["n"]) else "too few"
