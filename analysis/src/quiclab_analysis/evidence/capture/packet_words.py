"""Says what each packet of a connection held. docs/faults.md lists the words.

A packet's words have no size or number that varies, and do not depend on what was sent later. So a packet has the same
words in a handshake that hangs as in one that finishes.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...model.axis import CLIENT
from . import http2
from .contents import ENDLESS, HANDSHAKE, INITIAL, OTHER_VERSION, RETRY, Contents, QuicPacket, TlsRecord
from .coverage import Coverage, Piece
from .crossings import Crossing
from .frames import FIN, RESET, SYN

CLIENT_HELLO, FINISHED, UNREADABLE = "ClientHello", "Finished", "encrypted data"
REQUEST, RESPONSE = "request", "response"
_SECOND_HELLO = "second ClientHello"
_TCP_STREAM = "TCP"
_RECORD_HEADER = 5
# An encrypted record ends with its content type and the cipher's tag.
_RECORD_TRAILER = 17
_CHANGE_CIPHER_SPEC, _ALERT, _HANDSHAKE_RECORD, _APPLICATION_DATA = range(20, 24)
_PADDING, _PING, _ACKS = 0, 1, (2, 3)
_NAMED_FRAMES = {0x1C: "CONNECTION_CLOSE", 0x1D: "CONNECTION_CLOSE", 0x1E: "HANDSHAKE_DONE"}
_UNIDIRECTIONAL = 2
# tshark names a message only once it is whole. In a handshake that hangs, TLS's order tells the unfinished one.
_NEXT_MESSAGE = {
    "HelloRetryRequest": "ServerHello",
    "EncryptedExtensions": "Certificate",
    "CertificateRequest": "Certificate",
    "Certificate": "CertificateVerify",
    "CertificateVerify": FINISHED,
}
# These accompany other data or not, as the timing has it. They are named only where a packet has nothing else.
_CONTROL_FRAMES = "control frames (HTTP/2)"
_INCIDENTAL = ("ChangeCipherSpec", "control streams", _CONTROL_FRAMES)


class Span(NamedTuple):
    """A span is the place of one message in a stream."""

    name: str
    place: Piece


def describe(side: str, crossings: Sequence[Crossing], contents: Sequence[Contents]) -> list[Span]:
    """Give all packets of one side their pieces and their words, and return the side's messages."""
    captured = Coverage()
    for crossing, content in zip(crossings, contents, strict=True):
        crossing.pieces = _quic_pieces(content) if crossing.frame.is_udp else _tcp_pieces(crossing)
        for piece in crossing.pieces:
            captured.add(piece)
    if crossings and crossings[0].frame.is_udp:
        spans = _quic_spans(side, contents, captured)
    else:
        spans = _tcp_spans(side, contents, captured)
    _add_words(crossings, contents, spans)
    return spans


def _add_words(crossings: Sequence[Crossing], contents: Sequence[Contents], spans: Sequence[Span]) -> None:
    order = {span: place for place, span in enumerate(spans)}
    by_stream: dict[str, list[Span]] = defaultdict(list)
    for span in spans:
        by_stream[span.place.stream].append(span)
    sent = Coverage()
    parts: Counter[Span] = Counter()
    for crossing, content in zip(crossings, contents, strict=True):
        crossing.is_repeat = any(map(sent.has_any_of, crossing.pieces))
        crossing.is_probe = crossing.is_repeat or any(map(_may_probe, content.packets))
        is_new: dict[Span, bool] = defaultdict(bool)
        for piece in crossing.pieces:
            for span, shared in _touched(by_stream[piece.stream], piece):
                is_new[span] |= not sent.has_all_of(shared)
        for piece in crossing.pieces:
            sent.add(piece)
        parts.update(span for span in is_new if is_new[span])
        touched = sorted(is_new, key=order.__getitem__)
        words = [_span_words(span, is_new[span], parts[span], sent.has_all_of(span.place)) for span in touched]
        crossing.words = _joined(words, crossing, content)


