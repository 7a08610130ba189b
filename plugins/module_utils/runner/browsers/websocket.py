"""A WebSocket client (RFC 6455) for text messages on loopback. The hosts' Python has no library for it."""

from __future__ import annotations

import base64
import os
import socket
import struct

from .webdriver import COMMAND_SECONDS, LOOPBACK, AutomationError

_FINAL, _MASKED = 0x80, 0x80
_CONTINUATION, _TEXT, _CLOSE, _PING, _PONG = 0x0, 0x1, 0x8, 0x9, 0xA
_LENGTH_IN_TWO_BYTES, _LENGTH_IN_EIGHT_BYTES = 126, 127


class WebSocket:
    def __init__(self, port: int, path: str) -> None:
        key = base64.b64encode(os.urandom(16)).decode()
        request = (
            f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}:{port}\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            f"Sec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        try:
            self._socket = socket.create_connection((LOOPBACK, port), COMMAND_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._socket.sendall(request.encode())
            self._incoming = self._socket.makefile("rb")
            status = self._incoming.readline()
            while self._incoming.readline().strip():
                pass
        except OSError as error:
            raise AutomationError(f"the browser takes no WebSocket: {error}") from None
        if status.split()[1:2] != [b"101"]:
            self.close()
            raise AutomationError(f"the browser takes no WebSocket: {status.decode(errors='replace').strip()}")

    def close(self) -> None:
        self._incoming.close()
        self._socket.close()

    def send(self, text: str) -> None:
        self._send_frame(_TEXT, text.encode())

    def receive(self) -> str:
        message = b""
        while True:
            first, length = self._read(2)
            if length == _LENGTH_IN_TWO_BYTES:
                (length,) = struct.unpack("!H", self._read(2))
            elif length == _LENGTH_IN_EIGHT_BYTES:
                (length,) = struct.unpack("!Q", self._read(8))
            kind, payload = first & 0x0F, self._read(length)
            if kind == _CLOSE:
                raise AutomationError("the browser has closed its WebSocket")
            if kind == _PING:
                self._send_frame(_PONG, payload)
            elif kind in (_TEXT, _CONTINUATION):
                message += payload
                if first & _FINAL:
                    return message.decode()

    def _send_frame(self, kind: int, payload: bytes) -> None:
        if len(payload) < _LENGTH_IN_TWO_BYTES:
            length = bytes([_MASKED | len(payload)])
        elif len(payload) < 1 << 16:
            length = struct.pack("!BH", _MASKED | _LENGTH_IN_TWO_BYTES, len(payload))
        else:
            length = struct.pack("!BQ", _MASKED | _LENGTH_IN_EIGHT_BYTES, len(payload))
        mask = os.urandom(4)
        masked = bytes(byte ^ mask[position % 4] for position, byte in enumerate(payload))
        try:
            self._socket.sendall(bytes([_FINAL | kind]) + length + mask + masked)
        except OSError as error:
            raise AutomationError(f"the browser takes no command: {error}") from None

    def _read(self, size: int) -> bytes:
        try:
            data = self._incoming.read(size)
        except OSError as error:
            raise AutomationError(f"the browser gave no answer: {error}") from None
        if len(data) < size:
            raise AutomationError("the browser has closed its WebSocket")
        return data
