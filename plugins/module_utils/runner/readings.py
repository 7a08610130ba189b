"""A host's settings, read back around a slice's trials and now and then between them.

A trial is proven once they have been read after it. If the slice is cut off, `proven` says how far that went.
"""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any

from .. import emulation, host, settings

# Longer than the kernel keeps a packet from tcpdump.
_INTERVAL_SECONDS = 1.5


class Readings:
    def __init__(self, directory: Path, interface: str, first: int, captured: bool) -> None:
        self._path, self._interface, self._captured = directory / "settings.json", interface, captured
        self._before = self._read()
        self._ended, self._time = first, time.monotonic()
        host.write_json(self._path, {"before": self._before, "proven": first})

    def note(self, ended: int) -> None:
        """The trials below this number have ended."""
        if time.monotonic() - self._time >= _INTERVAL_SECONDS:
            # Only the packets from before the last reading are sure to be in the capture's file.
            self._write(proven=self._ended if self._captured else ended)
            self._ended, self._time = ended, time.monotonic()

    def conclude(self) -> None:
        if not self._captured or self._path.with_name("capture.json").exists():
            self._write()

    def _read(self) -> dict[str, Any]:
        return settings.read(self._interface) | emulation.read()

    def _write(self, **progress: int) -> None:
        host.write_json(self._path, {"before": self._before, "after": self._read(), **progress})
