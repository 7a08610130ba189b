"""This section shows how many round trips a handshake takes on each link, and what adds them."""

from collections.abc import Iterator
from functools import partial

from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import Picture, Section, count_text
from .fields import absence
from .links import grid, has_grid

_EVENTS = {"Retry": "wire_retry", "HelloRetry": "hello_retry", "amplification": "amplification_stall"}
_CAPTION = (
    "The median round trips of a handshake, and whether QUIC's amplification limit or the congestion window added "
    "them. TCP's own handshake is not counted. Waiting for a lost packet can look like a full window. Without delay, "
    "the window's effect hardly shows."
)


def sections(results: Results) -> Iterator[Section]:
    if has_grid(results) and results.run.switches.capture:
        figure = figures.heat(grid(results, partial(_tile, results)), "Round trips")
        yield Section("Round trips on each link", [Picture("round_trips", _CAPTION, figure)])


def _tile(results: Results, cell: Cell) -> tuple[float | None, str]:
    count = results.median(cell, "round_trips")
    if count is None:
        return None, absence(results, cell).replace(" ", "\n")
    causes = {name: round(results.median(cell, column) or 0) for name, column in _EVENTS.items()}
    window = "window or loss" if results.run.is_lossy(cell) else "window"
    causes[window] = count - 1 - sum(causes.values()) >= 1
    return count, "\n".join([count_text(count), *(name for name, seen in causes.items() if seen)])
