"""Each finding of a paper's text, with this run's verdict."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...evidence.text import Json
from ...model.records import Cell
from ...stats.estimates import Estimate
from ...stats.results import Results
from .. import verdicts
from ..document import Paragraph, Section, Table, both, decimal, signed
from ..papers import closest_alike, introduction, paper_of
from .plots import absence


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
    table = Table(
        f"{verdicts.RULE} Where the paper says only less or more, the interval must be clear of zero.",
        ["Statement", "Stack", "Verdict", "Paper", "This run", "95% interval"],
        [list(row) for row in rows],
        name="beside_the_paper",
        labels=4,
    )
    gist = verdicts.summary([row.verdict for row in rows], "finding")
    yield Section("The paper's findings", [Paragraph(introduction(run, paper, compared)), table], gist)


def _row(results: Results, claim: Json, stack: str, cells: list[Cell]) -> _Row:
    label = " to ".join(known.label if (known := results.run.stacks.get(each)) else each for each in stack.split(":"))
    row = _Row(claim["what"], label, "not in this run", _printed(claim))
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
    return row._replace(verdict=_verdict(claim, estimate), measured=value, interval=both(low, high, " to "))


def _verdict(claim: Json, estimate: Estimate) -> str:
    if "direction" in claim:
        return verdicts.of_direction(claim["direction"] == "more", estimate)
    printed = claim.get("change", claim.get("value"))
    return "" if printed is None else verdicts.of_number(printed, estimate, "change" in claim)


def _estimate(results: Results, metric: str, cells: list[Cell]) -> Estimate | None:
    """One cell's median, or its change in percent from a second."""
    if len(cells) == 1:
        found = results.describe(cells[0], metric)
        values = [found.get(key, math.nan) for key in ("median", "ci_low", "ci_high")]
    else:
        found = results.compare(cells[0], cells[1], metric)
        values = [(found.get(key, math.nan) - 1) * 100 for key in ("ratio", "ratio_ci_low", "ratio_ci_high")]
    return None if math.isnan(values[0]) else Estimate(*values)


def _printed(claim: Json) -> str:
    numbers = [f"{bound:+}%" for bound in verdicts.bounds(claim.get("change", []))]
    numbers += [f"{bound:,}" for bound in verdicts.bounds(claim.get("value", []))]
    return ", read as ".join(filter(None, [claim.get("words"), " to ".join(numbers) or claim.get("direction")]))
