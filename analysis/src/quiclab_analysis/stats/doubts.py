"""Finds the reasons to doubt a cell's figures although its trials are ok."""

from collections.abc import Iterator

import numpy as np

from ..evidence import peers
from ..evidence.run import Run
from ..evidence.saturation import STARVED_SHARE, is_starved
from ..model.axes import MTU, VARIANT
from ..model.axis import CLIENT, SERVER, SIDES
from ..model.peers import OWN_CLOCK
from ..model.records import Cell
from .estimates import FEWEST_FOR_INTERVAL
from .results import Results

_STEAL_SHARE = 0.05
_IP_AND_UDP_HEADERS = 48
_FULL_PACKET = 0.9
_DROPS = {
    "rcvbuf_errors": "receive buffer overflowed",
    "nic_rx_missed": "network interface dropped packets while receiving",
    "nic_tx_dropped": "network interface dropped packets while sending",
}


def doubts(results: Results, cell: Cell) -> Iterator[str]:
    """Yield warnings, each of which the report follows with a colon and the names of the cells that it concerns."""
    run = results.run
    scenario, server = run.scenario_of(cell), peers.at(run, cell, SERVER)
    statistics, limit = results.medians(cell), scenario.usual_spread
    spread = statistics.get("q3", np.inf) - statistics.get("q1", -np.inf)
    link = run.block_of(cell).link
    should_be_steady = (not link or link.is_steady) and statistics["n"] >= FEWEST_FOR_INTERVAL
    if should_be_steady and spread > statistics["median"] * limit:
        yield f"Unstable results, whose interquartile range is more than {limit:.0%} of the median"
    for side in SIDES:
        for column, event in _DROPS.items():
            if results.values(cell, f"{side}_{column}").any():
                yield f"The {side}'s {event}"
    stolen = max(results.values(cell, f"{side}_steal_ms").sum() for side in SIDES)
    # The kernel counts steal time in ticks of 10 ms, so a few of them say nothing.
    if stolen > max(50, results.values(cell, "busy_ms").sum() * _STEAL_SHARE):
        yield f"A hypervisor took the CPU away (steal time) for more than {_STEAL_SHARE:.0%} of the time"
    starved = starved_sides(results, cell)
    for side in starved:
        waiting = f"over {STARVED_SHARE:.0%} of its working time waiting for a CPU"
        yield f"Other work took the CPUs, so the {side} spent {waiting}"
    window_doubt = scenario.window_doubt(results, cell)
    # A side that waited for a CPU looks as idle as one that waited for the server's window.
    if not window_doubt and not starved:
        window_doubt = server.window_doubt(results)
    if window_doubt:
        yield window_doubt
    if used_mtu(results, cell) is False:
        yield "The stack did not fill the larger MTU"
    yield from peers.at(run, cell, CLIENT).client_doubts(results)
    yield from server.server_doubts(results)
    yield from _doubts_about_axes(results, cell)
    yield from scenario.doubts(results, cell)
    if run.switches.capture and run.timing(cell) == OWN_CLOCK:
        yield from scenario.capture_doubts(clock_differences(results, cell).tolist(), results.count(cell, "ok"))


def starved_sides(results: Results, cell: Cell) -> list[str]:
    """Return the sides that had to wait for a CPU in most of the cell's trials."""
    lasted = results.run.scenario_of(cell).trial_ms(cell, results.values(cell, "busy_ms").tolist())
    found = []
    for side in SIDES:
        waited, ran = results.median(cell, f"{side}_cpu_wait_ms"), results.median(cell, f"{side}_cpu_ms")
        if lasted and waited and is_starved(waited, ran or 0, lasted):
            found.append(side)
    return found


def clock_differences(results: Results, cell: Cell, captured: str = "ch_to_finished_ms") -> np.ndarray:
    """Return the client's TTFB minus a capture's for each trial. A stack's own program reports no TTFB."""
    if results.run.timing(cell) != OWN_CLOCK:
        return np.empty(0)
    differences = results.column(cell, "ttfb_ms") - results.column(cell, captured)
    return np.asarray(differences[~np.isnan(differences)])


def used_mtu(results: Results, cell: Cell) -> bool | None:
    """Return whether the sender's packets came near a raised MTU, or None if it is not raised or they are unknown."""
    column = results.run.scenario_of(cell).packet_size_column(cell)
    mtu, size = cell[MTU], results.median(cell, column)
    if mtu <= MTU.default or size is None:
        return None
    return bool(size >= (mtu - _IP_AND_UDP_HEADERS) * _FULL_PACKET)


def _doubts_about_axes(results: Results, cell: Cell) -> Iterator[str]:
    """Yield the reasons to doubt that the cell measured what its axes say."""
    run = results.run
    variant = cell.axes.get("variant")
    own = [build for name, build in run.builds.items() if name.endswith(f"@{variant}")]
    # A night measures the pinned packages twice on purpose.
    if own and run.replaced_sources(cell) and not any(build.tree or build.broken for build in own):
        yield "The variant replaces no component that this run uses"
    if (reference := run.reference(cell)) and results.count(cell, "ok"):
        one_sided = _patches(run, cell) ^ _patches(run, reference)
        if cell[VARIANT] != reference[VARIANT] and one_sided:
            yield f"Only one side of the comparison has {', '.join(sorted(one_sided))}, which neither cell needs"


def _patches(run: Run, cell: Cell) -> set[str]:
    return {patch for build in run.builds_of(cell).values() for patch in build.patches or {}}
