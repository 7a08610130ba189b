"""This section gives the evidence about the cells in which no handshake finished."""

from collections.abc import Iterator

import pandas as pd

from ...evidence.run import Run
from ...evidence.text import counted, listed
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.results import Results
from ..document import Bullets, ReportPart, Section, count_text, decimal


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    parts: list[ReportPart] = []
    summary: list[str] = []
    for impl in run.impls:
        if broken := [cell for cell in run.cells if cell.impl == impl and _never_finished(results, cell)]:
            summary += _size_limit(results, impl, broken)
            lines = [_observation(results, cell) for cell in broken]
            parts.append(Bullets(f"What {run.impl_label(impl)} did where no handshake finished", lines))
    if parts:
        yield Section("Unfinished handshakes", parts, summary)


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
