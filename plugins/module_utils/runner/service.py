"""Watches a server that runs already, through one trial. See docs/services.md."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from ..model.causes import Stop
from ..model.trials import Side, Usage
from . import accounting
from .accounting import Reading
from .listener import Listener
from .running import RunningPeer
from .window import Threads, threads_of, waited_seconds

# The client's close arrives within this time.
_LONGEST_LINGER_SECONDS = 0.01


class RunningService(RunningPeer):
    """The client tries even if no process is found, since a host can pass a port on in ways that do not show here."""

    def __init__(self, listeners: Sequence[Listener], public: Listener, interface: str) -> None:
        super().__init__(interface)
        self._listener, self._public, self._is_spread = listeners[0], public, len(listeners) > 1
        self._at_ready: Reading | None = None
        self._at_mark: Reading | None = None
        self._threads: Threads = {}
        self._gap_in_window: str | None = None

    def _read(self, earlier: Reading | None = None) -> Reading:
        return Reading(self._listener.owners, earlier)

    def _pids(self) -> Sequence[int]:
        return list(self._read().processes)

    def mark(self) -> None:
        if not self._at_mark:
            super().mark()
            self._at_mark = self._read()
        elif self._stopwatch and not self._window:
            end = self._read(self._at_mark)
            account = accounting.between(self._at_mark, end)
            self._stopwatch.pids = list(end.processes)
            window = self._stopwatch.stop()
            share = account.cpu_s / (end.moment - self._at_mark.moment)
            self._window = replace(window, cpu_s=round(share * window.wall_s, 6), cores=account.cores)
            self._gap_in_window = account.gap

    def await_ready(self, until: float) -> bool:
        self._at_ready = self._read()
        self._threads = threads_of(list(self._at_ready.processes))
        return super().await_ready(until)

    def linger(self, seconds: float) -> None:
        time.sleep(min(seconds, _LONGEST_LINGER_SECONDS))

    def _end(self, why: Stop) -> Side:
        start, end = self._at_ready, self._read(self._at_ready)
        report: dict[str, object] = {
            "processes": len(end.processes),
            "programs": sorted({process.name for process in end.processes.values()}),
        }
        if not end.is_held:
            report["ended" if start and start.is_held else "absent"] = self._absence()
        if not start:
            return Side(True, 0, None, report, "", None, None)
        account = accounting.between(start, end)
        usage = Usage(
            wall_s=round(end.moment - start.moment, 6),
            user_s=round(account.cpu_s * end.user_share, 6),
            system_s=round(account.cpu_s * (1 - end.user_share), 6),
            waited_s=waited_seconds(self._threads, threads_of(list(end.processes))),
        )
        gap = self._gap_in_window if self._window else account.gap
        if self._is_spread:
            gap = "the host spreads the port's connections over several servers"
        return Side(True, 0, None, report, "", usage, None, window=self._window, unaccounted=gap)

    def _absence(self) -> str:
        transport, __, port = self._public
        said = f"nothing listens on {transport.upper()} port {port} of the server's test address"
        if self._listener != self._public:
            return f"{said}, which leads to port {self._listener.port} of {self._listener.address}"
        other = {"udp": "tcp", "tcp": "udp"}[transport]
        if self._public._replace(transport=other).owners():
            return f"{said}. Something does over {other.upper()}, which another impl speaks"
        return said
