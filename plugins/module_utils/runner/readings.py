"""A host's settings, read back around a slice's trials and now and then between them.

A trial is proven once they have been read after it. If the slice is cut off, `proven` says how far that went. A reading
that differs from the first, or an event of the link, voids the trials since the reading before and until the next.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace

from .. import emulation, managers, settings
from ..model.causes import Cause
from ..model.store import SliceFiles
from ..model.trials import Disturbance, Readings
from .link_events import Event, LinkEvents

# Longer than the kernel keeps a packet from tcpdump.
_INTERVAL_SECONDS = 1.5


class SettingsWatch:
    def __init__(
        self, files: SliceFiles, interface: str, events: LinkEvents, first: int, captured: bool, is_spared: bool
    ) -> None:
        """A service's host `is_spared`, and may have no ethtool. The kernel still announces a change of offloads."""
        self._files, self._interface, self._events = files, interface, events
        self._captured, self._is_spared = captured, is_spared
        # Where irqbalance moves the interrupts, nobody has asked for a place.
        self._watches_interrupts = managers.IRQBALANCE not in managers.of(interface)
        self._before = self._read()
        self._differences: list[Event] = []
        self._disturbed: list[Disturbance] = []
        self._read_at = self._due_at = self._proven = first
        self._time = time.monotonic()
        files.readings.write(Readings(self._before, proven=first))

    @property
    def mtu(self) -> int:
        return int(self._before["mtu"])

    def note(self, ended: int, seen: Sequence[Event] = ()) -> None:
        """The trials below this number have ended."""
        events = [*seen, *self._events.since_last_asked(self.mtu)]
        if due := time.monotonic() - self._time >= _INTERVAL_SECONDS:
            # Only the packets from before the last interval are sure to be in the capture's file.
            self._proven = self._due_at if self._captured else ended
            self._due_at, self._time = ended, time.monotonic()
        if due or events:
            self._write(ended, events, proven=self._proven)

    def conclude(self, ended: int) -> None:
        if not self._captured or self._files.capture_counts.path.exists():
            self._write(ended, list(self._events.since_last_asked(self.mtu)))

    def _read(self) -> settings.Settings:
        macs = {f"mac.{device}": mac for device, mac in emulation.mac_addresses(self._interface).items()}
        if self._is_spared:
            return {"mtu": settings.mtu(self._interface)} | macs
        return settings.read(self._interface) | emulation.read() | macs

    def _write(self, ended: int, events: Sequence[Event], proven: int | None = None) -> None:
        after = self._read()
        differences = [
            (Cause.SETTINGS, f"{name} was {settings.word(after.get(name))}, not {settings.word(value)}")
            for name, value in settings.differing(self._before, after).items()
            if self._watches_interrupts or not name.startswith("irq.")
        ]
        for cause, what in dict.fromkeys([*events, *self._differences, *differences]):
            self._void(cause, what, ended)
        self._differences, self._read_at = differences, ended
        self._files.readings.write(Readings(self._before, after, self._disturbed, proven))

    def _void(self, cause: Cause, what: str, ended: int) -> None:
        for number, earlier in enumerate(self._disturbed):
            if earlier.what == what and earlier.end >= self._read_at:
                self._disturbed[number] = replace(earlier, end=ended)
                return
        self._disturbed.append(Disturbance(self._read_at, ended, cause, what))
