"""Tells HTTP/2's requests and responses from its control frames, which TLS carries in the same kind of record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ...model.protocols import H2
from .tshark import Packet

FRAME_HEADER_BYTES = 9
PREFACE_BYTES = 24
_DATA, _HEADERS, _CONTINUATION = 0, 1, 9


class Http2Frame(NamedTuple):
    size: int
    """The size with the frame's header."""
    kind: int | None
    """The client's preface is no frame, and has no kind."""

    @property
    def is_control(self) -> bool:
        return self.kind not in (_DATA, _HEADERS, _CONTINUATION)


def only_control(record_sizes: Sequence[int], frames: Sequence[Http2Frame]) -> list[bool]:
    """Return for each of a side's records of application data whether it has nothing but control frames.

    `record_sizes` are those of the plain texts. tshark shows a frame once it is whole, so the bytes beyond the last
    frame are a part of a long one. A connection without HTTP/2 has no frames, and so no control records.
    """
    found = []
    unread = iter(frames)
    record_end = frames_end = payload_end = 0
    for size in record_sizes:
        record_start, record_end = record_end, record_end + size
        while frames_end < record_end and (frame := next(unread, None)):
            frames_end += frame.size
            if not frame.is_control:
                payload_end = frames_end
        found.append(size > 0 and payload_end <= record_start and frames_end >= record_end)
    return found


def without_early_settings(packets: list[Packet]) -> list[Packet]:
    """Return a handshake's packets, with none of HTTP/2's counted as a part of the server's flight.

    A server may send its SETTINGS right after its Finished, without waiting for the client's.
    """
    server = packets[0].destination
    if not any(packet.alpn == H2.alpn and packet.source == server for packet in packets):
        return packets
    marked, has_finished = [], False
    for packet in packets:
        by_server = packet.source == server
        is_after_flight = by_server and has_finished and not packet.opens and not packet.repeated
        marked.append(replace(packet, handshake_data=False) if is_after_flight else packet)
        has_finished |= by_server and packet.finished
    return marked
