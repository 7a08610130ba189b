"""What a transfer cost each side, and which side limited it."""

from collections import Counter
from collections.abc import Iterator

from ...evidence.text import counted
from ...model.axes import SIDES
from ...model.records import Cell
from ...stats.doubts import starved_sides, used_mtu
from ...stats.results import Results
from ..document import Part, Section, Table, both, decimal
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
    if not run.measure.transfers or not results.measured_cells:
        return
    limits = Counter(bottleneck(results, cell) for cell in results.measured_cells)
    gist = ", ".join(f"{_LIMITS[limit]} in {counted(count, 'cell')}" for limit, count in limits.most_common())
    parts: list[Part] = [_processors(results), _packets(results)]
    if "mtu" in run.varied:
        parts += box_plots(results, "server_mean_packet_bytes", "The server's mean UDP payload", "B")
    if "rcvbuf" in run.varied:
        parts += box_plots(results, "client_acks_sent", "ACKs from the client")
    if "offload" in run.varied:
        parts += box_plots(results, "client_cpu_percent", "The client's CPU", "%")
    yield Section("Load and bottleneck", parts, [f"The bottleneck: {gist}."])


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
    return both(*(decimal(results.median(cell, f"{side}_{name}"), 0) for side in SIDES))


def _totals(results: Results, cell: Cell, *names: str) -> str:
    samples = ([results.values(cell, f"{side}_{name}") for name in names] for side in SIDES)
    return both(*(decimal(sum(map(sum, sample)), 0) if any(map(len, sample)) else "" for sample in samples))


def _processors(results: Results) -> Table:
    rows = [
        [
            *(results.run.variant(cell), results.run.stack_label(cell), bottleneck(results, cell)),
            *(_medians(results, cell, name) for name in ("cpu_percent", "cpu_ms", "cpu_wait_ms", "context_switches")),
        ]
        for cell in results.measured_cells
    ]
    return Table(
        f"Medians, as client / server. The bottleneck is the busier side, if it used {_BUSY_PERCENT}% of a CPU. It is "
        "other work if a side waited long for a CPU. With neither, it is the link, or flow or congestion control.",
        ["Cell", "Stack", "Bottleneck", "CPU [%]", "CPU time [ms]", "Wait for a CPU [ms]", "Context switches"],
        rows,
        name="load",
        labels=3,
    )


def _mtu_use(results: Results, cell: Cell) -> str:
    return {True: "filled", False: "not filled", None: ""}[used_mtu(results, cell)]


def _packets(results: Results) -> Table:
    cells = results.measured_cells
    larger = any(_mtu_use(results, cell) for cell in cells)
    rows = [
        [
            *(results.run.variant(cell), results.run.stack_label(cell), *[_mtu_use(results, cell)] * larger),
            *(_medians(results, cell, name) for name in ("packets", "mean_packet_bytes", "acks_sent", "packets_lost")),
            *(_totals(results, cell, "rcvbuf_errors"), _totals(results, cell, "nic_rx_missed", "nic_tx_dropped")),
        ]
        for cell in cells
    ]
    header = ["Packets sent", "Mean payload [B]", "ACKs sent", "Packets lost", "UdpRcvbufErrors", "NIC drops"]
    return Table(
        "As client / server. The last two columns are sums over the ok trials, the others medians.",
        ["Cell", "Stack", *["Larger MTU"] * larger, *header],
        rows,
        name="packets",
        labels=2 + larger,
    )
