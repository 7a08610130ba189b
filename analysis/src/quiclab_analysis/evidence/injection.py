"""Judges and describes a trial whose packets passed the injector. docs/faults.md defines each column."""

import math
from collections.abc import Iterable, Sequence

from ..model import metrics
from ..model.axis import CLIENT, SERVER, SIDES
from ..model.causes import Cause
from ..model.packet_faults import SPLIT, TWICE, PacketFault
from ..model.records import Cell
from ..model.store import StoredSlice
from ..model.trials import Trial
from .capture import timeouts
from .capture.contents import ENDLESS
from .capture.coverage import Coverage
from .capture.crossings import Crossing
from .capture.exchanges import Exchange
from .capture.packet_words import CLIENT_HELLO, FINISHED, RESPONSE, Span
from .capture.phases import PHASES
from .capture.slices import SliceCapture, dissect
from .capture.steps import TimedPacket
from .capture.timeline import DIRECT_LINK
from .failures import TrialOutcome, because
from .run import Run
from .text import Json, counted

# These columns explain a handshake by when the client got each packet, and assume that it got each one once.
_UNKNOWN_AFTER_A_FAULT = (*PHASES, "round_trips", "amplification_stall", "stall_ms", "ch_to_sh_ms", "sh_to_finished_ms")
_MOST_FLAWS = 3
# A shorter delay is noise, like that of an endpoint which waits for a CPU. This one could pass for a fault's cost.
_LONGEST_DELAY_NS = 1e9


