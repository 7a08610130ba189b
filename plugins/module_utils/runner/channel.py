"""The connection between the client's loop and the server's runner: one JSON object a line."""

from __future__ import annotations

import contextlib
import hmac
import json
import select
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any

from ..host import HostError

_GREETING_SECONDS = 2
_LONGEST_MESSAGE = 4 << 20


class Channel:
    def __init__(self, connection: socket.socket, secret: str, peer: str) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket, self._secret, self._peer = connection, secret, peer

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def send(self, **message: Any) -> None:
        try:
            self._socket.sendall(json.dumps({**message, "secret": self._secret}).encode() + b"\n")
        except OSError as error:
            raise HostError(f"The connection to {self._peer} broke: {error}") from None

    def receive(self, seconds: float) -> dict[str, Any]:
        try:
            message = json.loads(self._line(time.monotonic() + seconds))
            genuine = hmac.compare_digest(message.pop("secret"), self._secret)
        except socket.timeout:
            raise HostError(f"There was no word from {self._peer} for {seconds:g} s.") from None
        except OSError as error:
            raise HostError(f"The connection to {self._peer} broke: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            genuine = False
        if not genuine:
            raise HostError(f"A message that claims to be from {self._peer} lacks the run's secret.")
        if "error" in message:
            raise HostError(f"{self._peer.capitalize()} failed: {message['error']}")
        return dict(message)

    def _line(self, until: float) -> bytes:
        """Read no further than the line's end, so that select() still sees the next message."""
        line = b""
        while not line.endswith(b"\n") and len(line) < _LONGEST_MESSAGE:
            self._socket.settimeout(max(until - time.monotonic(), 0.001))
            if not (waiting := self._socket.recv(65536, socket.MSG_PEEK)):
                raise ConnectionError("the other end closed it")
            line += self._socket.recv(waiting.find(b"\n") + 1 or len(waiting))
        return line


def listen(addresses: Sequence[str], port: int) -> list[socket.socket]:
    """Listen on each address, on any free port if `port` is 0."""
    return [
        socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
        for address in addresses
    ]


def accept(listeners: Sequence[socket.socket], secret: str, seconds: float) -> Channel:
    """Return the first connection that knows the secret, and stop listening."""
    until = time.monotonic() + seconds
    with contextlib.ExitStack() as stack:
        for listener in listeners:
            stack.enter_context(listener)
        while time.monotonic() < until:
            for listener in select.select(listeners, [], [], max(until - time.monotonic(), 0))[0]:
                channel = Channel(listener.accept()[0], secret, "the client")
                with contextlib.suppress(HostError):
                    channel.receive(_GREETING_SECONDS)
                    channel.send()
                    return channel
                channel.close()
    raise HostError(f"The client did not connect within {seconds:g} s.")


def connect(listening: Sequence[Mapping[str, Any]], secret: str) -> tuple[Channel, str]:
    """Return a channel to the first address that answers, and that address."""
    complaints = []
    for each in listening:
        try:
            connection = socket.create_connection((each["address"], each["port"]), _GREETING_SECONDS)
            channel = Channel(connection, secret, "the server's runner")
            channel.send()
            channel.receive(3 * _GREETING_SECONDS)
        except (OSError, HostError) as error:
            complaints.append(f"{each['address']} port {each['port']}: {error}")
        else:
            return channel, each["address"]
    raise HostError(
        "Cannot reach the server's runner. A firewall must let TCP through to it, and measure_runner_port fixes its "
        f"port. {'; '.join(complaints)}"
    )