def _touched(of_stream: Sequence[Span], piece: Piece) -> Iterator[tuple[Span, Piece]]:
    """Yield each message of which the piece has some bytes, with those bytes."""
    first = bisect_right(of_stream, piece.start, key=lambda span: span.place.end)
    for span in of_stream[first : bisect_left(of_stream, piece.end, key=lambda span: span.place.start)]:
        if shared := piece.shared_with(span.place):
            yield span, shared


def _span_words(span: Span, is_new: bool, part: int, is_whole: bool) -> str:
    if span.name in (UNREADABLE, *_INCIDENTAL):
        return span.name
    if not is_new:
        return f"{span.name} (again)"
    if not is_whole:
        return f"{span.name} (part {part})"
    return span.name if part == 1 else f"{span.name} (part {part} of {part})"


def _joined(of_spans: list[str], crossing: Crossing, content: Contents) -> str:
    main = [word for word in of_spans if word not in _INCIDENTAL]
    if crossing.frame.is_udp:
        main += [word for packet in content.packets for word in _packet_words(packet)]
        lesser = _lesser_frames(content.packets)
    else:
        main += [name for flag, name in ((SYN, "SYN"), (RESET, "RST")) if crossing.frame.flags & flag]
        lesser = ["FIN" if crossing.frame.flags & FIN else "ACK"]
    return ", ".join(dict.fromkeys(main or of_spans or lesser))


def _application_data(side: str) -> str:
    return REQUEST if side == CLIENT else RESPONSE


def _first_message(side: str) -> str:
    return CLIENT_HELLO if side == CLIENT else "ServerHello"


def _unfinished(name: str, stream: str, start: int, captured: Coverage) -> list[Span]:
    """Return the end of a stream, which has no whole message. After a gap that the link left, it may have any."""
    gap = captured.first_gap(stream)
    if gap is None:
        return [Span(name, Piece(stream, start, ENDLESS))]
    return [Span(name, Piece(stream, start, gap + 1)), Span(UNREADABLE, Piece(stream, gap + 1, ENDLESS))]


def _with_second_hello(spans: Iterable[Span]) -> list[Span]:
    named: list[Span] = []
    for span in spans:
        is_second = span.name == CLIENT_HELLO and any(earlier.name == CLIENT_HELLO for earlier in named)
        named.append(span._replace(name=_SECOND_HELLO) if is_second else span)
    return named


def _tcp_pieces(crossing: Crossing) -> list[Piece]:
    """A SYN and a FIN each have a sequence number, so their retransmissions show too."""
    frame = crossing.frame
    if frame.flags & (SYN | FIN) and not frame.size:
        return [Piece("SYN" if frame.flags & SYN else "FIN", 0, 1)]
    return [Piece(_TCP_STREAM, crossing.offset, crossing.offset + frame.size)] if frame.size else []


def _is_application_data(record: TlsRecord) -> bool:
    return record.content_type == _APPLICATION_DATA and record.is_encrypted


def _application_names(side: str, contents: Sequence[Contents]) -> Iterator[str]:
    """Yield the name of each record that has application data."""
    records = (record for content in contents for record in content.records if _is_application_data(record))
    frames = [frame for content in contents for frame in content.http2_frames]
    for is_control in http2.only_control([record.length - _RECORD_TRAILER for record in records], frames):
        yield _CONTROL_FRAMES if is_control else _application_data(side)


def _record_name(record: TlsRecord) -> str:
    return {_CHANGE_CIPHER_SPEC: "ChangeCipherSpec", _ALERT: "alert"}.get(record.content_type or 0, UNREADABLE)


def _tcp_spans(side: str, contents: Sequence[Contents], captured: Coverage) -> list[Span]:
    records = [record for content in contents for record in content.records]
    application_names = _application_names(side, contents)
    spans: list[Span] = []
    # `unplaced` counts the bytes of the handshake that are not yet in a whole message.
    placed = record_end = unplaced = 0
    for record in records:
        record_end += _RECORD_HEADER + record.length
        if record.content_type != _HANDSHAKE_RECORD:
            name = next(application_names) if _is_application_data(record) else _record_name(record)
            spans.append(Span(name, Piece(_TCP_STREAM, placed, record_end)))
            placed = record_end
            continue
        trailer = _RECORD_TRAILER if record.is_encrypted else 0
        unplaced += record.length - trailer
        for message in record.messages:
            unplaced -= message.size
            end = record_end - trailer - unplaced if unplaced > 0 else record_end
            spans.append(Span(message.name, Piece(_TCP_STREAM, placed, end)))
            placed = end
    # An encrypted record can be read only once it is whole, and may have several messages.
    upcoming = UNREADABLE if spans else _first_message(side)
    return _with_second_hello([*spans, *_unfinished(upcoming, _TCP_STREAM, placed, captured)])


