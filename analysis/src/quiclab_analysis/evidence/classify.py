"""Decides each trial's status and reason from the plan and the raw evidence. Nothing else does."""

import math
import re
import signal
from collections.abc import Iterator
from typing import Any, NamedTuple

from . import causes
from .capture.handshake import Handshake
from .capture.slices import CAPTURED_HANDSHAKES, SliceCapture
from .conditions import Conditions
from .measures import measure_of
from .run import SIDES, Cell, Json, Run
from .text import as_text

STATUSES = ("ok", "failed", "invalid", "unsupported")
UNSUPPORTED_EXIT_CODE = 127
CODE_POINT_KEYS = {"kem": "group_id", "sig": "signature_id", "cipher": "cipher_id"}

_REPORTED_AXES = ("rcvbuf", "sndbuf", "cc", "aes_ni", "chain")
_REPORTED_QUIC_AXES = ("hp", "io")
_OWN_HEADER_PROTECTION = {"aes128": "aes", "aes256": "aes", "chacha20": "chacha20", "noop": "off", "noenc": "off"}
# A panic in Rust, and what a shell says of a child that a signal ended.
_CRASH_EXIT_CODES = (101, *range(129, 193))
_BROKEN = re.compile(r"error while loading shared libraries|: (command )?not found|No such file or directory")
_QUOTE_LIMIT = 300
_NO_FINISHED = "the capture has no readable Finished. Does the client write its secrets to SSLKEYLOGFILE?"
# A file's time is as coarse as the kernel's tick.
_SHORTEST_TRANSFER_MS = 20


class Outcome(NamedTuple):
    status: str
    reason: str | None = None
    cause: str | None = None


def classify_trial(run: Run, cell: Cell, record: Json, conditions: Conditions, capture: SliceCapture | None) -> Outcome:
    if cell.unsupported:
        return Outcome("unsupported", cell.unsupported)
    if record.get("skipped"):
        why = str(record["skipped"]).splitlines()[0][:_QUOTE_LIMIT]
        return Outcome("failed", f"not started: {why}", causes.NOT_STARTED)
    for side in SIDES:
        if hook := record[side].get("hook"):
            return Outcome("failed", f"a hook of the {side} failed: {hook}"[:_QUOTE_LIMIT], causes.HOOK)
    for side in SIDES:
        if _declined(record[side]):
            return Outcome("unsupported", f"the {side} cannot do it: {last_words(record[side]) or 'no reason given'}")
    for side in SIDES if cell.axes.get("build") == "native" else ():
        if run.build_of(cell, side).get("native_code") is False:
            return Outcome("unsupported", f"the build of the {side} took none of the flags of build=native")
    # Even a timeout says nothing about the link or the settings that were asked for.
    conditions = conditions.during(record.get("trial"))
    if conditions.link_faults:
        return Outcome("invalid", "; ".join(conditions.link_faults), causes.LINK)
    if conditions.settings_faults:
        return Outcome("invalid", "; ".join(conditions.settings_faults), conditions.cause)
    if oversized := _oversized(cell, record, capture):
        return oversized
    if failure := _failure(cell, record):
        return failure
    faults = {causes.MISMATCH: list(_report_faults(run, cell, record))}
    if capture is not None and (run.switches["capture"] or run.has_program(cell)):
        for cause, found in _capture_faults_by_cause(run, cell, record, capture).items():
            faults[cause] = [*faults.get(cause, []), *found]
    if cause := next((cause for cause, found in faults.items() if found), ""):
        return Outcome("invalid", "; ".join(fault for found in faults.values() for fault in found), cause)
    return Outcome("ok")


def _oversized(cell: Cell, record: Json, capture: SliceCapture | None) -> Outcome | None:
    """QUIC forbids fragments. A handshake that gets by with smaller packets has first waited for a timeout."""
    if capture is None or not (side := capture.oversized.get(record["port"])):
        return None
    return Outcome("failed", f"the {side} sent a packet that does not fit mtu={cell.axes['mtu']}", causes.ERROR)


