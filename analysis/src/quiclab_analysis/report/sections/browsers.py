"""This section shows what each browser offers and negotiates, and how far its clock is from the capture's."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from ...evidence.peers.browser import OFFER_COLUMNS
from ...evidence.run import Run
from ...evidence.text import counted
from ...model.axes import CIPHER, KEM, NONE, RESUMPTION, SERVICE, SIG
from ...model.metrics import BROWSER_TTFB, TTFB
from ...model.records import Cell
from ...stats.results import Results
from ..document import Bullets, Paragraph, ReportPart, Section, Table, decimal, signed
from .fields import absence

_Key = TypeVar("_Key")

_OFFER_HEADER = ("Groups", "Key shares", "Signatures", "Certificate compression")
_WHAT_A_RATIO_LEAVES_OUT = (
    "A browser sends the same ClientHello to every server, and kem is only what the server accepts. So a browser "
    "makes and sends its hybrid key share to a classical server too, and a ratio against that server leaves this "
    "cost out. The ratio has the server's encapsulation, the larger ServerHello and the browser's decapsulation."
)


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    cells = [cell for cell in run.cells if run.stacks[cell.client].offers_everything and not cell.unsupported]
    by_browser = _grouped(cells, lambda cell: _browser_name(run, cell))
    if not by_browser:
        return
    parts: list[ReportPart] = [_offer_table(results, by_browser), _outcome_table(results, by_browser)]
    if refusals := _refusals(results, cells):
        parts.append(Bullets("The evidence for each refusal", refusals))
    if len({cell[KEM] for cell in cells}) > 1:
        parts.append(Paragraph(_WHAT_A_RATIO_LEAVES_OUT))
    summary = [_negotiated_sentence(results, name, own) for name, own in by_browser.items()]
    if len(differences := _differences(results, cells)):
        parts.append(_clock_table(results, by_browser))
        summary.append(
            f"A browser's own TTFB minus the capture's is {signed(np.median(differences))} ms "
            f"at the median of {counted(len(differences), 'trial')}."
        )
    yield Section("The browsers", parts, [sentence for sentence in summary if sentence])


def _grouped(cells: Sequence[Cell], key: Callable[[Cell], _Key]) -> dict[_Key, list[Cell]]:
    groups: dict[_Key, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(key(cell), []).append(cell)
    return groups


def _browser_name(run: Run, cell: Cell) -> str:
    return f"{run.stacks[cell.client].label} over {run.plan.protocol(cell).label}"


def _trials_of(trials: pd.DataFrame, cells: Sequence[Cell]) -> pd.DataFrame:
    return trials[trials["cell"].isin([cell.id for cell in cells])]


def _offer_table(results: Results, by_browser: dict[str, list[Cell]]) -> Table:
    rows = []
    for name, cells in by_browser.items():
        offers = _trials_of(results.trials, cells)[list(OFFER_COLUMNS)].dropna()
        for offer, count in Counter(offers.itertuples(index=False, name=None)).most_common():
            rows.append([name, *(listed.replace(" ", ", ") for listed in offer), f"{count:,}"])
    return Table(
        "What the first ClientHello of each browser offers, in its own order and without GREASE.",
        ["Browser", *_OFFER_HEADER, "Trials"],
        rows,
        name="browser_offers",
        text_columns=1 + len(_OFFER_HEADER),
    )


def _server_words(run: Run, cell: Cell) -> str:
    """Return what the server accepts and sends, without the link and whatever else cannot change the outcome."""
    if not cell.chooses(SIG.name):
        return run.describe(cell, [SERVICE.name]) + (", resumed" if cell[RESUMPTION] != NONE else "")
    labels = {axis: run.algorithm(cell, axis).label for axis in cell.algorithms}
    words = [labels.pop(KEM.name), labels.pop(SIG.name)]
    if CIPHER.name in run.varied:
        words.append(run.algorithm(cell, CIPHER.name).label)
    words += [f"{axis}={label}" for axis, label in labels.items()]
    if cell[RESUMPTION] != NONE:
        words.append("resumed")
    return ", ".join(words)


def _labels(results: Results, cells: Sequence[Cell], axis: str) -> list[str]:
    """Return the labels of the algorithms that the cells' `ok` trials have negotiated."""
    known = results.run.manifest.algorithms[axis]
    seen = dict.fromkeys(name for cell in cells for name in results.texts(cell, f"negotiated_{axis}"))
    return [known[name].label if name in known else name for name in seen]