def _stream_name(stream: str, content: Contents) -> str:
    """A client begins its Initial stream anew after a Retry, and that is no retransmission."""
    return f"{stream} after Retry" if content.follows_retry else stream


def _quic_pieces(content: Contents) -> list[Piece]:
    pieces = [piece for packet in content.packets for piece in (*packet.crypto, *packet.streams)]
    return [piece._replace(stream=_stream_name(piece.stream, content)) for piece in pieces]


def _quic_spans(side: str, contents: Sequence[Contents], captured: Coverage) -> list[Span]:
    """Return the handshake's messages in the order of their levels, and then the streams."""
    first = {INITIAL: _first_message(side), HANDSHAKE: "Certificate" if side == CLIENT else "EncryptedExtensions"}
    messages: dict[str, list[Span]] = {}
    upcoming: dict[str, str] = {}
    streams: dict[str, Span] = {}
    sent_until: dict[str, int] = defaultdict(int)
    for content in contents:
        for packet in content.packets:
            if packet.crypto:
                level = _stream_name(packet.level, content)
                known = messages.setdefault(level, [])
                upcoming.setdefault(level, first.get(packet.level, "NewSessionTicket"))
                sent_until[level] = max(sent_until[level], *(piece.end for piece in packet.crypto))
                for message in packet.messages:
                    start = known[-1].place.end if known else 0
                    # An older tshark shows a message again when it is retransmitted.
                    if start + message.size <= sent_until[level]:
                        known.append(Span(message.name, Piece(level, start, start + message.size)))
                        upcoming[level] = _NEXT_MESSAGE.get(message.name, message.name)
            for piece in packet.streams:
                stream = _stream_name(piece.stream, content)
                name = "control streams" if int(piece.stream) & _UNIDIRECTIONAL else _application_data(side)
                if stream not in streams or piece in packet.ended_streams:
                    end = piece.end if piece in packet.ended_streams else ENDLESS
                    streams[stream] = Span(name, Piece(stream, 0, end))
    spans = []
    for level, known in messages.items():
        spans += known
        if (start := known[-1].place.end if known else 0) < sent_until[level]:
            spans += _unfinished(upcoming[level], level, start, captured)
    return _with_second_hello([*spans, *streams.values()])


def _is_unreadable(packet: QuicPacket) -> bool:
    return not packet.frame_types and packet.level not in (RETRY, OTHER_VERSION)


def _may_probe(packet: QuicPacket) -> bool:
    return _PING in packet.frame_types or _is_unreadable(packet)


def _packet_words(packet: QuicPacket) -> list[str]:
    if not packet.frame_types:
        return [UNREADABLE if _is_unreadable(packet) else packet.level]
    return [name for kind, name in _NAMED_FRAMES.items() if kind in packet.frame_types]


def _lesser_frames(packets: Sequence[QuicPacket]) -> list[str]:
    """Return the words for a datagram without any message, which name its most important kind of frame."""
    kinds = {kind for packet in packets for kind in packet.frame_types}
    if not kinds:
        return [UNREADABLE]
    if _PING in kinds:
        name, shown = "PING", {_PING}
    elif others := kinds - {_PADDING, *_ACKS}:
        name, shown = "control frames", others
    else:
        name, shown = ("ACK", set(_ACKS)) if kinds != {_PADDING} else ("PADDING", kinds)
    levels = dict.fromkeys(packet.level for packet in packets if not shown.isdisjoint(packet.frame_types))
    return [f"{name} ({' and '.join(levels)})"]
