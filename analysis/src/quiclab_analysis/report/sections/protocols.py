"""This section draws the ratios between protocols, and shows in which part of an exchange they arise."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...model.metrics import FIRST_BYTE, LAST_BYTE
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import InStudy, Paragraph, Picture, ReportPart, Section, Table, count_text, decimal
from ..headline.rows import ProtocolPair, subject
from . import findings
from .fields import cell_and_stack
from .plots import ROWS_PER_FIGURE, cell_colours

IN_STUDY = InStudy.NOTHING

_STACKS_DIFFER = "Where the stack changes with the protocol, a ratio includes the difference between the two stacks."
_TRANSPORTS_DIFFER = (
    "TCP takes a round trip for its own handshake before TLS can begin, and QUIC does not. Whatever differs after the "
    "first byte comes from how the response is sent. Congestion control of the same name is the kernel's code over TCP "
    "and the stack's over QUIC, and the two can leave slow start at different times and recover differently from loss."
)


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    pairs: dict[Cell, ProtocolPair] = {}
    references: dict[Cell, Cell] = {}
    for cell in run.cells:
        pair, reference = findings.row(results, cell).pair, run.reference(cell)
        if pair and reference and "ratio" in results.headline(cell):
            pairs[cell], references[cell] = pair, reference
    if not 0 < len(pairs) <= ROWS_PER_FIGURE:
        return
    parts: list[ReportPart] = [_picture(results, pairs)]
    if any(reference.impl != cell.impl for cell, reference in references.items()):
        parts.append(Paragraph(_STACKS_DIFFER))
    if results.measure.metric.column in (FIRST_BYTE.column, LAST_BYTE.column):
        compared = {*references, *references.values()}
        parts.append(_parts_of_the_time(results, [cell for cell in results.measured_cells if cell in compared]))
        if any(pair.crosses_transports for pair in pairs.values()):
            parts.append(Paragraph(_TRANSPORTS_DIFFER))
    yield Section("Protocols", parts)


def _picture(results: Results, pairs: dict[Cell, ProtocolPair]) -> Picture:
    run, metric = results.run, results.measure.metric
    colours, row_colours, points = cell_colours(run), {}, []
    for cell, pair in pairs.items():
        name, found = run.title(cell), results.headline(cell)
        row_colours[name] = colours[cell]
        ends = {"low": found.get("ratio_ci_low"), "high": found.get("ratio_ci_high")}
        panel = f"Against {pair.reference.label}"
        points.append({"panel": panel, "row": name, "value": found["ratio"], "paired": True, **ends})
    figure = figures.intervals(pd.DataFrame(points), row_colours, f"{metric.title}, times the reference's")
    better = "Right" if metric.higher_is_better else "Left"
    caption = (
        f"The ratio of each protocol's {subject(metric)}, with its own 95% interval. {better} of the line is better."
    )
    return Picture("protocols", caption, figure)


def _parts_of_the_time(results: Results, cells: Sequence[Cell]) -> Table:
    rows = []
    for cell in cells:
        connect, first, last = (
            results.column(cell, column) for column in ("connect_ms", FIRST_BYTE.column, LAST_BYTE.column)
        )
        until_first = first if results.run.is_quic(cell) else first - connect
        times = [decimal(_median(part)) for part in (connect, until_first, last - first)]
        congestion_control = " and ".join(results.texts(cell, "observed_cc").unique())
        window = count_text(_median(results.column(cell, "initial_window_bytes")))
        lost = results.values(cell, "server_packets_lost")
        mean_lost = decimal(lost.mean() if len(lost) else None, 1)
        rows.append([*cell_and_stack(results.run, cell), congestion_control, window, mean_lost, *times])
    header = ["Cell", "Stack", "Congestion control", "Initial window [B]", "Mean packets lost"]
    header += ["TCP's handshake [ms]", "ClientHello to first byte [ms]", "First to last byte [ms]"]
    caption = (
        "How the server sent, by its own report, and the three parts of the time. Each part is the median of the ok "
        "trials, so the parts need not add up to the median of the whole."
    )
    return Table(caption, header, rows, name="protocols", text_columns=3)


def _median(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else None
