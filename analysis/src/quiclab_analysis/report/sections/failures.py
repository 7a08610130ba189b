"""This section lists the trials that are not ok, and the evidence about handshakes that never finished."""

from collections.abc import Iterator

import pandas as pd

from ...evidence.run import Run
from ...evidence.scenarios.base import Extra
from ...evidence.text import counted, listed
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.results import Results
from ..document import Bullets, Paragraph, ReportPart, Section, Table, count_text, decimal
from .fields import cell_and_stack

_STATUSES = ("invalid", "failed", "unsupported")
_MOST_REASONS = 5


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    cells = [cell for cell in run.cells if results.count(cell, *_STATUSES)]
    if not cells:
        none = Paragraph("No trial in the results failed, was invalid or was unsupported.")
        yield Section("Failures", [none, *_attempts(results)])
        return
    rows = [row for cell in cells for row in _reasons(results, cell)]
    header = ["Cell", "Stack", "Status", "Reason", "Trials"]
    parts: list[ReportPart] = [
        Table("The trials that are not ok. trials.csv has each one.", header, rows, "failures", 4)
    ]
    summary: list[str] = []
    for impl in run.impls if Extra.UNFINISHED_HANDSHAKES in run.scenario.extras else ():
        broken = [cell for cell in cells if cell.impl == impl and _never_finished(results, cell)]
        if broken:
            summary += _size_limit(results, impl, broken)
            lines = [_observation(results, cell) for cell in broken]
            parts.append(Bullets(f"What {run.impl_label(impl)} did where no handshake finished", lines))
    yield Section("Failures", [*parts, *_attempts(results)], summary)


def _attempts(results: Results) -> Iterator[Table]:
    counts = results.attempts["reason"].fillna("it was measured again").value_counts()
    if len(counts):
        rows = [[str(reason), count_text(count)] for reason, count in counts.iloc[: _MOST_REASONS * 2].items()]
        caption = "Attempts that the testbed invalidated. No result includes them, and attempts.csv has each one."
        yield Table(caption, ["Reason", "Attempts"], rows, "attempts")


def _reasons(results: Results, cell: Cell) -> Iterator[list[str]]:
    for status in _STATUSES:
        if not results.count(cell, status):
            continue
        counts = results.not_ok(cell, status)["reason"].value_counts()
        reasons = {str(reason): count for reason, count in counts.iloc[:_MOST_REASONS].items()}
        if len(counts) > _MOST_REASONS:
            reasons[counted(len(counts) - _MOST_REASONS, "other reason")] = counts.iloc[_MOST_REASONS:].sum()
        expected = " as expected" if status == "failed" and cell.expect_failure else ""
        for reason, count in reasons.items():
            yield [*cell_and_stack(results.run, cell), status + expected, reason, count_text(count)]


def _started(results: Results, cell: Cell) -> pd.DataFrame:
    trials = results.not_ok(cell, "failed")
    return trials[trials["port"].notna()]


def _never_finished(results: Results, cell: Cell) -> bool:
    return not results.count(cell, "ok", "invalid") and len(_started(results, cell)) > 0


def _size_limit(results: Results, impl: str, broken: list[Cell]) -> Iterator[str]:
    """Name a limit on the certificate's size, if size alone separates the cells that fail from those that work."""
    run = results.run
    working = {cell: _certificate_bytes(run, cell) for cell in results.measured_cells if cell.impl == impl}
    smallest = min(_certificate_bytes(run, cell) for cell in broken)
    if not working or not 0 < max(working.values()) < smallest:
        return
    largest = max(working, key=working.__getitem__)
    packets = results.median(largest, "server_flight_packets")
    flight = f", in a flight of {count_text(packets)} packets" if packets else ""
    others = {cell.impl for cell in results.measured_cells if _certificate_bytes(run, cell) >= smallest}
    contrast = f" With {listed(sorted(map(run.impl_label, others)))}, such handshakes finished." if others else ""
    yield (
        f"{run.impl_label(impl)} finished no handshake with a certificate of {smallest:,} bytes or more "
        f"({counted(len(broken), 'cell')}). The largest that it delivered has {working[largest]:,} bytes{flight}."
        + contrast
    )


def _certificate_bytes(run: Run, cell: Cell) -> int:
    certificate = run.certificate(cell)
    return certificate.certificate_bytes if certificate else 0


def _observation(results: Results, cell: Cell) -> str:
    trials, sizes = _started(results, cell), results.run.certificate(cell)
    facts = []
    if trials["elapsed_s"].notna().any():
        facts.append(f"a trial ended after {decimal(trials['elapsed_s'].median())} s, of {cell.deadline_s:g} s allowed")
    captured = trials.dropna(subset="server_flight_packets")
    if len(captured):
        packets, size = (count_text(captured[f"server_flight_{name}"].median()) for name in ("packets", "bytes"))
        hellos = captured["ch_to_sh_ms"].notna().sum()
        facts.append(f"the capture has a ServerHello in {hellos} of {counted(len(captured), 'trial')}")
        facts.append(f"the server sent {packets} packets of handshake data with {size} bytes")
    if sizes:
        facts.append(
            f"the certificate and the signature need {sizes.certificate_bytes + sizes.signature_bytes:,} bytes"
        )
    for side in SIDES:
        facts += [f"the {side} said: {words}" for words in trials[f"{side}_error"].mode().iloc[:1]]
    return f"{results.run.variant(cell)}: {'; '.join(facts) or 'it left no evidence'}."
