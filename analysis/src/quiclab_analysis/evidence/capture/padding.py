"""Hides the zeros with which quiche fills a datagram after its last QUIC packet.

Chromium's connection ID is empty, so tshark takes those zeros for a 1-RTT packet. It then trusts that packet's number
and key phase, and can decrypt none of the real ones.
"""

import struct
from dataclasses import replace

from .frames import Frame

_LONG_HEADER, _VERSION_1 = 0x80, b"\0\0\0\1"
_INITIAL, _RETRY = 0, 3
_UDP_HEADER, _UDP_LENGTH_AT = 8, 4


def hidden(frame: Frame) -> Frame:
    """Return the frame with a UDP length that ends before any such padding, which is where tshark stops reading."""
    payload = frame.payload
    end = _end_of_long_headers(payload) if frame.is_udp else 0
    if not 0 < end < len(payload) or any(payload[end:]):
        return frame
    data = bytearray(frame.data)
    struct.pack_into("!H", data, frame.payload_at.start - _UDP_HEADER + _UDP_LENGTH_AT, _UDP_HEADER + end)
    return replace(frame, data=bytes(data))


def _end_of_long_headers(datagram: bytes) -> int:
    """Return where the packets with a long header end (RFC 9000, section 17.2), or 0 if that is not known."""
    place = 0
    try:
        while place < len(datagram) and datagram[place] & _LONG_HEADER:
            kind = datagram[place] >> 4 & 3
            if datagram[place + 1 : place + 5] != _VERSION_1 or kind == _RETRY:
                return 0
            place += 5
            for _ in ("destination", "source"):
                place += 1 + datagram[place]
            if kind == _INITIAL:
                place = _after_counted_bytes(datagram, place)
            place = _after_counted_bytes(datagram, place)
    except IndexError:
        return 0
    return place


def _after_counted_bytes(datagram: bytes, place: int) -> int:
    """Skip a variable-length integer, and as many bytes as it says."""
    width = 1 << (datagram[place] >> 6)
    count = int.from_bytes(datagram[place : place + width], "big") & ((1 << (8 * width - 2)) - 1)
    return place + width + count
