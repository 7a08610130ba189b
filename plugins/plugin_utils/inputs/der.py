"""Takes DER apart and puts it together, for the keys and forms that cryptography does not read."""

from __future__ import annotations

from collections.abc import Iterator

INTEGER, BIT_STRING, OCTET_STRING, UTC_TIME, SEQUENCE = 0x02, 0x03, 0x04, 0x17, 0x30


def elements(data: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield each element's tag and contents. Bytes that are not DER raise ValueError or IndexError."""
    place = 0
    while place < len(data):
        tag, first = data[place], data[place + 1]
        width = first & 0x7F if first & 0x80 else 0
        start = place + 2 + width
        place = start + (int.from_bytes(data[start - width : start], "big") if width else first)
        if place > len(data):
            raise ValueError
        yield tag, data[start:place]


def contents(data: bytes) -> list[bytes]:
    return [inner for __, inner in elements(data)]


def element(tag: int, inner: bytes) -> bytes:
    if len(inner) < 0x80:
        return bytes([tag, len(inner)]) + inner
    length = len(inner).to_bytes((len(inner).bit_length() + 7) // 8, "big")
    return bytes([tag, 0x80 | len(length)]) + length + inner
