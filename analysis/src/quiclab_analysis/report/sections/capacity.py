"""This section shows what a server sustains under many connections: its rate and limit, its CPU and its memory."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ...evidence.run import Run
from ...evidence.saturation import ONE_WORKER, OTHER_WORK
from ...evidence.scenarios.load import unit_of
from ...evidence.text import Json, counted
from ...model.axes import CERT_DIR, CONDITIONS, CONNECTIONS, KEM, LIBOQS, REQUESTS, SIG, WORKLOAD
from ...model.axis import SERVER, SIDES
from ...model.records import Cell
from ...stats.contrast import as_shown
from ...stats.results import Results
from .. import figures, headline
from ..document import InStudy, Picture, ReportPart, Section, Table, decimal, joined
from .fields import cell_and_stack, interval
from .findings import against, row
from .over_axis import series
from .plots import cell_colours, sheets

IN_STUDY = InStudy.TABLES_AND_FIGURES

_MOST_SENTENCES = 4
_RATIO = "{name}: the server needs {ratio} times as much CPU as with {against} ({interval}){credit}."
_UNKNOWN = "unknown"
LIMITS = {
    "server": "the server",
    ONE_WORKER: "one of the server's workers",
    "client": "the client",
    OTHER_WORK: "other work on the CPUs",
    "link": "the link",
    "arrival": "the offered rate",
    _UNKNOWN: "something unknown",
}
_CONDITIONS = {axis for group in CONDITIONS for axis in group}


def sections(results: Results) -> Iterator[Section]:
    cells = results.measured_cells
    if not cells:
        return
    limits = Counter(limited_by(results, cell) for cell in cells)
    summary = ", ".join(f"{LIMITS[limit]} in {counted(count, 'cell')}" for limit, count in limits.most_common())
    compared = {cell: _cpu_ratio(results, cell) for cell in cells}
    ratios = {cell: found for cell, found in compared.items() if "ratio" in found}
    parts: list[ReportPart] = [*_pictures(results, ratios), _ratio_table(results, ratios)] if ratios else []
    sentences = [*_sentences(results, ratios), f"What set the rate: {summary}."]
    yield Section("Capacity", [*parts, _rates(results, cells)], sentences)
    yield from _memory(results)


def limited_by(results: Results, cell: Cell) -> str:
    """Return what limited most of the cell's trials. In a tie, any other limit goes before the server."""
    limits = Counter(results.texts(cell, "limited_by"))
    limits[_UNKNOWN] = results.count(cell, "ok") - limits.total()
    return str(max(sorted(limits), key=lambda limit: (limits[limit], limit != SERVER)))


def _cost_column(cell: Cell) -> str:
    return f"server_cpu_ms_per_{unit_of(cell)}"


def _cpu_ratio(results: Results, cell: Cell) -> Json:
    """Compare the server's CPU time with that of its reference, if the two have the same load and link."""
    run = results.run
    if cell.reference is None or cell.arrival:
        return {}
    reference = run.cells[cell.reference]
    differing = {axis for axis in run.axes if cell.axes[axis] != reference.axes[axis]}
    if differing & _CONDITIONS:
        return {}
    # A reference gets a row only if some cell is compared with it.
    if reference is cell and not any(_cpu_ratio(results, other) for other in run.cells if run.reference(other) is cell):
        return {}
    return as_shown(results.compare(cell, reference, _cost_column(cell)))


def _reference_name(run: Run, cell: Cell) -> str:
    """Return the reference's name. Where only the algorithms differ, a reader wants both of them."""
    reference = run.reference(cell) or cell
    differing = {axis for axis in run.axes if cell.axes[axis] != reference.axes[axis]}
    plain = reference.chooses(SIG.name) and not (reference.axes.get(LIBOQS.name) or reference[CERT_DIR])
    if plain and cell.impl == reference.impl and differing <= {KEM.name, SIG.name, LIBOQS.name}:
        return " and ".join(run.algorithm(reference, axis.name).label for axis in (KEM, SIG))
    return against(run, cell) if run.reference(cell) else run.title(cell)


def _sentences(results: Results, ratios: dict[Cell, Json]) -> list[str]:
    run = results.run
    rows = [
        replace(row(results, cell, _cost_column(cell)), against=_reference_name(run, cell))
        for cell in ratios
        if run.reference(cell)
    ]
    is_complete = not any(results.count(cell, "failed", "invalid") for cell in run.cells if cell not in ratios)
    return headline.ratios.sentences(rows, _RATIO, is_complete)


