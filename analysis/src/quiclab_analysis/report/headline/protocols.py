"""These sentences say whether one protocol beats another, for a table whose ratios are all about the protocol."""

from collections.abc import Iterator, Sequence

from ...evidence.names import Names
from ...model import metrics
from ...model.axes import OBJECTS, PROTOCOL
from ...model.protocols import PROTOCOLS
from ...model.records import Cell
from . import ratios
from .ratios import Ratio
from .rows import HeadlineRow, ProtocolPair

_MOST_RATIOS = 12
_FROM_THE_CLIENT_HELLO = (
    *(metric.column for metric in (metrics.TTFB, metrics.TAP_TTFB, metrics.BROWSER_TTFB)),
    *("ch_to_sh_ms", "ch_to_finished_ms"),
)
# Only these metrics say how fast responses arrive. A handshake's time or a count of bytes makes no protocol the winner.
_OF_RESPONSES = (
    *(metrics.FIRST_BYTE, metrics.LAST_BYTE, metrics.ANSWERED, metrics.GOODPUT),
    *(metrics.HANDSHAKE_RATE, metrics.REQUEST_RATE, metrics.RESPONSE_RATE),
    *(metrics.LATENCY_P50, metrics.LATENCY_P99, metrics.LATENCY_P999),
)
_YES, _NO, _SAME, _OPEN = _ANSWERS = ("Yes", "No, it is worse", "No, they are level", "This run cannot tell")


def pair_of(names: Names, cell: Cell, reference: Cell) -> ProtocolPair | None:
    """Return None unless the two cells differ in nothing but their protocols and the stacks that speak them."""
    if PROTOCOL.name not in names.varied or names.differences(cell, reference) != [PROTOCOL.name]:
        return None
    own, theirs = (PROTOCOLS.get(names.text(side, PROTOCOL.name)) for side in (cell, reference))
    if not own or not theirs:
        return None
    own_label, their_label = names.impl_label(cell.impl), names.impl_label(reference.impl)
    question = f"Does {own.label} on {own_label} beat {theirs.label} on {their_label}"
    if cell.impl == reference.impl:
        question = f"Does {own.label} beat {theirs.label} on {own_label}"
    if cell[OBJECTS] > 1:
        question += f" for a page of {cell[OBJECTS]} objects"
    conditions = names.describe(cell, [axis for axis in names.varied if axis not in (PROTOCOL.name, OBJECTS.name)])
    return ProtocolPair(own, theirs, f"{question}?", conditions)


def warnings(rows: Sequence[HeadlineRow]) -> Iterator[str]:
    """Yield a warning if the metric starts its clock later over TCP than over QUIC."""
    crosses_transports = any(row.pair and row.pair.crosses_transports for row in rows)
    if crosses_transports and rows[0].metric.column in _FROM_THE_CLIENT_HELLO:
        yield (
            f"{rows[0].metric.label} starts at the ClientHello, which spares TCP the round trip of its own handshake. "
            f"The metric {metrics.FIRST_BYTE.column} counts from the first packet of each protocol."
        )


def can_answer(rows: Sequence[HeadlineRow]) -> bool:
    columns = [metric.column for metric in _OF_RESPONSES]
    return len(rows) <= _MOST_RATIOS and all(row.pair and row.metric.column in columns for row in rows)


def sentences(rows: Sequence[HeadlineRow], form: str) -> Iterator[str]:
    """Yield each question with its answer, and then the ratios that the answer rests on. The newest protocol leads."""
    by_question: dict[str, list[tuple[ProtocolPair, Ratio]]] = {}
    paired = [(ratio.row.pair, ratio) for ratio in ratios.together(rows) if ratio.row.pair]
    for pair, ratio in sorted(paired, key=lambda item: item[0].own.name, reverse=True):
        by_question.setdefault(pair.question, []).append((pair, ratio))
    for question, found in by_question.items():
        yield f"{question} {_answers(found)}"
        yield from (ratios.sentence(ratio, form) for _, ratio in found)


def _answer(ratio: Ratio) -> str:
    if ratio.differs:
        is_higher = ratio.low > 1
        return _YES if is_higher == ratio.row.metric.higher_is_better else _NO
    return _SAME if ratio.bound <= ratios.SAME_WITHIN else _OPEN


def _answers(found: Sequence[tuple[ProtocolPair, Ratio]]) -> str:
    said = []
    for answer in _ANSWERS:
        conditions = [pair.conditions for pair, ratio in found if _answer(ratio) == answer]
        if any(conditions):
            said.append(f"{answer} with {' and with '.join(conditions)}.")
        elif conditions:
            said.append(f"{answer}.")
    return " ".join(said)
