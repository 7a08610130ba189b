"""This section shows how many instructions each cell's exchange takes."""

from collections.abc import Iterator

from ...model.axis import SIDES
from ...model.metrics import COUNTED
from ...model.records import Cell
from ...stats.results import Results
from ..document import Paragraph, Section, Table, decimal
from ..headline.ratios import SAME_WITHIN, Ratio, the_same, together
from .fields import interval
from .findings import credit, row

_MOST_SENTENCES = 4
_LIMITS = (
    "valgrind's callgrind counts instructions in separate exchanges, from the moment an endpoint is ready until it "
    "exits, which leaves out its start and its warm-up. It does not see the kernel, nor what cache misses and "
    "mispredicted branches cost. It hides AVX-512, so a CPU that has AVX-512 runs other code in a timed trial. Counts "
    "vary a little with the number of packets, and a lot where signing uses rejection sampling."
)


def sections(results: Results) -> Iterator[Section]:
    cells = list(results.instructions.exchanges)
    if not cells:
        return
    rows = []
    for cell in cells:
        for side, metric in zip(SIDES, COUNTED, strict=True):
            found = results.summary[cell.id, metric.column]
            ratio = "reference" if cell.reference == cell.id else decimal(found.get("ratio"), 4)
            count = [decimal(found.get("median"), 0), interval(found, digits=0)]
            rows.append([results.run.title(cell), side, *count, ratio, interval(found, "ratio_ci", 4)])
    caption = f"The median of {results.run.plan.counted_exchanges} exchanges, and its ratio to the reference's."
    header = ["Cell", "Side", "Instructions", "95% interval", "Ratio", "95% interval"]
    summary = _summary(results, cells) if len(cells) <= _MOST_SENTENCES else []
    yield Section(
        "Instructions", [Paragraph(_LIMITS), Table(caption, header, rows, "instructions", text_columns=2)], summary
    )


def _summary(results: Results, cells: list[Cell]) -> list[str]:
    rows = [row(results, cell, metric.column) for cell in cells for metric in COUNTED]
    ratios = {(ratio.row.cell, ratio.row.metric.column): ratio for ratio in together(rows)}
    sentences = []
    for cell in cells:
        sides = []
        for side, metric in zip(SIDES, COUNTED, strict=True):
            count = decimal(results.median(cell, metric.column), 0)
            sides.append(f"{count}{_change(ratios.get((cell, metric.column)))} on the {side}")
        sentences.append(f"Instructions of {results.run.title(cell)}: {', '.join(sides)}{credit(results.run, cell)}.")
    return sentences


def _change(ratio: Ratio | None) -> str:
    if not ratio:
        return ""
    if ratio.differs:
        return f" ({ratio.value - 1:+.1%})"
    return f" ({the_same(ratio.bound)})" if ratio.bound <= SAME_WITHIN else " (no difference shown)"
