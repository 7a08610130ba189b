"""This section makes Kempf's tables II and III and figure 6 from this run."""

from collections.abc import Iterator

import pandas as pd

from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import InStudy, Picture, ReportPart, Section, Table, count_text, decimal
from ..papers import paper_of
from . import rankings
from .fields import absence, both_sides
from .sizes import SIZES, measured_size

IN_STUDY = InStudy.NOTHING

_LEVELS = ("I", "II", "III", "IV", "V")
_TITLES = {"kem": "Key exchange", "sig": "Signature"}
_NAMES = {"kem": "table_2", "sig": "table_3"}

Rows = dict[tuple[int, str], dict[str, Cell]]


def sections(results: Results) -> Iterator[Section]:
    paper = paper_of(results.run)
    if "rows" not in paper or "layout" in paper or not results.measured_cells:
        return
    axis = paper["axis"]
    rows = _rows(results, axis)
    parts: list[ReportPart] = [_table(results, axis, rows)]
    if axis == "kem":
        parts += _figure_6(results, rows)
    yield Section("By NIST level", parts)
    yield rankings.section(results, paper)


def _rows(results: Results, axis: str) -> Rows:
    """Return each stack's cell, for each NIST level and label of a row."""
    run = results.run
    rows: Rows = {}
    for cell in sorted(run.cells, key=lambda cell: run.algorithm(cell, axis).level or 1):
        algorithm = run.algorithm(cell, axis)
        name = algorithm.label + (" (classical)" if algorithm.provider == "builtin" else "")
        label = ", ".join(filter(None, [name, run.describe(cell, [other for other in run.varied if other != axis])]))
        rows.setdefault((algorithm.level or 1, label), {})[cell.impl] = cell
    return rows


def _ttfb(results: Results, cell: Cell | None) -> str:
    return (decimal(results.medians(cell).get("median")) or absence(results, cell)) if cell else ""


def _table(results: Results, axis: str, rows: Rows) -> Table:
    run = results.run
    stacks = list(map(run.impl_label, run.impls))
    lines = [
        [
            _LEVELS[level - 1],
            label,
            *(_ttfb(results, cells.get(impl)) for impl in run.impls),
            *(both_sides(results, cells[impl], "quic_packets") if impl in cells else "" for impl in run.impls),
            *(count_text(measured_size(results, cells.values(), axis, size)) for size in SIZES[axis]),
        ]
        for (level, label), cells in rows.items()
    ]
    header = [
        "Level",
        _TITLES[axis],
        *(f"TTFB {stack} [ms]" for stack in stacks),
        *(f"Packets {stack} [C/S]" for stack in stacks),
        *(f"{name} [B]" for name in SIZES[axis].values()),
    ]
    caption = "Median TTFB, the QUIC packets of client and server up to the client's Finished, and measured sizes."
    return Table(caption, header, lines, name=_NAMES[axis], text_columns=2)


def _figure_6(results: Results, rows: Rows) -> Iterator[Picture]:
    colours, points = {}, {}
    for (level, _), cells in rows.items():
        algorithm = results.run.algorithm(next(iter(cells.values())), "kem")
        if algorithm.provider == "builtin" or algorithm.classical:
            continue
        row = f"{algorithm.label} (level {_LEVELS[level - 1]})"
        for size, panel in SIZES["kem"].items():
            if value := measured_size(results, cells.values(), "kem", size):
                colours[row] = figures.colour(algorithm)
                points[panel, row] = {"panel": panel, "row": row, "value": value}
    if points:
        caption = "The key shares of the post-quantum KEMs, as the client sent and received them."
        yield Picture("figure_6", caption, figures.bars(pd.DataFrame(points.values()), colours, "Size [B]"))
