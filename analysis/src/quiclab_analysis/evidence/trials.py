"""Turns the raw files into one judged row a trial."""

import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from statistics import median_low
from typing import Any

from . import causes, integrity
from .capture.handshake import Handshake
from .capture.phases import capped
from .capture.slices import SliceCapture, dissect
from .capture.timeline import Bursts
from .catalogue import name_of
from .classify import CODE_POINT_KEYS, Outcome, classify_trial, last_words, number, report_of, transfer_ms
from .conditions import Conditions, conditions_of
from .errors import AnalysisError
from .run import PRUNED, SIDES, Cell, Json, Run, Slice
from .text import as_text

# Each table maps a column to its pandas type. The nullable types keep an integer an integer beside an empty value.
_REPORTED = {
    **dict.fromkeys(["ttfb_ms", "first_byte_ms", "keygen_ms", "transfer_ms", "connect_ms"], "float64"),
    **dict.fromkeys(["key_share_bytes", "ciphertext_bytes", "certificate_bytes", "signature_bytes"], "Int64"),
    **dict.fromkeys(["first_flight_bytes", "payload_bytes", "handshakes"], "Int64"),
}
_CAPTURED = {
    **dict.fromkeys(["client_packets", "server_packets", "client_bytes", "server_bytes"], "Int64"),
    **dict.fromkeys(["round_trips", "retransmissions"], "Int64"),
    **dict.fromkeys(
        ["ch_to_sh_ms", "sh_to_finished_ms", "ch_to_finished_ms", "stall_ms", "tcp_handshake_ms"], "float64"
    ),
    **dict.fromkeys(["amplification_stall", "hello_retry"], "boolean"),
    **dict.fromkeys(["client_packets_total", "server_packets_total"], "Int64"),
    **dict.fromkeys(["server_flight_packets", "server_flight_bytes", "server_largest_packet_bytes"], "Int64"),
    **dict.fromkeys(["server_compute_ms", "client_compute_ms", "sending_ms", "waiting_ms"], "float64"),
}
_EACH_SIDE = {
    **dict.fromkeys(["cpu_ms", "cpu_percent", "steal_ms", "mean_packet_bytes", "loss_percent"], "float64"),
    **dict.fromkeys(["context_switches", "datagrams_sent", "acks_sent", "packets_lost"], "Int64"),
    **dict.fromkeys(["rcvbuf_errors", "nic_rx_dropped", "nic_tx_dropped", "nic_rx_missed"], "Int64"),
    "cpu_ms_per_handshake": "float64",
    "error": "object",
}
_COUNTERS = {
    "rcvbuf_errors": "udp_rcvbuf_errors",
    "nic_rx_dropped": "nic_rx_dropped",
    "nic_tx_dropped": "nic_tx_dropped",
    "nic_rx_missed": "nic_rx_missed",
}
ATTEMPT = "attempt"
"""A key of a row that does not count: a later slice has measured its trial again, or its evidence was never written."""
_UNPROVEN = Outcome("invalid", "the slice was cut off before the trial's evidence was written", causes.EVIDENCE)


def column_types(run: Run) -> dict[str, str]:
    """The columns of trials.csv, in order."""
    return {
        **dict.fromkeys(["pair", "client", "server", *run.axes], "object"),
        "rep": "int64",
        **dict.fromkeys(["status", "reason", "negotiated_kem", "negotiated_sig", "negotiated_cipher"], "object"),
        **_REPORTED,
        **dict.fromkeys(["goodput_mbps", "ttfb_with_connect_ms", "handshakes_per_s"], "float64"),
        **_CAPTURED,
        "wire_retry": "boolean",
        **{f"{side}_{name}": kind for name, kind in _EACH_SIDE.items() for side in SIDES},
        "link_backend": "object",
        **dict.fromkeys(["link_rtt_ms", "link_loss_percent", "link_rate_mbps"], "float64"),
        **dict.fromkeys(["kem_provider", "sig_provider", "timing", "cause", "observed_io", "observed_cc"], "object"),
        **dict.fromkeys(["trial", "cell", "block", "pass"], "int64"),
        **dict.fromkeys(["slice", "port"], "Int64"),
        **dict.fromkeys(["started", "elapsed_s", "busy_ms"], "float64"),
    }


