"""What the runner records of a trial, and of the slice around it. docs/run-format.md describes each key."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Optional, Union, cast

from .axes import CLIENT
from .causes import Cause, Stop
from .probes import Probe as Probe  # TEMPORARY
from .records import Settings

UNSUPPORTED_EXIT_CODE = 127


@dataclass(frozen=True)
class Usage:
    wall_s: float
    user_s: float
    system_s: float
    voluntary_switches: Optional[int] = None
    """Not of a service."""
    involuntary_switches: Optional[int] = None
    waited_s: Optional[float] = None
    """How long its threads were ready to run and had no CPU, summed over the threads."""

    @property
    def cpu_s(self) -> float:
        return self.user_s + self.system_s

    @property
    def starved_s(self) -> Optional[float]:
        return starved_seconds(self, cores=1)


@dataclass(frozen=True)
class Window:
    """What a side's processes used while the client measured."""

    wall_s: float
    cpu_s: float
    busiest_s: float
    """The CPU time of the thread that had the most."""
    neediest_s: float
    """The most that a thread ran or waited for a CPU."""
    memory_bytes: int
    """Proportional set size, without the kernel's buffers. The larger of the two at the window's ends."""
    sent_bytes: int
    """By the test interface."""
    link_bps: Optional[int]
    """The speed that it has negotiated."""
    waited_s: Optional[float] = None
    """As in `Usage`."""
    cores: Optional[float] = None
    """Of a service: how many CPUs its workers can keep busy."""


def starved_seconds(used: Union[Usage, Window], cores: Optional[float]) -> Optional[float]:
    """Return the wait that other work caused. More threads than `cores` also wait for each other, which is not that."""
    if used.waited_s is None or cores is None:
        return used.waited_s
    return min(used.waited_s, max(used.wall_s * cores - used.cpu_s, 0))


@dataclass(frozen=True)
class Side:
    ready: bool
    exit_code: Optional[int]
    stopped: Optional[Stop]
    report: Optional[Mapping[str, object]]
    """As the endpoint printed it, so any key may be missing or hold anything."""
    stderr: str
    usage: Optional[Usage]
    counters: Optional[Mapping[str, float]]
    hook: Optional[str] = None
    instructions: Optional[int] = None
    """Only where they were counted."""
    window: Optional[Window] = None
    """Only where the client has marked one."""
    unaccounted: Optional[str] = None
    """Why `usage` and `window` have only a part of a service's CPU time, or none of it."""

    def said(self, key: str) -> object:
        return (self.report or {}).get(key)

    def number(self, key: str) -> Optional[float]:
        """Return what it reported, if that is a real number."""
        value = self.said(key)
        is_real = isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < math.inf
        return cast(float, value) if is_real else None

    def count(self, key: str) -> Optional[int]:
        """Return what it reported, if that is a whole number that a table can hold."""
        value = self.number(key)
        return value if isinstance(value, int) and abs(value) < 2**63 else None


@dataclass(frozen=True)
class Trial:
    port: int
    started: float
    client: Side
    server: Side
    elapsed_s: Optional[float] = None
    trial: Optional[int] = None
    """Its number. The trials of a profile have none."""

    @property
    def sides(self) -> tuple[Side, Side]:
        return self.client, self.server

    def side(self, name: str) -> Side:
        return self.client if name == CLIENT else self.server


@dataclass(frozen=True)
class Skipped:
    trial: int
    skipped: str
    """Why it was not started."""


Recorded = Union[Trial, Skipped]


@dataclass(frozen=True)
class Disturbance:
    """It voids the trials from `first` to below `end`."""

    first: int
    end: int
    cause: Cause
    what: str


@dataclass(frozen=True)
class Readings:
    """A host's settings around a slice. What is None was not read, and proves nothing."""

    before: Optional[Settings] = None
    after: Optional[Settings] = None
    disturbed: Sequence[Disturbance] = ()
    proven: Optional[int] = None
    """Only while the slice is not over: the trials below this number have their evidence."""


@dataclass(frozen=True)
class CaptureCounts:
    captured: int
    dropped: int
    secrets: Optional[int] = None


@dataclass(frozen=True)
class Control:
    on_test_link: bool


@dataclass(frozen=True)
class ProfileCounts:
    event: str
    hz: int
    samples: int
    lost: int
    weight: Optional[int] = None
    trials: Optional[int] = None
    granted_hz: Optional[int] = None
    interrupt_s: Optional[float] = None
