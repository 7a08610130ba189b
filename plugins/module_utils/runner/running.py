"""What an agent can do with its side of one trial, whatever kind of peer that is."""

from __future__ import annotations

import select
import time
from collections.abc import Callable, Sequence

from ..model.causes import Stop
from ..model.trials import Side, Window
from .window import Stopwatch


class RunningPeer:
    """The defaults suit a peer that is only watched. A method that waits returns False if `until` came first."""

    def __init__(self, interface: str) -> None:
        self.ready = self.waiting = self.ended = False
        self.on_mark: Callable[[], None] | None = None
        """This is called when the peer says that its window begins or ends."""
        self.span: tuple[float, float] | None = None
        """After `finish`, this is when the peer worked: between the marks, or else from ready to its end."""
        self._interface = interface
        self._ready_at = 0.0
        self._stopwatch: Stopwatch | None = None
        self._window: Window | None = None

    def await_waiting(self, until: float) -> bool:
        """Wait until the peer can make the connection that comes before the timed one."""
        return True

    def await_ready(self, until: float) -> bool:
        """Wait until the peer can make the timed connection, and start counting what it uses."""
        self.ready, self._ready_at = True, time.monotonic()
        return True

    def go(self, until: float) -> None:
        """Tell a peer that is waiting or ready to go on."""

    def wait(self, until: float, *, other: int) -> bool:
        """Wait until the peer ends or the file `other` is readable."""
        return bool(select.select([other], [], [], max(until - time.monotonic(), 0))[0])

    def note_threads(self) -> None:
        """Read how long the threads have waited for a CPU, which the kernel forgets when a thread ends."""

    def linger(self, seconds: float) -> None:
        """Give the peer the time to end by itself."""

    def _pids(self) -> Sequence[int]:
        raise NotImplementedError

    def _end(self, why: Stop) -> Side:
        raise NotImplementedError

    def mark(self) -> None:
        """Begin the window, or end it."""
        if not self._stopwatch:
            self._stopwatch = Stopwatch(self._pids(), self._interface)
        elif not self._window:
            self._window = self._stopwatch.stop()

    def finish(self, why: Stop) -> Side:
        """End the peer's trial, and return its record. The record has `why` if the peer had not ended by itself."""
        side = self._end(why)
        if self._stopwatch and side.window:
            self.span = self._stopwatch.began, self._stopwatch.began + side.window.wall_s
        elif side.usage:
            self.span = self._ready_at, self._ready_at + side.usage.wall_s
        return side
