"""Writes altered copies of a capture that tshark reads better than the original."""

import struct
from collections.abc import Container
from ipaddress import IPv6Address
from pathlib import Path
from typing import BinaryIO

from . import tshark
from .tshark import Packet

# These pcapng blocks get no frame number: sections, interfaces, names, statistics and secrets.
_NO_FRAMES = {0x0A0D0D0A, 1, 4, 5, 10}
_BLOCK_HEADER = struct.Struct("=II")
_RAW_IP, _UDP, _UDP_HEADER = 101, 17, 8
_LARGEST_PAYLOAD = 0xFFFF - _UDP_HEADER
_ADDRESSES = IPv6Address("2001:db8::")


def without(capture: Path, frames: Container[int], copy: Path) -> Path:
    """Write a copy without these frames. A display filter would be slow, as it compares each frame with all of them."""
    whole, frame = tshark.as_pcapng(capture, copy.with_suffix(".whole")), 0
    with whole.open("rb") as blocks, copy.open("wb") as kept:
        while header := blocks.read(_BLOCK_HEADER.size):
            kind, length = _BLOCK_HEADER.unpack(header)
            block = header + blocks.read(length - len(header))
            if kind not in _NO_FRAMES:
                frame += 1
            if kind in _NO_FRAMES or frame not in frames:
                kept.write(block)
    whole.unlink()
    return copy


class ReaddressedCapture:
    """Writes a capture in which each connection has addresses of its own. The ports stay."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.originals: list[tuple[int, Packet]] = []
        """Each frame of the copy has its connection's number and the original packet here."""
        file.write(struct.pack("=IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, _RAW_IP))

    def add(self, connection: int, packet: Packet, payload: bytes) -> None:
        payload = payload[:_LARGEST_PAYLOAD]
        ends = [(_ADDRESSES + 2 * connection + side).packed for side in (0, 1)]
        if packet.source > packet.destination:
            ends.reverse()
        length = _UDP_HEADER + len(payload)
        headers = struct.pack("!IHBB16s16s", 6 << 28, length, _UDP, 64, *ends)
        headers += struct.pack("!HHHH", packet.source[1], packet.destination[1], length, 0)
        size = len(headers) + len(payload)
        # The timestamps stay zero, since the reader takes the times from the original packets.
        self._file.write(struct.pack("=IIII", 0, 0, size, size) + headers + payload)
        self.originals.append((connection, packet))
