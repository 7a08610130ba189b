"""This section draws the result over each axis of numbers that the run varies."""

from collections.abc import Iterator

import pandas as pd

from ...stats.results import Results
from .. import figures
from ..document import InStudy, Picture, Section
from .over_axis import axis_label, numeric_axes, place_on, series
from .plots import cell_colours

IN_STUDY = InStudy.NOTHING

_MOST_LINES = 12


def sections(results: Results) -> Iterator[Section]:
    for axis in numeric_axes(results.run.varied, results.run.cells):
        if pictures := list(_pictures(results, axis)):
            yield Section(f"Over {axis}", [*pictures])


def _pictures(results: Results, axis: str) -> Iterator[Picture]:
    run, metric = results.run, results.measure.metric
    lines = [cells for cells in series(run, [axis]) if len(cells) > 1]
    if len(lines) > _MOST_LINES:
        return
    colours, medians, ratios = cell_colours(run), [], []
    for cell in (cell for cells in lines for cell in cells):
        found, reference = results.headline(cell), run.reference(cell)
        point = {"line": run.names.line(cell, [axis]), "x": place_on(axis, cell), "colour": colours[cell]}
        medians.append(point | {"y": found.get("median"), "low": found.get("ci_low"), "high": found.get("ci_high")})
        if reference and reference.axes.get(axis) == cell.axes[axis]:
            ratios.append(
                point | {"y": found.get("ratio"), "low": found.get("ratio_ci_low"), "high": found.get("ratio_ci_high")}
            )
    for name, points, base, label, caption in (
        ("ratio_over", ratios, 1, "Ratio to the reference", f"Each cell's ratio to the reference with the same {axis}"),
        ("over", medians, 0, metric.heading, f"The {metric.statistic} of {metric.label}"),
    ):
        if any(point["y"] is not None for point in points):
            figure = figures.lines(pd.DataFrame(points), axis_label(axis), label, base)
            yield Picture(f"{name}_{axis}", f"{caption}, with its 95% interval.", figure)