@contextmanager
def classify_trials(run: Run) -> Iterator[Iterator[Json]]:
    """The rows in the order of running. Captures are dissected in the background from the moment of entry."""
    if (run.directory / PRUNED).exists():
        raise AnalysisError(f"retention has removed the raw data of {run.directory}. Its tables and report stay.")
    integrity.check(run)
    with classify_what_is_there(run) as rows:
        yield rows


@contextmanager
def classify_what_is_there(run: Run) -> Iterator[Iterator[Json]]:
    """The same for a run that may have lost some of its files."""
    slices = [part for part in run.slices() if not part.profiles]
    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        yield _rows(run, zip(slices, pool.map(partial(_capture, run), slices), strict=True))
    finally:
        pool.shutdown(cancel_futures=True)


def _capture(run: Run, part: Slice) -> SliceCapture | None:
    return dissect(run, part, _bursts(run, part)) if run.is_captured(part) else None


def _bursts(run: Run, part: Slice) -> Bursts:
    link, settings = run.links[part.block], run.requested_settings[part.block]
    packet_ms = settings.get("mtu", 0) * 8000 / (link.get("rate_bps") or math.inf)
    bursts = Bursts(max((link.get("rtt_ms") or 0) / 4, 1.5 * packet_ms))
    if link:
        bursts = replace(bursts, rtt_ms=part.probe().get("rtt_ms") or 0, rate_bps=link["rate_bps"] or math.inf)
    window = settings.get("initcwnd", "default")
    return bursts if window == "default" else replace(bursts, window=int(window))


def _rows(run: Run, slices: Iterable[tuple[Slice, SliceCapture | None]]) -> Iterator[Json]:
    resumed = any("resumes" in planned for planned in run.plan["slices"])
    last_slice = {record["trial"]: part.id for part in run.slices() for record in part.records()} if resumed else {}
    recorded = set()
    for part, capture in slices:
        conditions, proven_below = conditions_of(run, part), part.proven_below()
        for record in part.written():
            trial = record["trial"]
            counts = trial < proven_below and last_slice.get(trial, part.id) == part.id
            if counts:
                recorded.add(trial)
            elif record.get("skipped"):
                continue
            cell = run.cells[run.trials[trial][0]]
            outcome = classify_trial(run, cell, record, conditions, capture) if trial < proven_below else _UNPROVEN
            row = _planned(run, trial, outcome) | {ATTEMPT: not counts}
            row |= {"pair": part.pair, "slice": part.id, **conditions.achieved}
            if "client" in record:
                wires = capture.connections.get(record["port"], []) if capture else []
                row |= _captured(wires if run.switches["capture"] else []) | _measured(run, cell, record, wires)
                if run.links[part.block]:
                    row |= capped(row)
            yield row
    # The plan alone settles these, even where no host got as far as writing them down.
    for trial, (cell_id, _, _) in enumerate(run.trials):
        if run.cells[cell_id].unsupported and trial not in recorded:
            yield _planned(run, trial, classify_trial(run, run.cells[cell_id], {}, Conditions(), None))


def _planned(run: Run, trial: int, outcome: Outcome) -> Json:
    cell_id, rep, pass_number = run.trials[trial]
    cell = run.cells[cell_id]
    return {
        **cell.axes,
        **{key: getattr(cell, key) for key in ("client", "server", "kem_provider", "sig_provider", "block")},
        "timing": run.timing(cell),
        "trial": trial,
        "cell": cell.id,
        "rep": rep,
        "pass": pass_number,
        "status": outcome.status,
        "reason": as_text(outcome.reason) or None,
        "cause": outcome.cause,
    }


def _whole(value: Any) -> int | None:
    return value if type(value) is int and abs(value) < 2**63 else None


