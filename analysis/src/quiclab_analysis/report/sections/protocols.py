"""This section draws the ratios between protocols."""

from collections.abc import Iterator

import pandas as pd

from ...stats.results import Results
from .. import figures
from ..document import InStudy, Paragraph, Picture, Section
from ..headline.rows import subject
from . import findings
from .plots import ROWS_PER_FIGURE, cell_colours

IN_STUDY = InStudy.NOTHING

_STACKS_DIFFER = "Where the stack changes with the protocol, a ratio includes the difference between the two stacks."


def sections(results: Results) -> Iterator[Section]:
    run, metric = results.run, results.measure.metric
    colours, row_colours, points = cell_colours(run), {}, []
    changes_stack = False
    for cell in run.cells:
        pair, found, reference = findings.row(results, cell).pair, results.headline(cell), run.reference(cell)
        if not pair or not reference or "ratio" not in found:
            continue
        changes_stack |= reference.impl != cell.impl
        name = run.title(cell)
        row_colours[name] = colours[cell]
        ends = {"low": found.get("ratio_ci_low"), "high": found.get("ratio_ci_high")}
        panel = f"Against {pair.reference.label}"
        points.append({"panel": panel, "row": name, "value": found["ratio"], "paired": True, **ends})
    if not 0 < len(points) <= ROWS_PER_FIGURE:
        return
    figure = figures.intervals(pd.DataFrame(points), row_colours, f"{metric.title}, times the reference's")
    better = "Right" if metric.higher_is_better else "Left"
    caption = (
        f"The ratio of each protocol's {subject(metric)}, with its own 95% interval. {better} of the line is better."
    )
    picture = Picture("protocols", caption, figure)
    yield Section("Protocols", [picture, Paragraph(_STACKS_DIFFER)] if changes_stack else [picture])
