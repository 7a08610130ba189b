"""The analysis of a trial that is one large payload."""

from collections.abc import Iterator, Sequence

from ...model import metrics
from ...model.axes import DIRECTION, SIZE, UPLOAD
from ...model.axis import CLIENT, SERVER, SIDES
from ...model.causes import Cause
from ...model.records import Cell
from ...model.scenarios.transfer import Transfer
from ...model.trials import Side, Trial
from ..failures import TrialOutcome, because
from ..text import Json
from .base import CellResults, CostUnit, ScenarioAnalysis

# A file's modification time is only as fine as the kernel's tick.
_SHORTEST_BY_FILE_MS = 20


class TransferAnalysis(ScenarioAnalysis):
    model = Transfer
    positive_keys = ("transfer_ms",)
    summarised = metrics.SUMMARISED_FOR_TRANSFERS
    watched_medians = (metrics.GOODPUT, metrics.FIRST_BYTE)
    sections = (*ScenarioAnalysis.sections, "bottleneck")
    closing_sections = ("cpu", "idle_time", "noop_gain", "flame_graphs", "failures")
    cost_unit = CostUnit("byte", "per_byte", in_millions=False)

    def file_timing_faults(self, transfer_ms: float | None) -> Iterator[str]:
        if (transfer_ms or 0) < _SHORTEST_BY_FILE_MS:
            yield f"the transfer took less than {_SHORTEST_BY_FILE_MS} ms, too little to time by its file. Raise size"

    def unfit_response(self, client: Side) -> TrialOutcome | None:
        status, size, declared = (client.count(key) for key in ("status", "payload_bytes", "declared_bytes"))
        if status and status >= 300:
            return because(Cause.ERROR, f"the service answered with status {status}, and goodput needs the file itself")
        if size == 0:
            return because(Cause.ERROR, "the service's body is empty, and goodput needs a large file")
        if declared not in (None, size):
            return because(Cause.MISMATCH, f"the service's body had {size} bytes, and it declared {declared}")
        return None

    def unusual_response(self, client: Side, usual_size: int | None) -> str | None:
        size = client.count("payload_bytes")
        if client.count("declared_bytes") is not None or size == usual_size:
            return None
        return (
            f"the service's body had {size} bytes, and that of other trials {usual_size}. "
            "Without a Content-Length, that may be a transfer that was cut off"
        )

    def columns(self, cell: Cell, trial: Trial, row: Json, has_server_cpu: bool) -> Json:
        columns: Json = {}
        if trial.client.said("payload_verified") is True and row["payload_bytes"] and row["transfer_ms"]:
            columns["goodput_mbps"] = row["payload_bytes"] * 8 / row["transfer_ms"] / 1000
        for side in SIDES:
            columns[f"{side}_packets"] = trial.side(side).count("datagrams_sent")
            columns[f"{side}_bytes"] = trial.side(side).count("bytes_sent")
        return columns

    def server_columns_from_client(self, trial: Trial, row: Json) -> Json:
        payload, packets = row["payload_bytes"], (trial.client.counters or {}).get("ip_packets_received")
        return {"server_mean_packet_bytes": payload / packets if payload is not None and packets else None}

    def packet_size_column(self, cell: Cell) -> str:
        sender = CLIENT if cell[DIRECTION] == UPLOAD else SERVER
        return f"{sender}_mean_packet_bytes"

    def window_doubt(self, results: CellResults, cell: Cell) -> str | None:
        window, link = results.median(cell, "window_bytes"), cell.link
        if window and link and link.rtt_ms and window < link.window_bytes:
            return "TCP's buffers could not be raised to match QUIC's window (that needs root outside a user namespace)"
        return None

    def cost_units(self, exchanges: int, payload_bytes: int) -> int:
        return payload_bytes

    def profile_columns(self, cost: float, idle_share: float, waiting_share: float) -> Json:
        return {self.cost_unit.column: cost, "idle_percent": idle_share * 100, "waiting_percent": waiting_share * 100}

    def stated_axes(self) -> Sequence[str]:
        return (*super().stated_axes(), SIZE.name)
