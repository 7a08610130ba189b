"""The finding in words, the result table and the box plots."""

from collections.abc import Iterator

from ...evidence.run import Run
from ...model.records import Cell
from ...stats.results import Results
from ..document import Section, Table, both, decimal
from .plots import box_plots, distribution_plots

_MOST_HEADLINES = 4


def headlines(results: Results) -> list[str]:
    run, measure = results.run, results.measure
    compared = [cell for cell in results.measured_cells if "pairs" in results.headline(cell)]
    cells = compared or [cell for cell in results.measured_cells if results.headline(cell)["n"]]
    if results.measured_cells and not any(
        results.observed(cell, measure.metric.column) for cell in results.measured_cells
    ):
        return [f"No trial has a value for {measure.metric.column}, so there is no finding. Choose another metric."]
    if results.measured_cells and not cells and not results.has_unfinished:
        return [f"Some trials have too few responses for {measure.metric.column}. Give a longer duration."]
    if results.measured_cells and not cells:
        return ["At least half of the trials did not finish, so there is no median."]
    if not cells:
        return ["No trial is ok, so there is no result."]

    def sentence(cell: Cell) -> str:
        statistics = results.headline(cell)
        if compared:
            finding = f"{decimal(statistics['ratio'])} times {against(run, cell)}"
        else:
            finding = f"median {measure.metric.label} {decimal(statistics['median'])} {measure.metric.unit}"
        interval = _interval(results, cell, "ratio_ci" if compared else "ci")
        exactness = f"95% interval {interval}" if interval else "too few for an interval"
        return f"{run.title(cell)}: {finding}, {exactness}{credit(run, cell) if compared else run.names.credit(cell)}"

    if len(cells) <= _MOST_HEADLINES:
        return [sentence(cell) for cell in cells]
    ranked = sorted(cells, key=lambda cell: results.headline(cell)["ratio" if compared else "median"])
    return [f"Lowest of {len(cells)}: {sentence(ranked[0])}", f"Highest: {sentence(ranked[-1])}"]


def against(run: Run, cell: Cell, reference: Cell | None = None) -> str:
    """Return the name of the reference, which by default is the plan's, with all in which it differs."""
    return run.names.against(cell, reference or run.reference(cell) or cell)


def credit(run: Run, cell: Cell) -> str:
    """Return the end of a sentence about the cell's ratio, as in ", with liboqs 0.8.0". Without liboqs it is empty."""
    return run.names.credit(cell, run.reference(cell))


def _interval(results: Results, cell: Cell, prefix: str) -> str:
    statistics = results.headline(cell)
    return both(decimal(statistics.get(f"{prefix}_low")), decimal(statistics.get(f"{prefix}_high")), " to ")


def table(results: Results) -> Table:
    run, measure = results.run, results.measure
    # With one reference for each stack, its row says so.
    several = len({cell.reference for cell in run.cells} - {None}) > len(run.impls)

    def reference_of(cell: Cell) -> list[str]:
        return [against(run, cell) if run.reference(cell) else ""] if several else []

    rows = [
        [
            run.variant(cell),
            run.stack_label(cell),
            *reference_of(cell),
            f"{results.count(cell, 'ok')}/{max(results.planned[cell.id], results.count(cell))}",
            decimal(results.headline(cell).get("median")),
            _interval(results, cell, "ci"),
            "reference" if cell.reference == cell.id else decimal(results.headline(cell).get("ratio")),
            _interval(results, cell, "ratio_ci"),
        ]
        for cell in run.cells
    ]
    numbers = ["ok", f"{measure.metric.label} [{measure.metric.unit}]", "95% interval", "Ratio", "95% interval"]
    return Table(
        f"Median {measure.metric.label} of each cell, and the median of its paired ratios to the reference.",
        ["Cell", "Stack", *(["Against"] if several else []), *numbers],
        rows,
        name="results",
        labels=2 + several,
    )


def sections(results: Results) -> Iterator[Section]:
    measure = results.measure
    plots = box_plots(results, measure.metric.column, measure.metric.label, measure.metric.unit)
    yield Section("Results", [*plots, table(results), *distribution_plots(results)])