def _capture_faults_by_cause(run: Run, cell: Cell, record: Json, capture: SliceCapture) -> dict[str, list[str]]:
    if capture.lacks:
        return {causes.EVIDENCE: [capture.lacks]}
    unseen = list(_capture_faults(run, cell, record, capture))
    # QUIC's endpoints count their datagrams, which proves a trial's part of a defective capture whole.
    counted = run.is_quic(cell) and not run.has_program(cell)
    if capture.defect and (unseen or not counted):
        return {causes.EVIDENCE: [capture.defect, *unseen]}
    return {causes.EVIDENCE if _NO_FINISHED in unseen or capture.cut_off else causes.MISMATCH: unseen}


def report_of(side: Json) -> Json:
    report = side.get("report")
    return report if isinstance(report, dict) else {}


def number(value: Any) -> float | None:
    """The value, if an endpoint gave a real number."""
    return value if type(value) in (int, float) and math.isfinite(value) else None


def last_words(side: Json) -> str:
    stderr = (side.get("stderr") or "").strip().splitlines()
    return as_text(report_of(side).get("error") or " ".join(stderr[-2:]))[:_QUOTE_LIMIT]


def _declined(side: Json) -> bool:
    # The dynamic loader and a shell use the same code, and a broken installation must not pass as a stack's limit.
    broken = _BROKEN.search(side.get("stderr") or "")
    return side["exit_code"] == UNSUPPORTED_EXIT_CODE and not broken


def _failure(cell: Cell, record: Json) -> Outcome | None:
    """Why the exchange did not finish: the first of a crash, an error and the deadline."""
    ended = {name: record[name] for name in SIDES if not record[name]["stopped"]}
    for name, side in ended.items():
        if (side["exit_code"] or 0) < 0:
            reason = _quoting(f"the {name} was killed by {_signal_name(-side['exit_code'])}", side)
            return Outcome("failed", reason, causes.CRASH)
        if side["exit_code"] in _CRASH_EXIT_CODES:
            return Outcome("failed", _error(name, side), causes.CRASH)

    errors = {name: side for name, side in ended.items() if _in_error(side)}
    if errors:
        own = {name: side for name, side in errors.items() if not causes.BLAMES_PEER.search(last_words(side))}
        gave_up = all(side["ready"] and causes.GAVE_UP.search(last_words(side)) for side in errors.values())
        reason = "; ".join(_error(name, side) for name, side in (own or errors).items())
        return Outcome("failed", reason, causes.TIMEOUT if gave_up else causes.ERROR)

    late = [name for name in SIDES if record[name]["stopped"] == "deadline"]
    if late:
        unready = [name for name in late if not record[name]["ready"]]
        waiting = f"the {' and the '.join(unready)} to get ready" if unready else f"the {late[0]} to finish"
        reason = f"the deadline of {cell.deadline_s:g} s passed while waiting for {waiting}"
        return Outcome("failed", reason, causes.ERROR if unready else causes.TIMEOUT)
    if record["client"]["stopped"] and _in_error(record["client"]):
        return Outcome("failed", "the server ended before the client had finished", causes.ERROR)
    # A server that missed the client's last packet is stopped by the runner. Its report still has to hold up.
    return None


def _in_error(side: Json) -> bool:
    return bool(side["exit_code"] != 0 or not side["ready"] or report_of(side).get("error"))


def _error(name: str, side: Json) -> str:
    what = "failed" if side["ready"] else "did not start"
    code = "" if side["exit_code"] == 1 and last_words(side) else f" (exit code {side['exit_code']})"
    return _quoting(f"the {name} {what}{code}", side)


def _quoting(sentence: str, side: Json) -> str:
    words = last_words(side)
    return f"{sentence}: {words}" if words else sentence


def _signal_name(code: int) -> str:
    try:
        return signal.Signals(code).name
    except ValueError:
        return f"signal {code}"


