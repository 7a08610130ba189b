"""This section shows every client against every server, as Jaeger's figures 3 and 10 do."""

from collections.abc import Iterator

import pandas as pd

from ...evidence.text import Json, counted
from ...model.peers import CAPTURE
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import InStudy, Picture, Section, decimal
from ..headline.rows import subject
from .fields import absence
from .plots import is_matrix

IN_STUDY = InStudy.NOTHING


def sections(results: Results) -> Iterator[Section]:
    run, measure = results.run, results.measure
    if not is_matrix(run):
        return
    cells = [cell for cell in run.cells if run.is_quic(cell)]
    frame = pd.DataFrame(_tile(results, cell) for cell in cells)
    figure = figures.heat(frame, measure.metric.heading, "Server", "Client")
    caption = f"The {subject(measure.metric)} of each pair. A client with * is timed from the capture, and starts cold."
    tried = [cell for cell in cells if results.count(cell, "ok", "failed", "invalid")]
    all_ok = sum(results.count(cell, "ok") == results.count(cell) for cell in tried)
    summary = (
        f"Of {counted(len(tried), 'cell')} whose client and server share a protocol, {all_ok} were ok in every trial."
    )
    yield Section("Client by server", [Picture("matrix", caption, figure)], [summary])


def _tile(results: Results, cell: Cell) -> Json:
    run, value = results.run, results.headline(cell).get("median")
    text = decimal(value, 0 if results.measure.metric.higher_is_better else 1) or absence(results, cell)
    if value and results.count(cell, "ok") < results.count(cell):
        text += f" ({results.count(cell, 'ok')}/{results.count(cell)} ok)"
    client = run.impl_label(cell.client)
    return {
        "panel": run.variant(cell),
        "row": f"{client} *" if run.timing(cell) == CAPTURE else client,
        "column": run.impl_label(cell.server),
        "value": value,
        "text": text,
    }
