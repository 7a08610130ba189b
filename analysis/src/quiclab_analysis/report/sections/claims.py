"""Goodput beside what a paper says about it."""

from collections.abc import Iterator
from typing import NamedTuple

from ...evidence.text import Json, counted
from ...model.records import Cell
from ...stats.estimates import Estimate
from ...stats.results import Results
from ..document import Paragraph, Section, Table, both, decimal, signed
from ..papers import closest_alike, introduction, paper_of
from .plots import absence

AGREES, DISAGREES, INCONCLUSIVE = "agrees", "DISAGREES", "inconclusive"
# How far from the paper an interval may reach and still agree: from a value, and from a change of about zero.
_VALUE_SHARE, _NO_CHANGE_POINTS = 0.25, 5


class _Row(NamedTuple):
    what: str
    stack: str
    verdict: str
    printed: str
    measured: str = ""
    interval: str = ""


def sections(results: Results) -> Iterator[Section]:
    run, paper = results.run, paper_of(results.run)
    if "claims" not in paper:
        return
    rows = []
    compared: list[tuple[Cell, Json]] = []
    for claim in paper["claims"]:
        for stack in claim["stacks"]:
            found = closest_alike(run, paper, [(stack, claim[key]) for key in ("cell", "against") if key in claim])
            compared += zip(found, (claim[key] for key in ("cell", "against")), strict=False)
            rows.append(_row(results, claim, stack, found))
    verdicts = [row.verdict for row in rows if row.verdict in (AGREES, DISAGREES, INCONCLUSIVE)]
    gist = (
        f"Beside the paper: of {counted(len(verdicts), 'printed number')}, {verdicts.count(AGREES)} agree, "
        f"{verdicts.count(DISAGREES)} disagree and {verdicts.count(INCONCLUSIVE)} are inconclusive."
    )
    table = Table(
        "A number disagrees if this run's 95% interval misses it, allowing for its rounding. It agrees if the interval "
        "also keeps between no change and twice the change, or within a quarter of a value. Else it is inconclusive. "
        "Without an interval, or without an exact number in the paper, there is no verdict.",
        ["Statement", "Stack", "Verdict", "Paper", "This run", "95% interval"],
        [list(row) for row in rows],
        name="beside_the_paper",
        labels=3,
    )
    yield Section(
        "Beside the paper", [Paragraph(introduction(run, paper, compared)), table], [gist] if verdicts else []
    )


def _row(results: Results, claim: Json, stack: str, cells: list[Cell]) -> _Row:
    row = _Row(claim["what"], stack, "not in this run", _printed(claim))
    if not cells:
        return row
    if lacking := [cell for cell in cells if not results.count(cell, "ok")]:
        return row._replace(verdict=absence(results, lacking[0]))
    estimate = _estimate(results, claim.get("metric", results.measure.metric.column), cells)
    if estimate is None:
        return row._replace(verdict="not known")
    if "against" in claim:
        value, low, high = (text and f"{text}%" for text in (signed(each, 1) for each in estimate))
    else:
        value, low, high = (decimal(each, 2 if estimate.value < 10 else 0) for each in estimate)
    printed = claim.get("change", claim.get("value"))
    judged = "" if printed is None or not low else verdict(printed, estimate, "change" in claim)
    return row._replace(verdict=judged, measured=value, interval=both(low, high, " to "))


def _estimate(results: Results, metric: str, cells: list[Cell]) -> Estimate | None:
    """One cell's median, or its change in percent from a second."""
    if len(cells) == 1:
        found = results.describe(cells[0], metric)
        values = [found[key] for key in ("median", "ci_low", "ci_high") if key in found]
    else:
        found = results.compare(cells[0], cells[1], metric)
        values = [(found[key] - 1) * 100 for key in ("ratio", "ratio_ci_low", "ratio_ci_high") if key in found]
    return Estimate(*values) if values else None


def _bounds(printed: float | list[float]) -> list[float]:
    return printed if isinstance(printed, list) else [printed]


def _printed(claim: Json) -> str:
    if "change" in claim:
        return " to ".join(f"{bound:+}%" for bound in _bounds(claim["change"]))
    return " to ".join(f"{bound:,}" for bound in _bounds(claim["value"])) if "value" in claim else str(claim["words"])


def verdict(printed: float | list[float], estimate: Estimate, is_change: bool = True) -> str:
    bounds = _bounds(printed)
    least, most, rounding = bounds[0], bounds[-1], 0.5 * 10.0 ** -len(str(bounds[0]).partition(".")[2])
    if estimate.low > most + rounding or estimate.high < least - rounding:
        return DISAGREES
    if not is_change:
        low, high = least * (1 - _VALUE_SHARE), most * (1 + _VALUE_SHARE)
    elif least <= 0 <= most:
        low, high = least - _NO_CHANGE_POINTS, most + _NO_CHANGE_POINTS
    else:
        low, high = min(2 * least, 0), max(2 * most, 0)
    return AGREES if low <= estimate.low and estimate.high <= high else INCONCLUSIVE