def _expected_report(run: Run, cell: Cell, side: str, report: Json) -> Json:
    stack = run.stacks[getattr(cell, side)]
    if run.is_program(cell, side):
        # The runner's own findings.
        sized = cell.axes["rcvbuf"] != "default" and (side == "server" or run.plan["measure"] == "goodput")
        download = {"payload_bytes": cell.axes["size"], "payload_verified": True} if side == "client" else {}
        says = side == "server" and cell.axes.get("cc") and ("cc" in report or "cc" in stack.get("reports", []))
        said = {"cc": cell.axes["cc"]} if says else {}
        return download | said | ({"rcvbuf": cell.axes["rcvbuf"]} if sized else {})
    expected: Json = {key: run.algorithm(cell, axis)["code_point"] for axis, key in CODE_POINT_KEYS.items()}
    expected |= {
        "key_bits": run.algorithm(cell, "sig").get("key_bits"),
        **{
            f"{kind}_provider": "builtin" if cell.axes[kind] in stack.get("native", []) else provider
            for kind, provider in (("kem", cell.kem_provider), ("sig", cell.sig_provider))
        },
        "alpn": stack["alpn"],
        "resumed": False,
        "warmed": run.switches["warmup"],
        "payload_bytes": cell.axes["size"],
    }
    if "liboqs" in run.moved(cell):
        # Its release is whatever the user's tree says.
        expected = {key: value for key, value in expected.items() if not str(value).startswith("liboqs ")}
    quic = run.is_quic(cell)
    expected |= {axis: cell.axes.get(axis) for axis in _REPORTED_AXES + (_REPORTED_QUIC_AXES if quic else ())}
    if expected.get("hp") == "default":
        expected["hp"] = _OWN_HEADER_PROTECTION.get(cell.axes["cipher"])
    if cell.axes["cipher"] == "noenc":
        expected["noenc"] = True
    if side == "client":
        expected |= {"certificate_verified": True, "payload_verified": True}
    else:
        expected["flush"] = cell.axes.get("flush")
        if quic:
            expected["retry"] = cell.axes.get("retry", False)
        # Linux begins with one segment if it had to repeat its SYN-ACK.
        if quic or not run.is_lossy(cell):
            expected["initcwnd"] = cell.axes.get("initcwnd")
    return {key: value for key, value in expected.items() if value not in (None, "default")}


def _same(seen: Any, expected: Any) -> bool:
    return bool(seen == expected and isinstance(seen, bool) == isinstance(expected, bool))


def _report_faults(run: Run, cell: Cell, record: Json) -> Iterator[str]:
    for side in SIDES:
        report = report_of(record[side])
        if not report:
            yield f"the {side} gave no result"
            continue
        for key, expected in _expected_report(run, cell, side, report).items():
            if report.get(key) is None:
                yield f"the {side} did not report {key}"
            elif not _same(report[key], expected):
                yield f"the {side} reports {key} {_show(run, key, report[key])}, not {_show(run, key, expected)}"
        if report.get("noenc") and cell.axes["cipher"] != "noenc":
            yield f"the {side} reports noenc, which was not asked for"
        if side == "client" and not run.is_program(cell, side):
            yield from _client_faults(run, cell, report)
    if cell.axes.get("duration", "default") != "default":
        made, served = (number(report_of(record[side]).get("handshakes")) for side in SIDES)
        if not made or made != served or not number(report_of(record["client"]).get("duration_ms")):
            yield f"the client reports {made or 'no'} handshakes in its duration, and the server {served or 'none'}"


def _client_faults(run: Run, cell: Cell, report: Json) -> Iterator[str]:
    for key in measure_of(run).evidence:
        if (number(report.get(key)) or 0) <= 0:
            yield f"the client did not report a positive {key}"
    least = cell.axes.get("initial_size")
    if isinstance(least, int):
        sent = number(report.get("first_flight_bytes"))
        if sent is None:
            yield "the client did not report first_flight_bytes"
        elif sent < least:
            yield f"the client's first flight had {sent} bytes, below initial_size {least}"


