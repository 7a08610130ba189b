"""Compares the capture with what a cell asks for, and with what its endpoints report."""

from collections.abc import Iterator

from ..model.axes import CHAIN, CLIENT_SIG, CODE_POINT_KEYS, KEY_SHARE, RETRY
from ..model.causes import Cause
from ..model.records import Cell
from ..model.trials import Trial
from . import handshake_kind
from .capture.handshake import Handshake
from .capture.slices import CAPTURED_HANDSHAKES, SliceCapture
from .read_back import show
from .run import Run

_NO_FINISHED = "the capture has no readable Finished. Does the client write its secrets to SSLKEYLOGFILE?"
_EVENTS = {"resumed": "resumption", "early_data": "early data", "hello_retry": "HelloRetryRequest"}
# A program's transfer is timed by its file's modification time, which is only as fine as the kernel's tick.
_SHORTEST_TRANSFER_MS = 20


def faults_by_cause(run: Run, cell: Cell, trial: Trial, capture: SliceCapture) -> dict[Cause, list[str]]:
    if capture.lacks:
        return {Cause.EVIDENCE: [capture.lacks]}
    unseen = list(_capture_faults(run, cell, trial, capture))
    # QUIC endpoints count their datagrams, which can prove that a defective capture has all of this trial.
    counted = run.is_quic(cell) and not run.plan.has_program(cell)
    if capture.defect and (unseen or not counted):
        return {Cause.EVIDENCE: [capture.defect, *unseen]}
    is_incomplete = _NO_FINISHED in unseen or capture.cut_off
    return {Cause.EVIDENCE if is_incomplete else Cause.MISMATCH: unseen}


def _capture_faults(run: Run, cell: Cell, trial: Trial, capture: SliceCapture) -> Iterator[str]:
    connections = capture.connections.get(trial.port, [])
    if not run.switches.capture and not run.is_program(cell, "client"):
        # quiclab's own client has proven and timed everything itself, and tshark cannot read every offloaded batch.
        return
    if len(connections) != min(trial.client.number("handshakes") or 1, CAPTURED_HANDSHAKES):
        yield f"the capture has {len(connections) or 'no'} connections to the trial's port"
        return
    yield from dict.fromkeys(fault for wire in connections for fault in _wire_faults(run, cell, trial, wire))


def _wire_faults(run: Run, cell: Cell, trial: Trial, wire: Handshake) -> Iterator[str]:
    # tshark cannot reassemble every flight that had a gap, so under loss only what it does read is checked.
    if wire.cipher_id is None and not run.is_lossy(cell):
        yield "the capture has no ServerHello"
    if run.is_program(cell, "client"):
        yield from _program_faults(run, cell, trial, wire)
    for axis, seen in (("kem", wire.group_id), ("sig", wire.signature_id), ("cipher", wire.cipher_id)):
        key = CODE_POINT_KEYS[axis]
        # Where a service chooses the algorithm, the client and the capture must agree on its choice.
        expected = run.algorithm(cell, axis).code_point if cell.chooses(axis) else trial.client.count(key)
        if seen is not None and seen != expected:
            yield f"the capture shows {key} {show(run, key, seen)}, not {show(run, key, expected)}"
    yield from _kind_faults(run, cell, wire)
    if not run.is_quic(cell):
        return
    if bool(wire.retry) != cell[RETRY] and not cell.service:
        yield "the capture shows a Retry that was not asked for" if wire.retry else "the capture shows no Retry"
    for side, captured in (("client", wire.client_packets_total), ("server", wire.server_packets_total)):
        if run.is_program(cell, side) or (side == "server" and cell.service) or not run.switches.capture:
            continue
        sent = trial.side(side).number("datagrams_sent")
        if sent is None:
            yield f"the {side} did not report datagrams_sent"
        elif captured > sent or (captured < sent and not (side == "server" and run.block_of(cell).link)):
            yield f"the capture has {captured} datagrams from the {side}, which reports {sent}"


def _kind_faults(run: Run, cell: Cell, wire: Handshake) -> Iterator[str]:
    for field, wanted in handshake_kind.events(cell).items():
        seen, event = getattr(wire, field), _EVENTS[field]
        if seen is not None and seen != wanted:
            yield f"the capture shows no {event}" if wanted else f"the capture shows {event}, which was not asked for"
    for axis, seen in ((KEY_SHARE.name, wire.offered_group_id), (CLIENT_SIG.name, wire.client_signature_id)):
        expected = run.algorithm(cell, axis).code_point if axis in cell.algorithms else seen
        if seen not in (None, expected):
            yield f"the capture shows {axis}_id {seen}, not {expected}"


def transfer_ms(trial: Trial, wire: Handshake) -> float | None:
    """Return the time from a program's Finished in the capture to the last write of its download."""
    last_byte_at = trial.client.number("last_byte_at")
    return (last_byte_at - wire.finished_at) * 1000 if last_byte_at and wire.finished_at else None


def _program_faults(run: Run, cell: Cell, trial: Trial, wire: Handshake) -> Iterator[str]:
    if wire.finished_at is None:
        yield _NO_FINISHED
        return
    if run.is_program(cell, "server"):
        if None in (wire.group_id, wire.signature_id):
            yield "the capture does not show the group and the signature algorithm"
        if wire.alpn != (alpn := run.stacks[cell.server].alpn) and (wire.alpn or run.is_quic(cell)):
            yield f"the capture shows alpn {wire.alpn}, not {alpn}"
        yield from _certificate_faults(run, cell, wire)
    if run.measure.transfers and (transfer_ms(trial, wire) or 0) < _SHORTEST_TRANSFER_MS:
        yield f"the transfer took less than {_SHORTEST_TRANSFER_MS} ms, too little to time by its file. Raise size"


def _certificate_faults(run: Run, cell: Cell, wire: Handshake) -> Iterator[str]:
    """Check the certificates' sizes, since a code point does not give an RSA key's. tshark skips compressed ones."""
    if not wire.certificates:
        return
    if len(wire.certificates) != (chain := cell[CHAIN]):
        yield f"the capture shows a chain of {len(wire.certificates)}, not {chain}"
    if (made := run.certificate(cell)) and wire.certificates[0] != (size := made.certificate_bytes):
        yield f"the capture shows a certificate of {wire.certificates[0]} bytes, and that of the cell has {size}"
