"""Measures what some processes use in a load's window, which the client begins and ends with a mark."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Sequence
from pathlib import Path

from .. import host
from ..model.trials import Window

Threads = dict[Path, list[float]]
"""Each thread has two times: the seconds that it has run, and those that it has waited for a CPU."""


def _memory_bytes(pids: Sequence[int]) -> int:
    texts = (_read(Path(f"/proc/{pid}/smaps_rollup")) for pid in pids)
    return sum(int(size) for text in texts for size in re.findall(r"(?m)^Pss:\s+(\d+) kB", text)) * 1024


def _read(path: Path) -> str:
    """A process may end at any moment."""
    with contextlib.suppress(ProcessLookupError):
        return host.read_text(path)
    return ""


def threads_of(pids: Sequence[int]) -> Threads:
    texts = {path: _read(path) for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")}
    return {path: [int(word) / 1e9 for word in text.split()[:2]] for path, text in texts.items() if text}


def _rises(before: Threads, after: Threads) -> list[list[float]]:
    return [[now - then for now, then in zip(times, before.get(path, [0, 0]))] for path, times in after.items()]


def waited_seconds(before: Threads, after: Threads) -> float | None:
    """Return how long the threads have waited for a CPU in between, or None if the kernel does not say."""
    return round(sum(waited for __, waited in _rises(before, after)), 6) if after else None


class Stopwatch:
    """A stopwatch starts when it is made."""

    def __init__(self, pids: Sequence[int], interface: str) -> None:
        self.pids, self._card = pids, Path("/sys/class/net", interface)
        # The memory is read first, because reading it holds the processes up.
        self._memory_bytes = _memory_bytes(pids)
        self._sent, self._threads, self.began = self._sent_bytes(), threads_of(pids), time.monotonic()
        if not Path("/proc/self/schedstat").exists():
            raise host.HostError("This kernel lacks CONFIG_SCHED_INFO, which a load needs. Boot one of Debian's.")

    def _sent_bytes(self) -> int:
        return int((self._card / "statistics/tx_bytes").read_text())

    def stop(self) -> Window:
        threads, wall_s, sent = threads_of(self.pids), time.monotonic() - self.began, self._sent_bytes()
        used = _rises(self._threads, threads)
        megabits = -1
        with contextlib.suppress(OSError):
            megabits = int((self._card / "speed").read_text())
        return Window(
            wall_s=round(wall_s, 6),
            cpu_s=round(sum(ran for ran, __ in used), 6),
            busiest_s=round(max((ran for ran, __ in used), default=0), 6),
            neediest_s=round(max(map(sum, used), default=0), 6),
            memory_bytes=max(self._memory_bytes, _memory_bytes(self.pids)),
            sent_bytes=sent - self._sent,
            link_bps=megabits * 10**6 if megabits > 0 else None,
            waited_s=waited_seconds(self._threads, threads),
        )
