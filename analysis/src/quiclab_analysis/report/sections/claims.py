"""This section lists each finding of a paper's text, with this run's verdicts on its direction and its size."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from ...evidence.text import Json
from ...model.records import Cell
from ...stats.estimates import Estimate
from ...stats.results import Results
from .. import verdicts
from ..document import InStudy, Paragraph, Section, Table, decimal, joined, signed
from ..papers import closest_alike, introduction, paper_of, printed_change
from .fields import absence

IN_STUDY = InStudy.NOTHING


class _ClaimRow(NamedTuple):
    what: str
    stack: str
    printed: str
    measured: str
    interval: str = ""
    judged: verdicts.PaperVerdict = verdicts.PaperVerdict()


def sections(results: Results) -> Iterator[Section]:
    run, paper = results.run, paper_of(results.run)
    if "claims" not in paper:
        return
    rows = []
    compared: list[tuple[Cell, Json]] = []
    for claim in paper["claims"]:
        for stack in claim["stacks"]:
            wanted = [claim[key] for key in ("cell", "against") if key in claim]
            found = closest_alike(run, paper, [(stack, axes) for axes in wanted])
            compared += zip(found, wanted, strict=False)
            rows.append(_row(results, paper, claim, stack, found))
    table = Table(
        f"{verdicts.RULE} Where the paper's text says only less or more, the size comes from its table, if it has one.",
        ["Statement", "Stack", *verdicts.COLUMNS, "Paper", "This run", "95% interval"],
        [[row.what, row.stack, *row.judged, row.printed, row.measured, row.interval] for row in rows],
        name="beside_the_paper",
        text_columns=5,
    )
    summary = verdicts.summary([row.judged for row in rows])
    yield Section("The paper's findings", [Paragraph(introduction(run, paper, compared)), table], summary)


def _row(results: Results, paper: Json, claim: Json, stack: str, cells: list[Cell]) -> _ClaimRow:
    known = results.run.stacks
    label = " to ".join(known[name].label if name in known else name for name in stack.split(":"))
    change = printed_change(paper, claim, stack)
    row = _ClaimRow(claim["what"], label, _printed(claim, change), "not in this run")
    if not cells:
        return row
    if lacking := [cell for cell in cells if not results.count(cell, "ok")]:
        return row._replace(measured=absence(results, lacking[0]))
    estimate = _estimate(results, claim.get("metric", results.measure.metric.column), cells)
    if estimate is None:
        return row._replace(measured="not known")
    if "against" in claim:
        value, low, high = ("" if math.isnan(number) else f"{signed(number, 1)}%" for number in estimate)
    else:
        value, low, high = (decimal(number, 2 if estimate.value < 10 else 0) for number in estimate)
    return row._replace(measured=value, interval=joined(low, high, " to "), judged=_judged(claim, change, estimate))


def _judged(claim: Json, change: verdicts.Printed | None, estimate: Estimate) -> verdicts.PaperVerdict:
    if change is not None:
        return verdicts.of_change(change, estimate)
    if "direction" in claim:
        return verdicts.of_direction(claim["direction"] == "more", estimate)
    if "value" in claim:
        return verdicts.of_value(claim["value"], estimate)
    return verdicts.PaperVerdict()


def _estimate(results: Results, metric: str, cells: list[Cell]) -> Estimate | None:
    """Return the median of one cell, or its change in percent from a second cell."""
    if len(cells) == 1:
        found = results.describe(cells[0], metric)
        values = [found.get(key, math.nan) for key in ("median", "ci_low", "ci_high")]
    else:
        found = results.compare(cells[0], cells[1], metric)
        values = [(found.get(key, math.nan) - 1) * 100 for key in ("ratio", "ratio_ci_low", "ratio_ci_high")]
    return None if math.isnan(values[0]) else Estimate(*values)


def _printed(claim: Json, change: verdicts.Printed | None) -> str:
    numbers = [f"{bound:+,}%" for bound in verdicts.bounds([] if change is None else change)]
    numbers += [f"{bound:,}" for bound in verdicts.bounds(claim.get("value", []))]
    if "direction" in claim and numbers:
        return f"{claim['direction']}, {numbers[0]} in its table"
    return ", read as ".join(filter(None, [claim.get("words"), " to ".join(numbers) or claim.get("direction")]))
