"""This section compares QUIC with TLS over TCP, with and without TCP's own handshake."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from ...evidence.text import Json
from ...model.records import Cell
from ...stats.estimates import CONFIDENCE, FEWEST_FOR_INTERVAL, Estimate
from ...stats.results import Results
from .. import figures, verdicts
from ..document import Paragraph, Picture, ReportPart, Section, Table, decimal, joined, signed
from ..papers import closest_alike, introduction, paper_of
from .plots import sample_with_deadlines

_METRICS = {"ttfb_ms": "without", "ttfb_with_connect_ms": "with"}
_MOST_TILED = 24


class _Mean(NamedTuple):
    value: float
    margin: float
    is_bound: bool
    """The mean is a lower bound if some trials did not finish, since they count at their deadline."""

    def __str__(self) -> str:
        if self.is_bound:
            return f"at least {decimal(self.value)}"
        return f"{decimal(self.value)} ± {decimal(self.margin)}" if np.isfinite(self.margin) else decimal(self.value)


def _mean(results: Results, cell: Cell, metric: str) -> _Mean:
    sample = sample_with_deadlines(results, cell, metric)
    count, margin = len(sample), np.nan
    if count >= FEWEST_FOR_INTERVAL:
        margin = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * sample.std(ddof=1) / np.sqrt(count)
    return _Mean(sample.mean() if count else np.nan, margin, results.unfinished(cell) > 0)


def _saving(results: Results, cell: Cell, against: Cell, metric: str) -> float:
    return 100 - _mean(results, cell, metric).value * 100 / _mean(results, against, metric).value


def sections(results: Results) -> Iterator[Section]:
    run, cells = results.run, results.measured_cells
    over_tcp = [cell for cell in cells if not run.is_quic(cell)]
    pairs = [(quic, tcp) for quic in cells for tcp in over_tcp if run.is_alike(quic, tcp)]
    if not pairs:
        return
    rows = []
    for quic, tcp in pairs:
        means = [_mean(results, quic, "ttfb_ms"), *(_mean(results, tcp, metric) for metric in _METRICS)]
        savings = [signed(_saving(results, quic, tcp, metric), 1) for metric in _METRICS]
        rows.append([run.variant(quic), f"{run.stack_label(quic)}, {run.stack_label(tcp)}", *map(str, means), *savings])
    header = [f"TCP, {how} its handshake [ms]" for how in _METRICS.values()]
    header += [f"Saved over TCP, {how} its handshake [%]" for how in _METRICS.values()]
    caption = "Mean TTFB with its 95% interval. A trial that did not finish counts at its deadline."
    table = Table(caption, ["Cell", "Stacks", "QUIC [ms]", *header], rows, name="quic_against_tcp", text_columns=2)
    yield Section("QUIC against TCP", [_picture(results, pairs), table] if len(pairs) <= _MOST_TILED else [table])
    if "savings" in (paper := paper_of(run)):
        yield _beside(results, paper)


def _picture(results: Results, pairs: list[tuple[Cell, Cell]]) -> ReportPart:
    run = results.run
    tiles = []
    for quic, tcp in pairs:
        columns = {"QUIC": (quic, "ttfb_ms"), **{f"TCP, {how}": (tcp, metric) for metric, how in _METRICS.items()}}
        for column, (cell, metric) in columns.items():
            mean, panel = _mean(results, cell, metric), f"{run.impl_label(quic.impl)} and {run.impl_label(tcp.impl)}"
            tiles.append(
                {"panel": panel, "row": run.variant(quic), "column": column, "value": mean.value, "text": str(mean)}
            )
    caption = "Mean TTFB over QUIC, and over TCP without and with TCP's own handshake."
    return Picture("quic_against_tcp", caption, figures.heat(pd.DataFrame(tiles), "Mean TTFB [ms]"))


def _saved(own: _Mean, other: _Mean) -> Estimate:
    """Return the saving in percent, with the delta method's interval. A mean that is a bound leaves one end open."""
    ratio, spread = own.value / other.value, np.exp(np.hypot(own.margin / own.value, other.margin / other.value))
    low = -np.inf if own.is_bound else 100 - 100 * ratio * spread
    return Estimate(100 - 100 * ratio, low, 100 if other.is_bound else 100 - 100 * ratio / spread)


def _beside(results: Results, paper: Json) -> Section:
    run, rows, compared, judged = results.run, [], [], []
    for entry in paper["savings"]:
        wanted = [{**entry["common"], **entry.get(key, {})} for key in ("cell", "against")]
        found = closest_alike(run, paper, [(axes.pop("impl"), axes) for axes in wanted])
        if not found or not set(found) <= set(results.measured_cells):
            continue
        cell, against = found
        compared += [(cell, wanted[0]), (against, wanted[1])]
        saved = _saved(_mean(results, cell, "ttfb_with_connect_ms"), _mean(results, against, "ttfb_with_connect_ms"))
        low, high = (signed(end, 1) if np.isfinite(end) else "" for end in (saved.low, saved.high))
        judged.append(verdicts.of_change(entry["percent"], saved))
        measured = [signed(saved.value, 1), joined(low, high, " to ")]
        without_connect = signed(_saving(results, cell, against, "ttfb_ms"), 1)
        rows.append([entry["what"], *judged[-1], signed(entry["percent"], 1), *measured, without_connect])
    table = Table(
        f"How much of the mean TTFB the first cell saves over the second, with TCP's handshake. {verdicts.RULE}",
        ["Statement", *verdicts.COLUMNS, "Paper [%]", "This run [%]", "95% interval", "Without TCP's handshake [%]"],
        rows,
        name="beside_the_paper",
        text_columns=3,
    )
    summary = verdicts.summary(judged)
    return Section("The paper's findings", [Paragraph(introduction(run, paper, compared)), table], summary)
