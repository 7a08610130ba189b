"""A server that runs already. It stands in the place of an endpoint, and is only looked at. See docs/services.md."""

from __future__ import annotations

import select
import time
from collections.abc import Sequence
from pathlib import Path

from .. import host, processes
from ..model.causes import Stop
from ..model.trials import Side, Usage
from . import sockets
from .window import Watched, threads_of

# The fields of /proc/PID/stat, from the state on.
_USER, _SYSTEM = 11, 12
# For the client's close to arrive.
_LONGEST_LINGER_SECONDS = 0.01


def owners(transport: str, address: str, port: int) -> list[int]:
    return sockets.owners(sockets.listening(transport, address, port))


class Service(Watched):
    def __init__(self, transport: str, address: str, port: int, interface: str) -> None:
        super().__init__(interface)
        self._owners = owners(transport, address, port)
        self._error = None
        if not self._owners:
            other = {"udp": "tcp", "tcp": "udp"}[transport]
            self._error = f"nothing listens on {transport.upper()} port {port} of the server's test address"
            if sockets.listening(other, address, port):
                self._error += f". Something does over {other.upper()}, which another impl speaks"
        self.waiting = bool(self._owners)
        self.ended = not self._owners
        self._ran: dict[Path, list[float]] = {}

    def __enter__(self) -> Service:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def _pids(self) -> Sequence[int]:
        return self._owners

    def await_waiting(self, until: float) -> bool:
        return True

    def go(self, until: float) -> None:
        pass

    def await_ready(self, until: float) -> bool:
        if self._owners:
            self.ready, self._ran, self.ready_at = True, threads_of(self._owners), time.monotonic()
        return True

    def wait(self, until: float, other: int) -> None:
        if not self.ended:
            select.select([other], [], [], max(until - time.monotonic(), 0))

    def linger(self, seconds: float) -> None:
        time.sleep(min(seconds, _LONGEST_LINGER_SECONDS))

    def finish(self, why: Stop) -> Side:
        if self._error:
            return Side(False, 1, None, {"error": self._error}, "", None, None)
        names = sorted({host.read_text(Path(f"/proc/{pid}/comm")) for pid in self._owners} - {""})
        report = {"processes": len(self._owners), "programs": names}
        return Side(True, 0, None, report, "", self._usage(), None, window=self._window)

    def _usage(self) -> Usage | None:
        if self.ready_at is None:
            return None
        now = threads_of(self._owners)
        cpu_s = sum(ran - self._ran.get(thread, [0])[0] for thread, (ran, _) in now.items())
        # The kernel tells user from system time only by its ticks, so this is their share of the processes' lives.
        fields = [each for each in map(processes.status, self._owners) if each]
        user, system = (sum(int(each[field]) for each in fields) for field in (_USER, _SYSTEM))
        share = user / (user + system) if user + system else 1
        return Usage(round(time.monotonic() - self.ready_at, 6), round(cpu_s * share, 6), round(cpu_s * (1 - share), 6))