def _outcome_table(results: Results, by_browser: dict[str, list[Cell]]) -> Table:
    outcomes: dict[str, dict[str, str]] = {}
    for name, of_browser in by_browser.items():
        for server, cells in _grouped(of_browser, lambda cell: _server_words(results.run, cell)).items():
            outcomes.setdefault(server, {})[name] = _outcome(results, cells)
    return Table(
        "What each browser makes of each server, over all links. In a trial that is ok, the capture shows that the "
        "server's algorithms were negotiated.",
        ["Server", *by_browser],
        [[server, *(by_name.get(name, "") for name in by_browser)] for server, by_name in outcomes.items()],
        name="browser_outcomes",
        text_columns=1 + len(by_browser),
    )


def _outcome(results: Results, cells: Sequence[Cell]) -> str:
    ok = _trials_of(results.ok, cells)
    if ok.empty:
        return absence(results, cells[0])
    words = [f"{len(ok):,} of {sum(map(results.count, cells)):,} ok"]
    for axis in (KEM, SIG, CIPHER):
        if not cells[0].chooses(axis.name) and (picked := _labels(results, cells, axis.name)):
            words.append(" or ".join(picked))
    if compressions := sorted(set(ok["negotiated_cert_compression"].dropna()) - {NONE}):
        words.append(f"certificates in {' or '.join(compressions)}")
    if retried := int(ok["hello_retry"].sum()):
        words.append("after a HelloRetryRequest" + (f" in {retried:,}" if retried < len(ok) else ""))
    return ", ".join(words)


def _refusals(results: Results, cells: Sequence[Cell]) -> list[str]:
    reasons = (results.not_ok(cell, "unsupported")["reason"] for cell in cells)
    return list(dict.fromkeys(f"{of_cell.mode().iloc[0]}." for of_cell in reasons if len(of_cell)))


def _negotiated_sentence(results: Results, name: str, cells: Sequence[Cell]) -> str | None:
    groups, signatures = (_labels(results, cells, axis.name) for axis in (KEM, SIG))
    if not groups:
        return None
    signed_with = f", with a signature of {_alternatives(signatures)}" if signatures else ""
    return f"{name} negotiates {_alternatives(groups)}{signed_with}."


def _alternatives(labels: Sequence[str]) -> str:
    return labels[0] if len(labels) == 1 else f"{', '.join(labels[:-1])} or {labels[-1]}"


def _differences(results: Results, cells: Sequence[Cell]) -> np.ndarray:
    ok = _trials_of(results.ok, [cell for cell in cells if cell[RESUMPTION] == NONE])
    return np.asarray((ok[BROWSER_TTFB.column] - ok[TTFB.column]).dropna())


def _clock_table(results: Results, by_browser: dict[str, list[Cell]]) -> Table:
    rows = []
    for name, cells in by_browser.items():
        if len(differences := _differences(results, cells)):
            low, median, high = np.percentile(differences, [25, 50, 75])
            largest = decimal(np.abs(differences).max())
            rows.append([name, f"{len(differences):,}", signed(median), f"{signed(low)} to {signed(high)}", largest])
    return Table(
        "The browser's own TTFB minus the capture's, in full handshakes. The capture's runs from the ClientHello to "
        "the client's Finished, and all other tables show that one. The browser's runs from secureConnectionStart to "
        "connectEnd.",
        ["Browser", "Trials", "Median [ms]", "Quartiles [ms]", "Largest [ms]"],
        rows,
        name="browser_clocks",
    )
