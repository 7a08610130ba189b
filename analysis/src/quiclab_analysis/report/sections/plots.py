"""This module lays cells out in figures, with a panel for each stack and a row for each variant."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from ...evidence.run import Run
from ...model.axes import CODE_POINT_KEYS, KEM, PROTOCOL
from ...model.metrics import METRICS, Metric
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import Picture
from ..figures.colours import PALETTE
from .fields import absence
from .over_axis import numeric_axes

ROWS_PER_FIGURE = 45
PANELS_PER_FIGURE = 4
_CURVES_PER_FIGURE, _MOST_CURVES = 6, 24

Item = TypeVar("Item")


@dataclass
class Sheet:
    """A sheet holds the cells of one figure."""

    suffix: str
    colours: dict[str, figures.Colour]
    """The rows are in the order of drawing."""
    places: dict[Cell, dict[str, str]]
    """Each cell that has something to draw has a `panel`, a `row` and a `colour`."""
    gaps: figures.Gaps


def is_matrix(run: Run) -> bool:
    """Return whether the run has several clients that each meet several servers."""
    mixed = {(cell.client, cell.server) for cell in run.cells if cell.impl != cell.client}
    return sum(servers > 1 for servers in Counter(client for client, _ in mixed).values()) > 2


def page_suffix(number: int) -> str:
    """Return what ends the file name of a figure that is one of several. The first, number 1, has no suffix."""
    return f"_{number}" if number > 1 else ""


def _panels_and_rows(run: Run) -> dict[Cell, tuple[str, str]]:
    # With one cell for each stack, or many pairs, the stacks are the rows.
    if is_matrix(run):
        return {cell: (run.variant(_as_quic(run, cell)), run.stack_label(cell)) for cell in run.cells}
    if not run.varied and len(run.impls) > 1:
        return {cell: (run.variant(cell), run.stack_label(cell)) for cell in run.cells}
    return {cell: (run.panel(cell), run.variant(cell)) for cell in run.cells}


def _as_quic(run: Run, cell: Cell) -> Cell:
    """Return a QUIC cell that is like this one. A TCP cell lacks some axes, which would give it a panel of its own."""
    if run.is_quic(cell):
        return cell
    return next((quic for quic in run.cells if run.is_alike(quic, cell)), cell)


def sheets(results: Results, metric: str) -> Iterator[Sheet]:
    run = results.run
    places, colours = _panels_and_rows(run), cell_colours(run)
    drawn = {cell for cell in run.cells if len(results.values(cell, metric))}
    panels = list(dict.fromkeys(places[cell][0] for cell in run.cells if cell in drawn))
    rows = list(dict.fromkeys(row for panel, row in places.values() if panel in panels))
    page_of_panel, page_of_row = _pages(panels, PANELS_PER_FIGURE), _pages(rows, ROWS_PER_FIGURE)

    pages: dict[tuple[int, int], list[Cell]] = {}
    for cell, (panel, row) in places.items():
        if panel in page_of_panel:
            pages.setdefault((page_of_panel[panel], page_of_row[row]), []).append(cell)
    filled = (cells for _, cells in sorted(pages.items()) if not drawn.isdisjoint(cells))
    for number, cells in enumerate(filled, 1):
        sheet = Sheet(page_suffix(number), {}, {}, {})
        for cell in cells:
            panel, row = places[cell]
            sheet.colours[row] = colours[cell]
            if cell in drawn:
                sheet.places[cell] = {"panel": panel, "row": row, "colour": colours[cell]}
            else:
                sheet.gaps[panel, row] = absence(results, cell)
        yield sheet


def sample_with_deadlines(results: Results, cell: Cell, metric: str) -> np.ndarray:
    """Return a cell's sample, with each unfinished trial at the best value that it could have had."""
    sample = results.sample(cell, metric)
    latest = cell.deadline_s * 1000 if METRICS[metric].unit == "ms" else sample[np.isfinite(sample)].max(initial=0)
    return np.asarray(np.nan_to_num(sample, posinf=latest, neginf=0))


def box_plots(results: Results, metric: str, label: str, unit: str | None = None) -> Iterator[Picture]:
    caption = (
        f"{label} in the ok trials. A box spans the quartiles around the median; "
        "whiskers reach the last value within 1.5 times that span."
    )
    is_headline = metric == results.measure.metric.column
    if is_headline and results.has_unfinished:
        caption += " A trial that did not finish is drawn at its deadline, or at a goodput of zero."
    for sheet in sheets(results, metric):
        samples = []
        for cell, place in sheet.places.items():
            values = sample_with_deadlines(results, cell, metric) if is_headline else results.values(cell, metric)
            samples.append(pd.DataFrame({**place, "value": values}))
        axis_label = f"{label} [{unit}]" if unit else label
        figure = figures.boxes(pd.concat(samples, ignore_index=True), sheet.colours, axis_label, sheet.gaps)
        yield Picture(metric + sheet.suffix, caption, figure)