def _measured(run: Run, cell: Cell, record: Json, wires: list[Handshake]) -> Json:
    if wires and run.is_program(cell, "client"):
        record = {**record, "client": {**record["client"], "report": _seen(record, wires[0])}}
    client = report_of(record["client"])
    row: Json = {key: (_whole if kind == "Int64" else number)(client.get(key)) for key, kind in _REPORTED.items()}
    row |= {"port": record["port"], "started": record["started"], "elapsed_s": record.get("elapsed_s")}
    row |= {f"negotiated_{axis}": _negotiated(run, cell, axis, record) for axis in CODE_POINT_KEYS}
    row |= {f"observed_{axis}": as_text(report_of(record["server"]).get(axis)) or None for axis in ("io", "cc")}
    if row["ttfb_ms"] is not None and (run.is_quic(cell) or row["connect_ms"] is not None):
        row["ttfb_with_connect_ms"] = row["ttfb_ms"] + (row["connect_ms"] or 0)
    row["handshakes_per_s"] = _quotient(row["handshakes"], number(client.get("duration_ms")), 1000)
    verified = client.get("payload_verified") is True and row["payload_bytes"]
    goodput = run.plan["measure"] == "goodput"
    if goodput and verified and row["transfer_ms"]:
        row["goodput_mbps"] = row["payload_bytes"] * 8 / row["transfer_ms"] / 1000
    # The side that was ready first has also waited for the other.
    walls = [usage["wall_s"] * 1000 for name in SIDES if (usage := record[name].get("usage"))]
    row["busy_ms"] = min(walls, default=None)
    for name in SIDES:
        values = _side(record[name], row["busy_ms"])
        values["cpu_ms_per_handshake"] = _quotient(values.get("cpu_ms"), row["handshakes"])
        if goodput:
            values |= {"packets": values["datagrams_sent"], "bytes": _whole(report_of(record[name]).get("bytes_sent"))}
        row |= {f"{name}_{key}": value for key, value in values.items()}
    if goodput and run.is_program(cell, "server"):
        # The program counts nothing, so its peer's kernel does.
        received = record["client"].get("counters") or {}
        row["server_mean_packet_bytes"] = _quotient(row["payload_bytes"], received.get("ip_packets_received"))
    return row


def _seen(record: Json, wire: Handshake) -> Json:
    """What a program's report would say, as far as the capture shows it."""
    taken = transfer_ms(record, wire)
    shown = {key: getattr(wire, key) for key in CODE_POINT_KEYS.values()} | {"ttfb_ms": wire.ch_to_finished_ms}
    return report_of(record["client"]) | shown | {"transfer_ms": taken if taken and taken > 0 else None}


def _side(side: Json, busy_ms: float | None) -> Json:
    report, counters = report_of(side), side.get("counters") or {}
    values: Json = {key: _whole(report.get(key)) for key in ("datagrams_sent", "acks_sent", "packets_lost")}
    values |= {column: counters.get(key) for column, key in _COUNTERS.items()}
    values["mean_packet_bytes"] = _quotient(_whole(report.get("bytes_sent")), values["datagrams_sent"])
    values["loss_percent"] = _quotient(values["packets_lost"], values["datagrams_sent"], 100)
    values["steal_ms"] = _quotient(counters.get("steal_s"), 1, 1000)
    if usage := side.get("usage"):
        values["cpu_ms"] = (usage["user_s"] + usage["system_s"]) * 1000
        values["cpu_percent"] = _quotient(values["cpu_ms"], busy_ms, 100)
        values["context_switches"] = usage["voluntary_switches"] + usage["involuntary_switches"]
    if side["exit_code"] != 0:
        values["error"] = last_words(side) or None
    return values


def _quotient(part: float | None, whole: float | None, scale: float = 1) -> float | None:
    return part * scale / whole if part is not None and whole else None


def _negotiated(run: Run, cell: Cell, axis: str, record: Json) -> str | None:
    """What the endpoints report. Where only one departs from the plan, that one, as it is the news."""
    entries = [run.algorithm(cell, axis), *run.algorithms[axis].values()]
    reports = [report_of(record[side]) for side in SIDES]
    names = [
        name_of(entries, report.get(CODE_POINT_KEYS[axis]), report.get("key_bits", entries[0].get("key_bits")))
        for report in reports
    ]
    return min(filter(None, names), key=lambda name: name == cell.axes[axis], default=None)


def _captured(connections: list[Handshake]) -> Json:
    if not connections:
        return {}
    known = {key: [value for each in connections if (value := getattr(each, key)) is not None] for key in _CAPTURED}
    return {key: median_low(values) for key, values in known.items() if values} | {"wire_retry": connections[0].retry}
