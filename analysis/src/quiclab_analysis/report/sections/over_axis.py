"""The result over an axis of numbers, as lines."""

from collections.abc import Collection, Iterator

import pandas as pd

from ...evidence.run import Run, describe_axes
from ...model.axes import AXES
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import Picture, Section

_FEWEST_VALUES = 4
_MOST_LINES = 12


def numeric_axes(run: Run) -> list[str]:
    """Those that were swept over enough numbers for a line."""
    numbers = {axis: {cell.axes.get(axis) for cell in run.cells if _has_number(cell, axis)} for axis in run.varied}
    return [axis for axis, found in numbers.items() if len(found) >= _FEWEST_VALUES]


def _has_number(cell: Cell, axis: str) -> bool:
    return type(cell.axes.get(axis)) is int


def series(run: Run, axes: Collection[str]) -> list[list[Cell]]:
    """The cells that differ only in these axes. With one axis, those that have a number for it."""
    found: dict[tuple[object, ...], list[Cell]] = {}
    for cell in run.cells:
        if len(axes) > 1 or cell.label or _has_number(cell, *axes):
            others = (cell.axes.get(axis) for axis in run.varied if axis not in axes)
            found.setdefault((cell.impl, *others), []).append(cell)
    return list(found.values())


def sections(results: Results) -> Iterator[Section]:
    for axis in numeric_axes(results.run):
        if pictures := list(_pictures(results, axis)):
            yield Section(f"Over {axis}", [*pictures])


def _pictures(results: Results, axis: str) -> Iterator[Picture]:
    run, metric = results.run, results.measure.metric
    lines = series(run, [axis])
    if len(lines) > _MOST_LINES:
        return
    others = [each for each in run.varied if each != axis]
    medians, ratios = [], []
    for cell in (cell for cells in lines for cell in cells):
        found, reference = results.headline(cell), run.reference(cell)
        names = [run.impl_label(cell.impl), describe_axes(cell, others)]
        point = {"line": ", ".join(filter(None, names)), "x": cell.axes[axis]}
        medians.append(point | {"y": found.get("median"), "low": found.get("ci_low"), "high": found.get("ci_high")})
        if reference and reference.axes.get(axis) == cell.axes[axis]:
            ratios.append(
                point | {"y": found.get("ratio"), "low": found.get("ratio_ci_low"), "high": found.get("ratio_ci_high")}
            )
    x_label = AXES[axis].label + " [B]" * AXES[axis].in_bytes if axis in AXES else axis
    y_label = metric.label + f" [{metric.unit}]" * bool(metric.unit)
    for name, points, label, caption in (
        ("ratio_over", ratios, "Times the reference", "The paired ratio to the reference at the same value"),
        ("over", medians, y_label, f"The median of {metric.column}"),
    ):
        if any(point["y"] is not None for point in points):
            figure = figures.lines(pd.DataFrame(points), x_label, label, base=1 if points is ratios else 0)
            yield Picture(f"{name}_{axis}", f"{caption}, with its 95% interval.", figure)