def percentile_plots(results: Results) -> Iterator[Picture]:
    """Draw a metric that names a percentile in a figure of its own, since a box does not show one."""
    metric = results.measure.metric
    if metric.is_median:
        return
    caption = f"The {metric.title} with its 95% interval. An arrow marks an end that needs more finished trials."
    for sheet in sheets(results, metric.column):
        points = []
        for cell, place in sheet.places.items():
            found = results.headline(cell)
            if found["n"]:
                points.append(
                    place | {"value": found["median"], "low": found.get("ci_low"), "high": found.get("ci_high")}
                )
            else:
                sheet.gaps[place["panel"], place["row"]] = absence(results, cell)
        if points:
            figure = figures.estimates(pd.DataFrame(points), sheet.colours, metric.heading, sheet.gaps)
            yield Picture(metric.name + sheet.suffix, caption, figure)


def distribution_plots(results: Results) -> Iterator[Picture]:
    """Draw each cell's distribution. Among many cells, draw only those with loss or unfinished trials."""
    run, metric = results.run, results.measure.metric
    cells = [cell for cell in results.measured_cells if len(results.sample(cell, metric.column)) > 1]
    if len(cells) > _MOST_CURVES:
        cells = [cell for cell in cells if results.unfinished(cell) or run.is_lossy(cell)][:_MOST_CURVES]
    samples = {run.title(cell): results.sample(cell, metric.column) for cell in cells}
    colours = {run.title(cell): colour for cell, colour in cell_colours(run).items()}
    yield from cdfs(samples, metric, colours=colours, pages=_pages_by_condition(run, cells))


def _pages_by_condition(run: Run, cells: Sequence[Cell]) -> dict[str, int] | None:
    """Return each title's page if the run compares protocols, so that those under one condition share a figure."""
    if not run.stack_follows_protocol:
        return None
    others = [axis for axis in run.varied if axis != PROTOCOL.name]
    numbers: dict[str, int] = {}
    return {run.title(cell): numbers.setdefault(run.describe(cell, others), len(numbers)) for cell in cells}


def cdfs(
    samples: dict[str, np.ndarray],
    metric: Metric,
    prefix: str = "",
    colours: Mapping[str, figures.Colour] | None = None,
    pages: Mapping[str, int] | None = None,
) -> Iterator[Picture]:
    pages = pages or _pages(list(samples), _CURVES_PER_FIGURE)
    caption = f"The distribution of {metric.label}. A curve ends below 100% if some trials did not finish."
    for page in dict.fromkeys(pages.values()):
        on_page = {name: values for name, values in samples.items() if pages[name] == page}
        figure = figures.distributions(on_page, metric.axis_label, metric.higher_is_better, colours)
        yield Picture(f"{prefix}cdf{page_suffix(page + 1)}", caption, figure)


def cell_colours(run: Run) -> dict[Cell, figures.Colour]:
    """Return the colour that each cell has in all figures of the run.

    The algorithms' colours are used if they tell all cells apart, or if the run compares algorithms and is too large to
    be drawn as curves. Its cells then have rows of their own, with their names.
    """
    by_algorithm = {cell: _algorithm_colour(run, cell) for cell in run.cells}
    along = numeric_axes(run.varied, run.cells)[:1]
    lines = {cell: run.names.line(cell, along) for cell in run.cells}
    has_curves = len(set(lines.values())) <= _MOST_CURVES or any(map(run.is_lossy, run.cells))
    compares_algorithms = any(axis in CODE_POINT_KEYS for axis in run.varied)
    if len(set(by_algorithm.values())) == len(run.cells) or (compares_algorithms and not has_curves):
        return by_algorithm
    if run.stack_follows_protocol and not along:
        return figures.by_line({cell: run.plan.protocol(cell).name for cell in run.cells})
    return figures.by_line(lines)


def _algorithm_colour(run: Run, cell: Cell) -> figures.Colour:
    """Return the colour of the algorithm that sets the cell apart from its reference."""
    reference = run.reference(cell) or cell
    varied = [axis for axis in run.varied if axis in CODE_POINT_KEYS]
    differing = [axis for axis in varied if cell.axes[axis] != reference.axes[axis]]
    # A service chooses its own signature, and perhaps its cipher and its group.
    for axis in (*differing, *varied, *run.measure.subject, KEM.name):
        if cell.chooses(axis):
            return figures.colour(run.algorithm(cell, axis))
    return PALETTE[0]


def _pages(items: Sequence[Item], most: int) -> dict[Item, int]:
    """Return each item's page, for pages of about equal length with at most this many items."""
    count = math.ceil(len(items) / most)
    return {item: position * count // len(items) for position, item in enumerate(items)}
