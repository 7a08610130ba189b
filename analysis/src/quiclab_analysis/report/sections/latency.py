"""This section shows latency over the offered rate, and the knee at which it starts to rise steeply."""

from collections.abc import Iterator

import pandas as pd

from ...model.axes import ARRIVAL
from ...model.metrics import LATENCY_P50, LATENCY_P99
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import InStudy, Picture, Section, Table, decimal
from .capacity import LIMITS, limited_by
from .plots import cell_colours

IN_STUDY = InStudy.TABLES_AND_FIGURES

_KNEE_FACTOR = 10
_FEWEST_RATES = 2
_MOST_SENTENCES = 6


def _series(results: Results) -> dict[str, list[Cell]]:
    run, found = results.run, dict[str, list[Cell]]()
    for cell in sorted((cell for cell in results.measured_cells if cell.arrival), key=lambda cell: cell.arrival or 0):
        found.setdefault(run.names.line(cell, [ARRIVAL.name]), []).append(cell)
    return {name: cells for name, cells in found.items() if len(cells) >= _FEWEST_RATES}


def _knee(results: Results, cells: list[Cell], column: str) -> tuple[Cell | None, Cell | None]:
    """Return the cells of the last rate that is held and of the first that is not. Either may be missing."""
    latencies = [results.median(cell, column) or 0 for cell in cells]
    held = [
        limited_by(results, cell) == "arrival" and latency <= min(latencies) * _KNEE_FACTOR
        for cell, latency in zip(cells, latencies, strict=True)
    ]
    # The highest held rate counts, because one slow cell at a low rate is not a knee.
    last = max((place for place, is_held in enumerate(held) if is_held), default=-1)
    return cells[last] if last >= 0 else None, cells[last + 1] if last + 1 < len(cells) else None


def _sentence(results: Results, name: str, held: Cell | None, beyond: Cell | None) -> str:
    credit = results.run.names.liboqs_clause(next(filter(None, (held, beyond))))
    if not beyond:
        return f"{name}: no knee up to {held and held[ARRIVAL]}{credit}."
    place = f"between {held[ARRIVAL]} and {beyond[ARRIVAL]}" if held else f"below {beyond[ARRIVAL]}"
    limit = limited_by(results, beyond)
    whose = "" if limit in ("server", "arrival") else f" It is set by {LIMITS[limit]}."
    return f"{name}: the knee lies {place}{credit}.{whose}"


def sections(results: Results) -> Iterator[Section]:
    lines = _series(results)
    drawn = [cell for cells in lines.values() for cell in cells]
    usable = [
        metric for metric in (LATENCY_P99, LATENCY_P50) if all(results.median(cell, metric.column) for cell in drawn)
    ]
    if not lines or not usable:
        return
    metric, points, rows, sentences = usable[0], [], [], []
    colours = cell_colours(results.run)
    for name, cells in lines.items():
        held, beyond = _knee(results, cells, metric.column)
        sentences.append(_sentence(results, name, held, beyond))
        latency = decimal(results.median(held, metric.column) if held else None)
        limit = limited_by(results, beyond) if beyond else ""
        rows.append([name, limit, *(decimal(cell.arrival if cell else None, 0) for cell in (held, beyond)), latency])
        for cell in cells:
            found = results.describe(cell, metric.column)
            point = {"y": found["median"], "low": found.get("ci_low"), "high": found.get("ci_high")}
            is_knee = cell is held and beyond is not None
            points.append({"line": name, "x": cell.arrival, "ringed": is_knee, "colour": colours[cell], **point})
    figure = figures.lines(pd.DataFrame(points), "Offered rate [1/s]", f"{metric.label} [ms]", base=None, log=False)
    rule = (
        f"A rate is held if the server keeps up with it, at no more than {_KNEE_FACTOR} times the lowest latency of "
        "its line. The knee lies after the highest such rate."
    )
    header = ["Line", "Limit beyond the knee", "Held [1/s]", "Not held [1/s]", f"{metric.label} when held [ms]"]
    yield Section(
        "Latency under load",
        [
            Picture("latency_over_arrival", "The median over the trials. A ring marks the last rate held.", figure),
            Table(rule, header, rows, name="knee", text_columns=2),
        ],
        sentences if len(sentences) <= _MOST_SENTENCES else [],
    )
