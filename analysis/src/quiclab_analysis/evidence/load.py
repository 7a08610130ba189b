"""The proof and the figures of a trial with many connections. docs/load.md has the rules."""

from collections.abc import Iterator, Mapping

from ..model.axes import CLIENT, CONNECTIONS, HANDSHAKES, SERVER, SIDES, STREAMS, WORKERS, WORKLOAD
from ..model.records import Cell
from ..model.trials import Side, Trial, Window
from .failures import QUOTE_LIMIT
from .run import Run
from .text import Json, as_text

BUSY_SHARE = 0.85
"""Of a CPU, or of the link's rate."""
HELD_SHARE = 0.97
"""Of an offered rate."""
# With less of a lead, the server may only look as busy as the client keeps it.
_SERVERS_LEAD = 0.05
_NOT_WHEN_RESUMED = ("signature_id", "client_sig_id", "chain")
_ONLY_IF_ASKED = ("hello_retry", "early_data")


def faults(run: Run, cell: Cell, trial: Trial, expected: Mapping[str, Mapping[str, object]]) -> Iterator[str]:
    """`expected` is what the result must say, for each side that has one."""
    client = trial.client
    for name in SIDES:
        side = trial.side(name)
        if not side.window:
            yield f"the {name} was not watched during the window"
        if error := side.said("error"):
            yield f"the {name} failed: {as_text(error)[:QUOTE_LIMIT]}"
    # Such a client has no ticket yet for the connections that it opens first.
    first_visits = (cell[CONNECTIONS] or 0) * run.plan.stack(cell, CLIENT).single_use_tickets
    for name, wanted in expected.items():
        yield from _handshake_faults(name, trial.side(name), wanted, client.count("all_connections") or 1, first_visits)
    verified, served = (side.count("all_responses") or 0 for side in trial.sides)
    if verified > served and SERVER in expected:
        yield f"the client counts {verified} responses, and the server only {served}"
    yield from _shape_faults(cell, client)


def _handshake_faults(
    name: str, side: Side, expected: Mapping[str, object], least: int, first_visits: int
) -> Iterator[str]:
    said = side.said("handshake_kinds")
    kinds = [kind for kind in said if isinstance(kind, dict)] if isinstance(said, list) else []
    counts = [kind["count"] if isinstance(kind.get("count"), int) else 0 for kind in kinds]
    if sum(counts) < least:
        yield f"the {name} has read {sum(counts)} handshakes back, of {least} connections"
    for kind, count in zip(kinds, counts, strict=True):
        wanted = dict.fromkeys(_ONLY_IF_ASKED, False) | dict(expected)
        if kind.get("resumed") is False and count <= first_visits and count < sum(counts):
            wanted["resumed"] = False
        if wanted["resumed"]:
            wanted = {key: value for key, value in wanted.items() if key not in _NOT_WHEN_RESUMED}
        elif name == CLIENT or "client_sig_id" in expected:
            wanted["peer_verified"] = True
        checked = {"group_id", "cipher_id", "resumed", *kind} & set(wanted)
        if wrong := [f"{key} {as_text(kind.get(key))}" for key in sorted(checked) if kind.get(key) != wanted[key]]:
            yield f"{count} of the {name}'s {sum(counts)} handshakes had {', '.join(wrong)[:QUOTE_LIMIT]}"


def _shape_faults(cell: Cell, client: Side) -> Iterator[str]:
    keeps = cell[WORKLOAD] != HANDSHAKES
    for axis, is_exact in ((CONNECTIONS, keeps or not cell.arrival), (STREAMS, not cell.arrival)):
        seen, wanted = client.count(axis.name) or 0, cell[axis] or 0
        if not 0 < seen <= wanted or (is_exact and seen < wanted):
            yield f"the client had {seen} {axis.name} at once, not {wanted}"
    if not keeps and client.count("all_connections") != client.count("all_responses"):
        yield "the client did not open a connection for each request"
    if abs((client.number("duration_ms") or 0) - cell.duration_s * 1000) > 1:
        yield f"the client's window was not {cell.duration_s:g} s long"
    if cell.arrival and abs((offered := client.count("offered") or 0) - cell.arrival * cell.duration_s) > 1.5:
        yield f"{offered} requests were due in the window, not {cell.arrival * cell.duration_s:g}"


def measured(cell: Cell, trial: Trial) -> Json:
    """Its columns, which replace those that cover a whole process's life."""
    row: Json = {"error_causes": _causes(trial.client), "handshakes_per_s": None}
    responses, duration_ms = trial.client.count("responses"), trial.client.number("duration_ms")
    if not (responses and duration_ms and (client := trial.client.window) and (server := trial.server.window)):
        return row
    rate, unit = responses * 1000 / duration_ms, unit_of(cell)
    for name, window in ((CLIENT, client), (SERVER, server)):
        # The runner's marks come a moment after the client's.
        share = window.cpu_s / window.wall_s
        row |= {f"{name}_cpu_ms": share * duration_ms, f"{name}_cpu_percent": share * 100}
        row[f"{name}_cpu_ms_per_{unit}"] = share * 1000 / rate
    return row | {
        f"{unit}s_per_s": rate,
        "responses_per_s": rate,
        "server_memory_bytes": server.memory_bytes,
        "limited_by": limit(cell, rate, client, server),
    }


def unit_of(cell: Cell) -> str:
    """What its columns count."""
    return str(cell[WORKLOAD]).removesuffix("s")


def _causes(client: Side) -> str | None:
    said = client.said("errors_by_cause")
    causes = {name: each for name, each in said.items() if isinstance(each, dict)} if isinstance(said, dict) else {}
    words = (f"{as_text(each.get('count'))} {name} ({each.get('example')})" for name, each in causes.items())
    return "; ".join(as_text(each)[:QUOTE_LIMIT] for each in words) or None


def limit(cell: Cell, rate: float, client: Window, server: Window) -> str:
    """What set the rate."""
    if cell.arrival and rate >= cell.arrival * HELD_SHARE - 1 / cell.duration_s:
        return "arrival"
    emulated = cell.link and cell.link.rate_bps
    speeds = [(each.sent_bytes * 8 / each.wall_s, emulated or each.link_bps) for each in (client, server)]
    # A virtual link carries more than it says.
    if any(speed and used / speed >= BUSY_SHARE and (emulated or used <= speed) for used, speed in speeds):
        return "link"
    ours, theirs = (each.busiest_s / each.wall_s for each in (client, server))
    workers = server.cpu_s / server.wall_s / (cell[WORKERS] or 1)
    if min(theirs, workers) >= BUSY_SHARE and theirs >= ours + _SERVERS_LEAD:
        return SERVER
    if client.neediest_s / client.wall_s >= BUSY_SHARE - _SERVERS_LEAD:
        return CLIENT
    # The connections spent their time waiting, and more of them would have got more.
    return "link" if cell.link else CLIENT
