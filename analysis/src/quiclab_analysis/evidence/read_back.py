"""Compares what both endpoints report with what their cell asks for."""

from collections.abc import Iterator

from ..model import axes
from ..model.axes import AXES, CIPHER, CLIENT, CLIENT_SIG, CODE_POINT_KEYS, KEY_SHARE, SERVER, SIDES, SIZE, Reported
from ..model.peers import Program
from ..model.records import BUILTIN, Cell
from ..model.trials import Side, Trial
from ..model.values import DEFAULT
from . import handshake_kind, load
from .failures import QUOTE_LIMIT
from .run import Run
from .text import as_text

_OWN_HEADER_PROTECTION = {"aes128": "aes", "aes256": "aes", "chacha20": "chacha20", "noop": "off", "noenc": "off"}


def faults(run: Run, cell: Cell, trial: Trial) -> Iterator[str]:
    # The client and the capture are a service's only observers.
    observers = (CLIENT,) if cell.service else SIDES
    for name in observers:
        side, is_program = trial.side(name), run.is_program(cell, name)
        if not side.report:
            yield f"the {name} gave no result"
            continue
        expected = _expected_of_program(run, cell, name, side) if is_program else _expected_of_endpoint(run, cell, name)
        for key, value in expected.items():
            if side.said(key) is None:
                yield f"the {name} did not report {key}"
            elif not _same(side.said(key), value):
                yield f"the {name} reports {key} {show(run, key, side.said(key))}, not {show(run, key, value)}"
        for key in ("noenc", "early_data", "hello_retry"):
            if side.said(key) and key not in expected:
                yield f"the {name} reports {key}, which was not asked for"
        if name == CLIENT and not is_program:
            yield from _client_faults(run, cell, side)
    if cell[axes.WORKLOAD]:
        yield from load.faults(run, cell, trial, {name: _expected_of_endpoint(run, cell, name) for name in observers})
    elif cell.duration_s:
        made, served = (side.number("handshakes") for side in trial.sides)
        if not made or made != served or not trial.client.number("duration_ms"):
            yield f"the client reports {made or 'no'} handshakes in its duration, and the server {served or 'none'}"


def _expected_of_program(run: Run, cell: Cell, name: str, side: Side) -> dict[str, object]:
    """Return what a program's result must say. The runner writes that result from its own observations."""
    expected: dict[str, object] = {"payload_bytes": cell[SIZE], "payload_verified": True} if name == CLIENT else {}
    stack = run.plan.stack(cell, name)
    says_cc = "cc" in (side.report or {}) or (isinstance(stack, Program) and "cc" in stack.reports)
    if name == SERVER and says_cc and cell.axes.get("cc"):
        expected["cc"] = cell[axes.CC]
    if isinstance(cell[axes.RCVBUF], int) and run.measure.sizes_program_buffer(name):
        expected["rcvbuf"] = cell[axes.RCVBUF]
    return expected


def _expected_of_endpoint(run: Run, cell: Cell, name: str) -> dict[str, object]:
    stack, quic = run.plan.stack(cell, name), run.is_quic(cell)
    providers: dict[str, str] = {axis: cell.loads[name].get(axis, BUILTIN) for axis in cell.algorithms}
    if not stack.liboqs:
        providers = {axis: provider for axis, provider in providers.items() if axis in CODE_POINT_KEYS}
    # A user's source tree of liboqs may be of any release.
    if "liboqs" in run.moved(cell):
        providers = {axis: provider for axis, provider in providers.items() if provider == BUILTIN}
    expected: dict[str, object] = {
        **{key: run.algorithm(cell, axis).code_point for axis, key in CODE_POINT_KEYS.items() if cell.chooses(axis)},
        "key_bits": run.algorithm(cell, "sig").key_bits if cell.chooses("sig") else None,
        **{f"{axis}_provider": provider for axis, provider in providers.items()},
        "alpn": stack.alpn,
        **{key: happens for key, happens in handshake_kind.events(cell).items() if happens or key == "resumed"},
        "warmed": run.switches.warmup,
        "payload_bytes": cell[SIZE],
    }
    for axis in AXES.values():
        proof = axis.proof
        if isinstance(proof, Reported) and name in proof.sides and (quic or not proof.quic_only) and stack.knows(axis):
            # The endpoints of a run that predates an axis did not report it.
            expected[axis.name] = cell.axes.get(axis.name)
    if expected.get("hp") == DEFAULT:
        expected["hp"] = _OWN_HEADER_PROTECTION.get(cell[CIPHER])
    if cell[CIPHER] == "noenc":
        expected["noenc"] = True
    # Linux begins with one segment if it had to repeat its SYN-ACK.
    if not quic and run.is_lossy(cell):
        expected["initcwnd"] = None
    for kind in (KEY_SHARE.name, CLIENT_SIG.name):
        if kind in cell.algorithms:
            expected[f"{kind}_id"] = run.algorithm(cell, kind).code_point
    if cell.client_certificate and name == SERVER:
        expected["client_certificate_verified"] = True
        expected["client_key_bits"] = run.algorithm(cell, CLIENT_SIG.name).key_bits
    if cell[axes.DIRECTION] == axes.UPLOAD:
        expected["payload_verified"] = True
    if name == CLIENT:
        expected |= {"certificate_verified": True, "payload_verified": True}
        lengths = handshake_kind.certificate_lengths(run, cell)
        if lengths and stack.knows(axes.RESUMPTION):
            expected["certificate_lengths"] = lengths
        elif lengths:
            expected["certificate_bytes"] = lengths[0]
    # HTTP/1.1 needs no ALPN.
    if not quic and _has_foreign_peer(run, cell):
        del expected["alpn"]
    # A build that is compared with other sources lacks the patch that has this switch.
    if run.plan.sources:
        expected.pop(axes.HEX_DUMP.name, None)
    return {key: value for key, value in expected.items() if value not in (None, DEFAULT)}


def _has_foreign_peer(run: Run, cell: Cell) -> bool:
    return bool(cell.service) or run.plan.has_program(cell)


def _same(seen: object, expected: object) -> bool:
    return seen == expected and isinstance(seen, bool) == isinstance(expected, bool)


def _client_faults(run: Run, cell: Cell, client: Side) -> Iterator[str]:
    for key in run.measure.evidence:
        if (client.number(key) or 0) <= 0:
            yield f"the client did not report a positive {key}"
    if isinstance(least := cell[axes.INITIAL_SIZE], int):
        sent = client.number("first_flight_bytes")
        if sent is None:
            yield "the client did not report first_flight_bytes"
        elif sent < least:
            yield f"the client's first flight had {sent} bytes, below initial_size {least}"


def show(run: Run, key: str, value: object) -> str:
    """Return a value as text, with the name of its algorithm if it is the code point of exactly one."""
    kinds = (run.manifest.algorithms[axis] for axis, name in CODE_POINT_KEYS.items() if name == key)
    names = [entry.name for entries in kinds for entry in entries.values() if entry.code_point == value]
    return f"{value} ({names[0]})" if len(names) == 1 else as_text(value)[:QUOTE_LIMIT]