def _show(run: Run, key: str, value: Any) -> str:
    """A value, and the algorithm that it stands for where that is clear."""
    entries = [
        entry for axis, name in CODE_POINT_KEYS.items() if name == key for entry in run.algorithms[axis].values()
    ]
    names = [entry["name"] for entry in entries if entry["code_point"] == value]
    return f"{value} ({names[0]})" if len(names) == 1 else as_text(value)[:_QUOTE_LIMIT]


def _capture_faults(run: Run, cell: Cell, record: Json, capture: SliceCapture) -> Iterator[str]:
    connections = capture.connections.get(record["port"], [])
    if not run.switches["capture"] and not run.is_program(cell, "client"):
        # Such a client has proven and timed everything, and tshark cannot read every offloaded batch.
        return
    if len(connections) != min(number(report_of(record["client"]).get("handshakes")) or 1, CAPTURED_HANDSHAKES):
        yield f"the capture has {len(connections) or 'no'} connections to the trial's port"
        return
    yield from dict.fromkeys(fault for wire in connections for fault in _wire_faults(run, cell, record, wire))


def _wire_faults(run: Run, cell: Cell, record: Json, wire: Handshake) -> Iterator[str]:
    # tshark does not reassemble every flight that had a gap. What it does read must hold.
    if wire.cipher_id is None and not run.is_lossy(cell):
        yield "the capture has no ServerHello"
    if run.is_program(cell, "client"):
        yield from _program_faults(run, cell, record, wire)
    for axis, seen in (("kem", wire.group_id), ("sig", wire.signature_id), ("cipher", wire.cipher_id)):
        key, expected = CODE_POINT_KEYS[axis], run.algorithm(cell, axis)["code_point"]
        if seen is not None and seen != expected:
            yield f"the capture shows {key} {_show(run, key, seen)}, not {_show(run, key, expected)}"
    if not run.is_quic(cell):
        return
    if bool(wire.retry) != cell.axes.get("retry", False):
        yield "the capture shows a Retry that was not asked for" if wire.retry else "the capture shows no Retry"
    for side, captured in (("client", wire.client_packets_total), ("server", wire.server_packets_total)):
        if run.is_program(cell, side) or not run.switches["capture"]:
            continue
        sent = number(report_of(record[side]).get("datagrams_sent"))
        if sent is None:
            yield f"the {side} did not report datagrams_sent"
        elif captured > sent or (captured < sent and not (side == "server" and run.links[cell.block])):
            yield f"the capture has {captured} datagrams from the {side}, which reports {sent}"


def transfer_ms(record: Json, wire: Handshake) -> float | None:
    """For a program: from its Finished in the capture to the last write of its download."""
    last_byte_at = number(report_of(record["client"]).get("last_byte_at"))
    return (last_byte_at - wire.finished_at) * 1000 if last_byte_at and wire.finished_at else None


def _program_faults(run: Run, cell: Cell, record: Json, wire: Handshake) -> Iterator[str]:
    if wire.finished_at is None:
        yield _NO_FINISHED
        return
    if run.is_program(cell, "server"):
        if None in (wire.group_id, wire.signature_id):
            yield "the capture does not show the group and the signature algorithm"
        if wire.alpn != (alpn := run.stacks[cell.server]["alpn"]):
            yield f"the capture shows alpn {wire.alpn}, not {alpn}"
        yield from _certificate_faults(run, cell, wire)
    if run.plan["measure"] == "goodput" and (transfer_ms(record, wire) or 0) < _SHORTEST_TRANSFER_MS:
        yield f"the transfer took less than {_SHORTEST_TRANSFER_MS} ms, too little to time by its file. Raise size"


def _certificate_faults(run: Run, cell: Cell, wire: Handshake) -> Iterator[str]:
    """A signature's code point leaves an RSA key's size open. tshark does not read compressed certificates."""
    if not wire.certificates:
        return
    if len(wire.certificates) != (chain := cell.axes.get("chain", 1)):
        yield f"the capture shows a chain of {len(wire.certificates)}, not {chain}"
    if wire.certificates[0] != (size := run.certificate(cell).get("certificate_bytes", wire.certificates[0])):
        yield f"the capture shows a certificate of {wire.certificates[0]} bytes, and that of the cell has {size}"