class InjectedTrial:
    def __init__(self, cell: Cell, trial: Trial, exchange: Exchange, round_trip_ns: float) -> None:
        self._cell, self._trial, self._exchange, self._round_trip_ns = cell, trial, exchange, round_trip_ns
        self._fault = cell.fault
        self._hello_bytes = self._client_hello_bytes()
        self._hit = exchange.hit
        if self._fault and self._fault.action == SPLIT and self._fault.number >= (self._hello_bytes or 0):
            self._hit = None
        self._response = self._last_part_of(SERVER, RESPONSE)
        self._answered_ns = self._answer_time("last_byte_ms")

    @classmethod
    def of(cls, cell: Cell, trial: Trial, capture: SliceCapture | None) -> "InjectedTrial | None":
        """Return None unless the trial passed the injector, and its captures can be used."""
        if capture is None or trial.port not in capture.exchanges:
            return None
        return cls(cell, trial, capture.exchanges[trial.port], capture.round_trip_ns)

    def unproven(self) -> TrialOutcome | None:
        """Return how the captures differ from the fault. Such a trial's failure says nothing about the stack."""
        if flaws := self._exchange.flaws:
            asked = f"exactly the fault {self._fault}" if self._fault else "a connection without a fault"
            return because(Cause.MISMATCH, f"the captures do not show {asked}: {'; '.join(flaws[:_MOST_FLAWS])}")
        if (delay_ns := self._exchange.longest_delay_ns) > _LONGEST_DELAY_NS:
            return because(Cause.LINK, f"the injector stood still, and passed a packet {delay_ns / 1e9:.1f} s late")
        return None

    def not_reached(self) -> TrialOutcome | None:
        fault = self._fault
        if not fault or self._hit:
            return None
        if fault.action == SPLIT:
            found = f"the ClientHello has only {counted(self._hello_bytes or 0, 'byte')} over TCP"
        else:
            found = f"the {fault.side} sent only {counted(self._count(fault.side, math.inf), 'packet')}"
        return because(Cause.NOT_REACHED, f"{fault} was not reached, because {found}")

    def columns(self) -> Json:
        crossings = self._exchange.crossings
        row: Json = dict.fromkeys(_UNKNOWN_AFTER_A_FAULT) if self._exchange.hit else {}
        if self.unproven() or not crossings:
            return row
        if self._fault and self._hit:
            row["fault_hit"] = self._split_words(self._fault) if self._fault.action == SPLIT else self._hit.words
        if self._answered_ns is not None:
            row[metrics.ANSWERED.column] = (self._answered_ns - crossings[0].sent_ns) / 1e6
        row["timeouts"] = len(self._timeouts())
        row |= {f"{side}_handshake_packets": self._count(side, self._handshake_end_ns()) for side in SIDES}
        return row | {"client_hello_bytes": self._hello_bytes, "hello_segment_bytes": self._hello_segment_bytes()}

    def timeline(self) -> list[TimedPacket]:
        crossings, after_timeouts = self._exchange.crossings, self._timeouts()
        answer = self._last_arrival(self._answered_ns) if self._answered_ns is not None else None

        def since_start(time_ns: int) -> float:
            return (time_ns - crossings[0].sent_ns) / 1e6

        steps = []
        for crossing in crossings:
            after_timeout = any(crossing is found for found in after_timeouts)
            step = TimedPacket(
                time_ms=since_start(crossing.sent_ns),
                by_client=crossing.side == CLIENT,
                size=crossing.frame.size,
                content=crossing.words,
                cause="a timeout" if after_timeout else "",
                is_hit=crossing is self._hit,
                after_timeout=after_timeout,
                is_answer=crossing is answer,
                number=crossing.number,
                delivered_ms=tuple(map(since_start, crossing.delivered_ns)),
            )
            steps.append(step)
        return steps

    def _span(self, side: str, name: str) -> Span | None:
        """Return the last of a side's messages that have this name."""
        return next((span for span in reversed(self._exchange.messages[side]) if span.name == name), None)

    def _last_part_of(self, side: str, name: str) -> int | None:
        """Return when the last byte of a message left the injector, if the message can be read and all of it did.

        Over QUIC, a page's responses have a stream each, and any of them may end last.
        """
        by_stream = {span.place.stream: span for span in self._exchange.messages[side] if span.name == name}
        if not by_stream:
            return None
        passed = Coverage()
        delivered = [crossing for crossing in self._exchange.sent_by(side) if crossing.delivered_ns]
        for crossing in sorted(delivered, key=lambda crossing: crossing.delivered_ns[0]):
            for piece in crossing.pieces:
                passed.add(piece)
            # A receiver gets a stream's bytes in order, so all that comes before the message must be there too.
            if all(passed.has_all_of(span.place._replace(start=0)) for span in by_stream.values()):
                return crossing.delivered_ns[0]
        return None

    def _answer_time(self, key: str) -> float | None:
        """Return when the client had the response. A client's own clock counts, and a program has only the capture."""
        client = self._trial.client
        hello = next((crossing for crossing in self._exchange.sent_by(CLIENT) if crossing.frame.size), None)
        if not hello or client.said("payload_verified") is not True:
            return None
        since_hello_ms = client.number(key)
        return self._response if since_hello_ms is None else hello.sent_ns + since_hello_ms * 1e6

    def _last_arrival(self, until_ns: float) -> Crossing | None:
        """Return the last of the server's packets with data that the client had by then."""
        if self._response is not None:
            until_ns = min(until_ns, self._response)
        with_data = [crossing for crossing in self._exchange.sent_by(SERVER) if crossing.frame.size]
        arrived = [crossing for crossing in with_data if min(crossing.delivered_ns, default=math.inf) <= until_ns]
        return max(arrived, key=lambda crossing: crossing.delivered_ns[0], default=None)

    def _handshake_end_ns(self) -> float:
        """Return when the response had begun and the client had sent its Finished, which with early data is later."""
        begun_ns = self._answer_time("first_byte_ms")
        if begun_ns is None or not (answer := self._last_arrival(begun_ns)):
            return math.inf
        return max(answer.delivered_ns[0], self._last_part_of(CLIENT, FINISHED) or 0)

    def _count(self, side: str, until_ns: float) -> int:
        return sum(1 for crossing in self._exchange.sent_by(side) if crossing.number and crossing.sent_ns <= until_ns)

    def _timeouts(self) -> Sequence[Crossing]:
        link, crossings = self._cell.link, self._exchange.crossings
        lacking: tuple[float, float] | None = None
        if link and (link.causes_retransmissions or link.path_mtu):
            lacking = (0, math.inf)
        elif self._fault and self._hit and self._fault.action != TWICE:
            lacking = timeouts.recovery(crossings, self._hit)
        until_ns = math.inf if self._answered_ns is None else self._answered_ns
        waited = [crossing for crossing in crossings if crossing.sent_ns <= until_ns]
        return timeouts.find(waited, link, self._round_trip_ns, lacking)

    def _client_hello_bytes(self) -> int | None:
        span, sent = self._span(CLIENT, CLIENT_HELLO), self._exchange.sent_by(CLIENT)
        if not span or not sent or sent[0].frame.is_udp or span.place.end == ENDLESS:
            return None
        return span.place.end

    def _hello_segment_bytes(self) -> int | None:
        sizes = (crossing.frame.size for crossing in self._exchange.sent_by(CLIENT) if crossing.frame.size)
        return min(next(sizes), self._hello_bytes) if self._hello_bytes else None

    def _split_words(self, fault: PacketFault) -> str:
        segment = self._hello_segment_bytes() or 0
        if fault.number == 1:
            where = "after its first byte"
        elif fault.number < segment:
            where = "within its first segment"
        elif fault.number == segment:
            where = "at the end of its first segment"
        else:
            where = "after its first segment"
        return f"{CLIENT_HELLO}, {where}"


def unproven(run: Run, cell: Cell, trial: Trial, capture: SliceCapture | None) -> TrialOutcome | None:
    """Return why nothing proves what happened to the packets of a trial that passed the injector."""
    if not run.block_of(cell).injects_faults:
        return None
    if injected := InjectedTrial.of(cell, trial, capture):
        return injected.unproven()
    return because(Cause.EVIDENCE, (capture and capture.lacks) or "the trial was not captured")


def not_reached(cell: Cell, trial: Trial, capture: SliceCapture | None) -> TrialOutcome | None:
    injected = InjectedTrial.of(cell, trial, capture)
    return injected.not_reached() if injected else None


def columns(cell: Cell, trial: Trial, capture: SliceCapture | None) -> Json:
    """Return the columns that the injector's captures add to a trial's row, or empty in it."""
    injected = InjectedTrial.of(cell, trial, capture)
    return injected.columns() if injected else {}


def timelines_of(run: Run, stored_slice: StoredSlice, trials: Iterable[Trial]) -> dict[int, list[TimedPacket]]:
    """Read a slice's captures again, and return the packets of each trial that has usable ones, by its number."""
    capture, timelines = dissect(run, stored_slice, DIRECT_LINK), {}
    for trial in trials:
        if trial.trial is not None and (injected := InjectedTrial.of(run.cell_of(trial.trial), trial, capture)):
            timelines[trial.trial] = injected.timeline()
    return timelines
