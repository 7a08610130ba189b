"""The connection between the coordinator and one agent. Each message is a line of JSON that has the run's secret."""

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
from . import patience

_GREETING_SECONDS = 2
_LONGEST_MESSAGE = 4 << 20


class Channel:
    def __init__(self, connection: socket.socket, secret: str, other_end: str) -> None:
        """Errors name the `other_end`, as in "the server's runner"."""
        if connection.family != socket.AF_UNIX:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket, self._secret, self.other_end = connection, secret, other_end

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()

    def hang_up(self, seconds: float) -> None:
        """Tell the other end that nothing more will come, and wait until it has closed."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)
        self.await_close(seconds)

    def await_close(self, seconds: float) -> None:
        with self._socket, contextlib.suppress(OSError):
            self._socket.settimeout(seconds)
            while self._socket.recv(65536):
                pass

    def send(self, **message: Any) -> None:
        try:
            self._socket.settimeout(patience.SLACK_SECONDS)
            self._socket.sendall(json.dumps({**message, "secret": self._secret}).encode() + b"\n")
        except OSError as error:
            raise HostError(f"The connection to {self.other_end} broke: {error}") from None

    def receive(self, seconds: float) -> dict[str, Any]:
        """Return the next message, or raise the error that the other end has sent in its place."""
        try:
            message = json.loads(self._line(time.monotonic() + seconds))
            is_genuine = hmac.compare_digest(message.pop("secret"), self._secret)
        except socket.timeout:
            raise HostError(f"No message came from {self.other_end} for {seconds:g} s.") from None
        except OSError as error:
            raise HostError(f"The connection to {self.other_end} broke: {error}") from None
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            is_genuine = False
        if not is_genuine:
            raise HostError(f"A message that claims to be from {self.other_end} is damaged or lacks the run's secret.")
        if "error" in message:
            raise HostError(message["error"])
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


def family_of(address: str) -> socket.AddressFamily:
    return socket.AF_INET6 if ":" in address else socket.AF_INET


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


def connect(places: Sequence[Mapping[str, Any]], secret: str, other_end: str) -> tuple[Channel, str]:
    """Return a channel to the first of an agent's addresses that answers, and that address."""
    complaints = []
    for place in places:
        address, port = place["address"], place["port"]
        try:
            channel = Channel(socket.create_connection((address, port), _GREETING_SECONDS), secret, other_end)
            channel.send()
            channel.receive(3 * _GREETING_SECONDS)
        except (OSError, HostError) as error:
            complaints.append(f"{address} port {port}: {error}")
        else:
            return channel, address
    raise HostError(
        f"Cannot reach {other_end}. A firewall must let TCP through to it, and measure_runner_port fixes its port. "
        + "; ".join(complaints)
    )
