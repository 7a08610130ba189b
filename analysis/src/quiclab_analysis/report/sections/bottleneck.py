"""This section shows what a transfer cost each side, and which side limited it."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...evidence.text import counted
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.doubts import starved_sides, used_mtu
from ...stats.results import Results
from ..document import ReportPart, Section, Table, decimal, joined
from .fields import cell_and_stack
from .plots import box_plots

_BUSY_PERCENT = 85
_EQUAL_POINTS = 5
_LIMITS = {
    "client": "the client's CPU",
    "server": "the server's CPU",
    "both": "both CPUs",
    "other work": "other work on the CPUs",
    "neither": "neither CPU",
    "not known": "not known",
}


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    if not results.measured_cells:
        return
    limits = Counter(bottleneck(results, cell) for cell in results.measured_cells)
    summary = ", ".join(f"{_LIMITS[limit]} in {counted(count, 'cell')}" for limit, count in limits.most_common())
    parts: list[ReportPart] = [_processors(results), _packets(results)]
    if "mtu" in run.varied:
        parts += box_plots(results, "server_mean_packet_bytes", "The server's mean UDP payload", "B")
    if "rcvbuf" in run.varied:
        parts += box_plots(results, "client_acks_sent", "ACKs from the client")
    if "offload" in run.varied:
        parts += box_plots(results, "client_cpu_percent", "The client's CPU", "%")
    yield Section("Load and bottleneck", parts, [f"The bottleneck: {summary}."])


def bottleneck(results: Results, cell: Cell) -> str:
    client, server = (results.median(cell, f"{side}_cpu_percent") for side in SIDES)
    if client is None or server is None:
        return "not known"
    if max(client, server) < _BUSY_PERCENT:
        return "other work" if starved_sides(results, cell) else "neither"
    if min(client, server) >= _BUSY_PERCENT and abs(client - server) < _EQUAL_POINTS:
        return "both"
    return "client" if client > server else "server"


def _medians(results: Results, cell: Cell, name: str) -> str:
    return joined(*(decimal(results.median(cell, f"{side}_{name}"), 0) for side in SIDES))


def _totals(results: Results, cell: Cell, *names: str) -> str:
    totals = []
    for side in SIDES:
        values = np.concatenate([results.values(cell, f"{side}_{name}") for name in names])
        totals.append(decimal(values.sum(), 0) if len(values) else "")
    return joined(*totals)


def _processors(results: Results) -> Table:
    rows = [
        [
            *cell_and_stack(results.run, cell),
            bottleneck(results, cell),
            *(_medians(results, cell, name) for name in ("cpu_percent", "cpu_ms", "cpu_wait_ms", "context_switches")),
        ]
        for cell in results.measured_cells
    ]
    return Table(
        f"Medians, as client / server. The bottleneck is the busier side if it used at least {_BUSY_PERCENT}% of a "
        "CPU, and other work if a side had to wait long for a CPU. Otherwise the limit is the link, flow control or "
        "congestion control.",
        ["Cell", "Stack", "Bottleneck", "CPU [%]", "CPU time [ms]", "Wait for a CPU [ms]", "Context switches"],
        rows,
        name="load",
        text_columns=3,
    )


def _mtu_use(results: Results, cell: Cell) -> str:
    return {True: "filled", False: "not filled", None: ""}[used_mtu(results, cell)]


def _packets(results: Results) -> Table:
    cells = results.measured_cells
    has_larger_mtu = any(_mtu_use(results, cell) for cell in cells)
    rows = [
        [
            *cell_and_stack(results.run, cell),
            *([_mtu_use(results, cell)] if has_larger_mtu else []),
            *(_medians(results, cell, name) for name in ("packets", "mean_packet_bytes", "acks_sent", "packets_lost")),
            _totals(results, cell, "rcvbuf_errors"),
            _totals(results, cell, "nic_rx_missed", "nic_tx_dropped"),
        ]
        for cell in cells
    ]
    labels = ["Cell", "Stack", "Larger MTU"] if has_larger_mtu else ["Cell", "Stack"]
    header = ["Packets sent", "Mean payload [B]", "ACKs sent", "Packets lost", "UdpRcvbufErrors", "NIC drops"]
    return Table(
        "Each field is client / server. The last two columns are sums over the ok trials, and the others are medians.",
        [*labels, *header],
        rows,
        name="packets",
        text_columns=len(labels),
    )