def _pictures(results: Results, ratios: dict[Cell, Json]) -> Iterator[Picture]:
    references = {_reference_name(results.run, cell) for cell in ratios if results.run.reference(cell)}
    label = f"Server CPU, relative to {min(references) if len(references) == 1 else 'the reference'}"
    for sheet in sheets(results, "responses_per_s"):
        rows = [place | {"value": ratios[cell]["ratio"]} for cell, place in sheet.places.items() if cell in ratios]
        if rows:
            figure = figures.bars(pd.DataFrame(rows), sheet.colours, label, digits=2)
            yield Picture("capacity" + sheet.suffix, "The CPU that the server needs for the same rate.", figure)


def _ratio_table(results: Results, ratios: dict[Cell, Json]) -> Table:
    run = results.run
    rows = [
        [
            *cell_and_stack(run, cell),
            _reference_name(run, cell),
            decimal(results.median(cell, _cost_column(cell)), 3),
            decimal(found["ratio"]),
            interval(found, "ratio_ci"),
        ]
        for cell, found in ratios.items()
    ]
    return Table(
        "The server's CPU time per response, and its paired ratio to that of the reference. The ratio holds "
        "whether the client or the server limited the rate.",
        ["Cell", "Stack", "Against", "Server CPU per response [ms]", "Ratio", "95% interval"],
        rows,
        name="cores",
        text_columns=3,
    )


def _rates(results: Results, cells: list[Cell]) -> Table:
    def texts(cell: Cell) -> list[str]:
        limit, rate = limited_by(results, cell), decimal(results.median(cell, "responses_per_s"), 0)
        times = (_cost_column(cell), "latency_p50_ms", "latency_p99_ms")
        return [
            *cell_and_stack(results.run, cell),
            limit,
            rate,
            rate if limit == SERVER else "",
            joined(*(decimal(results.median(cell, f"{side}_cpu_percent"), 0) for side in SIDES)),
            *(decimal(results.median(cell, column), 3) for column in times),
            decimal(results.values(cell, "errors").sum(), 0),
            decimal(results.median(cell, "error_percent")),
        ]

    header = ["Rate [1/s]", "Capacity [1/s]", "CPU [%]", "Server CPU per response [ms]", "p50 [ms]", "p99 [ms]"]
    return Table(
        "Medians, and the sum of the errors. A rate is a capacity only where the server limited it. The CPU "
        "column is client / server, in percent of one core.",
        ["Cell", "Stack", "Limited by", *header, "Errors", "Errors [%]"],
        [texts(cell) for cell in cells],
        name="capacity",
        text_columns=3,
    )


def _memory(results: Results) -> Iterator[Section]:
    run, rows, points, summary = results.run, [], [], []
    colours = cell_colours(run)
    for cells in series(run, [CONNECTIONS.name]):
        known = {cell: size for cell in cells if (size := results.median(cell, "server_memory_bytes"))}
        if len(known) < 2 or cells[0][WORKLOAD] != REQUESTS:
            continue
        counts = [cell[CONNECTIONS] or 0 for cell in known]
        per_connection, idle = np.polyfit(counts, list(known.values()), 1)
        name = run.names.line(cells[0], [CONNECTIONS.name])
        kib = decimal(per_connection / 1024, 1)
        rows.append([name, f"{min(counts):,} to {max(counts):,}", kib, decimal(idle / 2**20, 1)])
        summary.append(f"{name}: {kib} KiB of memory for each open connection{run.names.liboqs_clause(cells[0])}.")
        for cell, size in known.items():
            point = {"line": name, "x": cell[CONNECTIONS], "y": size / 2**20, "colour": colours[cell]}
            points.append(point | {"low": None, "high": None})
    if rows:
        figure = figures.lines(pd.DataFrame(points), "Open connections", "The server's memory [MiB]", 0, log=False)
        caption = "A straight line fitted to the medians. It covers the server's processes, not the kernel's buffers."
        header = ["Server", "Connections", "Per connection [KiB]", "Without connections [MiB]"]
        table = Table(caption, header, rows, name="memory")
        picture = Picture("memory", "The median of server_memory_bytes.", figure)
        yield Section("Memory", [picture, table], summary if len(summary) <= _MOST_SENTENCES else [])
