"""This section compares handshake times with a paper's table, and gives the rank correlation and every disagreement."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...evidence.text import Json, counted
from ...model.records import Algorithm, Cell
from ...stats.estimates import rank_correlation
from ...stats.results import Results
from .. import figures
from ..document import Paragraph, Picture, ReportPart, Section, Table, count_text, decimal
from ..papers import closest, introduction
from .fields import absence, both_sides, interval
from .plots import cell_colours
from .sizes import SIZES, measured_size

_FEWEST_FOR_CORRELATION = 3
_FAR_FACTOR = 1.5
_HOW_TO_READ = (
    "All times depend on the hardware. A time therefore counts as different only if its ratio to the paper's is more "
    f"than {_FAR_FACTOR} times above or below the stack's median ratio. The order of two algorithms differs if it is "
    "the reverse of the paper's and their 95% intervals do not overlap. Without intervals, the medians decide. Packets "
    "are QUIC's Initial and Handshake packets up to the client's Finished, and one datagram may hold several."
)


@dataclass
class _PaperRow:
    """This is one row of the paper's table for one stack, with the cell that corresponds to it."""

    algorithm: Algorithm
    cell: Cell
    printed_ms: float | None
    printed_packets: str
    ours: Json

    @property
    def label(self) -> str:
        return self.algorithm.label

    @property
    def ratio(self) -> float:
        """Return this run's time divided by the paper's, or NaN unless both have a time."""
        return float(self.ours.get("median", np.nan) / (self.printed_ms or np.nan))


def section(results: Results, paper: Json) -> Section:
    run = results.run
    found = {stack: list(_entries(results, paper, stack)) for stack in run.impls}
    stacks = {stack: entries for stack, entries in found.items() if entries}
    compared = [(entry.cell, paper["fixed"]) for entries in stacks.values() for entry in entries]
    parts: list[ReportPart] = [Paragraph(introduction(run, paper, compared))]
    if not stacks:
        return Section("Beside the paper", [*parts, Paragraph("No cell of this run is in the paper's table.")])
    parts += [Paragraph(_HOW_TO_READ), *_picture(results, stacks)]
    parts += [_table(results, stack, entries) for stack, entries in stacks.items()]
    parts += _sizes(results, paper, [entry for entries in stacks.values() for entry in entries])
    summary = [_summary(run.impl_label(stack), entries, len(paper["rows"])) for stack, entries in stacks.items()]
    return Section("Beside the paper", parts, summary)


def _entries(results: Results, paper: Json, stack: str) -> Iterator[_PaperRow]:
    for name, row in paper["rows"].items():
        cell = closest(results.run, paper, stack, {**paper["fixed"], paper["axis"]: name})
        if cell and stack in row:
            time, *packets = [None] if row[stack] == "failed" else row[stack]
            algorithm = results.run.algorithm(cell, paper["axis"])
            yield _PaperRow(algorithm, cell, time, " / ".join(map(str, packets)), results.medians(cell))


def _timed(entries: list[_PaperRow]) -> list[_PaperRow]:
    return [entry for entry in entries if not np.isnan(entry.ratio)]


def _summary(stack: str, entries: list[_PaperRow], rows: int) -> str:
    timed = _timed(entries)
    if len(timed) < _FEWEST_FOR_CORRELATION:
        return f"Beside the paper, {stack}: {counted(len(timed), 'row')} in common, too few for a rank correlation."
    correlation = rank_correlation(
        [entry.printed_ms or 0 for entry in timed], [entry.ours["median"] for entry in timed]
    )
    return (
        f"Beside the paper, {stack}: rank correlation {decimal(correlation, 3) or 'undefined'} over {len(timed)} "
        f"of its {rows} rows; times are {decimal(_usual_ratio(timed))} times the paper's at the median."
    )


def _usual_ratio(timed: list[_PaperRow]) -> float:
    return float(np.median([entry.ratio for entry in timed]))


def _is_faster(entry: _PaperRow, other: _PaperRow) -> bool:
    return bool(
        (entry.ours.get("ci_high") or entry.ours["median"]) < (other.ours.get("ci_low") or other.ours["median"])
    )


def _disagreements(results: Results, entry: _PaperRow, timed: list[_PaperRow]) -> Iterator[str]:
    if entry.printed_ms is None:
        if entry.ours["n"]:
            yield "failed in the paper, finished here"
        return
    if not entry.ours["n"]:
        yield f"finished in the paper, {absence(results, entry.cell)} here"
        return
    factor = entry.ratio / _usual_ratio(timed)
    if max(factor, 1 / factor) > _FAR_FACTOR:
        yield f"time ({decimal(factor)} times what the other rows suggest)"
    faster_in_paper = [other for other in timed if (other.printed_ms or 0) < entry.printed_ms]
    passed = [other.label for other in faster_in_paper if _is_faster(entry, other)]
    if passed:
        yield f"order (faster here than {', '.join(passed)})"
    packets = both_sides(results, entry.cell, "quic_packets")
    if entry.printed_packets and packets and packets != entry.printed_packets:
        yield "packets"


def _table(results: Results, stack: str, entries: list[_PaperRow]) -> Table:
    timed = _timed(entries)
    rows = [
        [
            entry.label,
            "; ".join(_disagreements(results, entry, timed)),
            decimal(entry.printed_ms) or "failed",
            decimal(entry.ours.get("median")) or absence(results, entry.cell),
            interval(entry.ours),
            decimal(entry.ratio),
            entry.printed_packets,
            both_sides(results, entry.cell, "quic_packets"),
        ]
        for entry in entries
    ]
    times = ["Paper [ms]", "This run [ms]", "95% interval", "Ratio"]
    header = ["Algorithm", "Differs in", *times, "Packets, paper", "Packets, this run"]
    # The two columns of packets are left out if the paper prints none.
    end = None if any(entry.printed_packets for entry in entries) else -2
    return Table(
        f"{results.run.impl_label(stack)}, at the median.",
        header[:end],
        [row[:end] for row in rows],
        name=f"beside_the_paper_{stack}",
        text_columns=2,
    )


def _sizes(results: Results, paper: Json, entries: list[_PaperRow]) -> Iterator[ReportPart]:
    axis, compared, differing = paper["axis"], 0, []
    for name, row in paper["rows"].items():
        own = [entry for entry in entries if entry.algorithm.name == name]
        if not own:
            continue
        for size, printed in row.get("sizes", {}).items():
            ours = measured_size(results, [entry.cell for entry in own], axis, size)
            if ours is not None:
                compared += 1
                if ours != printed:
                    differing.append([own[0].label, SIZES[axis][size], count_text(printed), count_text(ours)])
    caption = f"{compared - len(differing)} of {counted(compared, 'printed size')} are the same here."
    if differing:
        yield Table(
            f"{caption} The others:", ["Algorithm", "Size", "Paper [B]", "This run [B]"], differing, text_columns=2
        )
    elif compared:
        yield Paragraph(caption)


def _picture(results: Results, stacks: dict[str, list[_PaperRow]]) -> Iterator[Picture]:
    colours, points = cell_colours(results.run), []
    for stack, entries in stacks.items():
        for entry in _timed(entries):
            place = {"panel": results.run.impl_label(stack), "row": entry.label, "colour": colours[entry.cell]}
            points.append({"x": entry.printed_ms, "y": entry.ours["median"], **place})
    if points:
        figure = figures.scatter(pd.DataFrame(points), "TTFB in the paper [ms]", "TTFB in this run [ms]")
        yield Picture("beside_the_paper", "Each median against the paper's. On the dashed line they are equal.", figure)
