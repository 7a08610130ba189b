"""This module has the run's headline in words, the table of results and the section that holds it."""

from collections.abc import Iterable, Iterator, Sequence

from ...evidence.run import Run
from ...evidence.text import Json
from ...model.axes import PROTOCOL
from ...model.metrics import Metric
from ...model.records import Cell
from ...stats.contrast import MEDIANS_KEYS
from ...stats.results import Results
from .. import headline
from ..document import InStudy, Section, Table, decimal
from .fields import cell_and_stack, interval
from .plots import box_plots, distribution_plots, percentile_plots

IN_STUDY = InStudy.NOTHING


def headlines(results: Results, others: Sequence[str] = ()) -> list[str]:
    """Return the run's headline. `others` are findings of the sections, which come before the ratios."""
    first = _first_stack(results.run)
    rows = [row(results, cell, reference=first) for cell in results.run.cells]
    return headline.of_table(rows, others=others)


def _first_stack(run: Run) -> Cell | None:
    """Return the first cell as the reference of all, if a stored plan varies only the stack and compares nothing."""
    cells = [cell for cell in run.cells if not cell.unsupported]
    is_uncompared = not run.varied and all(cell.reference == cell.id for cell in cells)
    return cells[0] if cells and is_uncompared else None


def row(results: Results, cell: Cell, metric: str | None = None, reference: Cell | None = None) -> headline.HeadlineRow:
    """Return the cell beside its reference. By default, that and the metric are the plan's."""
    run = results.run
    reference = reference or run.reference(cell)
    if reference is None or reference is cell:
        return headline.HeadlineRow(results, cell, run.title(cell), run.names.liboqs_clause(cell))
    contrast = results.contrast(cell, reference, metric or results.measure.metric.name)
    return headline.HeadlineRow(
        results,
        cell,
        run.title(cell),
        run.names.liboqs_clause(cell, reference),
        contrast,
        against(run, cell, reference),
        headline.protocols.pair_of(run.names, cell, reference),
    )


def against(run: Run, cell: Cell, reference: Cell | None = None) -> str:
    """Return the reference's name, with everything in which it differs. By default the reference is the plan's."""
    return run.names.reference_name(cell, reference or run.reference(cell) or cell)


def credit(run: Run, cell: Cell) -> str:
    """Return the end of a sentence about the cell's ratio, as in ", with liboqs 0.8.0". Without liboqs it is empty."""
    return run.names.liboqs_clause(cell, run.reference(cell))


def ratio_text(statistics: Json) -> str:
    """Return a table's ratio, with a star if it is that of the medians."""
    ratio = decimal(statistics.get("ratio"))
    return f"{ratio}*" if MEDIANS_KEYS[0] in statistics else ratio


def footnote(statistics: Iterable[Json]) -> str:
    """Return what the star means, if any of these rows has one."""
    if not any(MEDIANS_KEYS[0] in found for found in statistics):
        return ""
    return "A ratio with * is that of the two medians, since the trials scatter too much for a paired ratio."


def _caption(results: Results) -> str:
    metric = results.measure.metric
    if not metric.is_median:
        return f"The {metric.title} of each cell, and its ratio to that of the reference."
    note = footnote(map(results.headline, results.run.cells))
    return f"Median {metric.label} of each cell, and the median of its paired ratios to the reference. {note}".strip()


def table(results: Results) -> Table:
    run = results.run
    # If each stack has one reference, the word "reference" in its row is enough. Protocols' stacks share theirs.
    most_unnamed = 1 if PROTOCOL.name in run.varied else len(run.impls)
    names_references = len({cell.reference for cell in run.cells} - {None}) > most_unnamed
    rows = []
    for cell in run.cells:
        found, fields = results.headline(cell), list(cell_and_stack(run, cell))
        if names_references:
            fields.append(against(run, cell) if run.reference(cell) else "")
        finished = f"{results.count(cell, 'ok')}/{max(results.planned[cell.id], results.count(cell))}"
        ratio = "reference" if cell.reference == cell.id else ratio_text(found)
        rows.append(
            [*fields, finished, decimal(found.get("median")), interval(found), ratio, interval(found, "ratio_ci")]
        )
    labels = ["Cell", "Stack", "Against"] if names_references else ["Cell", "Stack"]
    numbers = ["ok", results.measure.metric.heading, "95% interval", "Ratio", "95% interval"]
    return Table(_caption(results), [*labels, *numbers], rows, name="results", text_columns=len(labels))


def tails_table(
    metric: Metric, labels: Sequence[str], cells: Sequence[tuple[Sequence[str], Json]], name: str = "tails"
) -> Iterator[Table]:
    """Yield the tails with their intervals, as far as there are the trials for them.

    Each of `cells` is the fields that begin a row, under the headings `labels`, and the cell's statistics.
    """
    points = ["p10", "p5", "p1"] if metric.higher_is_better else ["p90", "p95", "p99"]
    points = [point for point in points if any(point in statistics for _, statistics in cells)]
    if not points:
        return
    header, rows = list(labels), [list(fields) for fields, _ in cells]
    for point in points:
        header += [f"{point} [{metric.unit}]" if metric.unit else point, "95% interval"]
        for fields, (_, statistics) in zip(rows, cells, strict=True):
            fields += [decimal(statistics.get(point)), interval(statistics, f"{point}_ci")]
    caption = (
        f"The tail of {metric.label}. A field is empty, or an interval ends in ?, if the value takes more trials to "
        "estimate or lies among the trials that did not finish."
    )
    yield Table(caption, header, rows, name=name, text_columns=2)


def sections(results: Results) -> Iterator[Section]:
    measure = results.measure
    plots = box_plots(results, measure.metric.column, measure.metric.label, measure.metric.unit)
    cells = [(cell_and_stack(results.run, cell), results.medians(cell)) for cell in results.measured_cells]
    tails = tails_table(measure.metric, ["Cell", "Stack"], cells)
    yield Section("Results", [*percentile_plots(results), *plots, table(results), *tails, *distribution_plots(results)])
