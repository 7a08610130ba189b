"""What the controller tells a host to do in one slice."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Optional

from .. import host
from ..model.axis import CLIENT, MIDDLE
from ..model.links import Link
from ..model.packet_faults import PacketFault
from ..model.stacks import Command
from ..model.store import SliceFiles


@dataclass(frozen=True)
class ProgramLaunch:
    """What a stack's own program needs beyond its command. See docs/own-stack.md."""

    variables: Mapping[str, str]
    certificate: str
    rcvbuf: Optional[int]
    cc_names: Mapping[str, str]
    """This maps the program's word for a congestion control to the value of the axis."""
    directory: Optional[str]


@dataclass(frozen=True)
class BrowserLaunch:
    """How to start a browser. The cells for which this is the same share one process."""

    name: str
    prefix: str
    alpn: str
    server_name: str
    roots_file: str = ""
    roots: str = ""
    """The certificates to trust are either in a file of the host, or here in PEM."""
    public_roots_file: str = ""
    """A browser has public roots built in. It must not trust those of this file, unless they are among its `roots`."""
    sends_early_data: bool = True
    """Whether the browser may send early data when it resumes, as it does by default."""


@dataclass(frozen=True)
class PageRequest:
    """What a browser fetches in a trial."""

    path: str
    objects: int
    size: Optional[int]
    """The size of each response, which is not known for a service."""
    exchange: str
    """Cells with the same text here differ at most in their fault, so one warm-up serves them all."""


@dataclass(frozen=True)
class Launch:
    """How to start one side of a cell. The runner adds the port and the files to write."""

    transport: str
    hooks: Mapping[str, Sequence[Command]]
    repeats: bool
    startup_s: float
    deadline_s: float
    hz: int
    argv: Command = ()
    """A service has no command, no prefix and no libraries."""
    program: Optional[ProgramLaunch] = None
    browser: Optional[BrowserLaunch] = None
    page: Optional[PageRequest] = None
    warms_up_by_trial: bool = False
    """Whether the client cannot warm up alone, so that a trial that is not recorded may have to come first."""
    environment: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    libraries: Sequence[str] = ()
    connects_twice: bool = False
    """Whether the timed connection follows another, which fetches a ticket or warms a service up."""
    cores: Optional[int] = None
    """The endpoint gets this many of the host's CPUs, or else all of them."""
    service_port: Optional[int] = None
    """A server that runs already listens here."""
    takes_whole_server: bool = False
    """Whether the trial would take a server that runs already away from its other clients."""
    files: Mapping[str, str] = field(default_factory=dict)
    """These texts are written into the endpoint's working directory, each under its name."""

    @property
    def longest_s(self) -> float:
        return (self.startup_s + self.deadline_s) * (2 if self.connects_twice else 1)


@dataclass(frozen=True)
class PerfTool:
    program: str
    event: str
    keep_data: bool


@dataclass(frozen=True)
class Order:
    run: str
    holder: str
    """The playbook holds the host under this id, which differs from `run` when a run is resumed."""
    side: str
    secret: str
    slice: int
    numbers: Sequence[int]
    """Each trial has a number, and these rise. A resumed slice may skip some, and profiles all have the same."""
    trials: Sequence[int]
    """This is the id of each trial's cell, which is also the key of the next three fields."""
    launches: Mapping[str, Launch]
    peer_kinds: Mapping[str, Mapping[str, str]]
    """On each side, a cell has the name of a class of model/peers.py."""
    skipped: Mapping[str, str]
    """A cell without a launch has the reason why it cannot be started."""
    link: Optional[Link]
    port: int
    runner_port: int
    """An agent listens for the coordinator here, or on any free port if this is 0."""
    address: str
    server_address: str
    interface: str
    cpus: Sequence[int]
    capture: bool
    handshakes_only: bool
    """Whether to capture the handshakes although `capture` is off, because a program cannot describe its own."""
    qlog: bool
    perf: Optional[PerfTool]
    """A slice of profiles has this, and each of its trials stands for a whole profile."""
    is_tuned: bool = True
    """A host that quiclab leaves as it is may lack the tools that read most settings."""
    counted_exchanges: int = 0
    """In a slice that counts instructions, each trial stands for this many exchanges."""
    injects_faults: bool = False
    faults: Mapping[str, PacketFault] = field(default_factory=dict)
    """The fault of each cell that has one."""
    may_hang: Sequence[int] = ()
    """The cells in which a timeout is a finding, and says nothing about the link."""
    server_interface: Optional[str] = None
    """Only a middle host has this. Its `interface` is the one towards the client, and its `address` is empty."""
    hardware_timestamps: bool = True
    """Whether a middle host asks its card for timestamps."""

    @functools.cached_property
    def files(self) -> SliceFiles:
        return SliceFiles(host.STATE / "runs" / self.run, self.slice)

    @functools.cached_property
    def startable(self) -> list[int]:
        """Return the index of each trial that has a launch."""
        return [index for index, cell in enumerate(self.trials) if str(cell) not in self.skipped]

    @property
    def ports(self) -> range:
        """Each trial has its own port, so that a late packet of one never counts for the next."""
        return range(self.port, self.port + len(self.trials))

    @property
    def captures(self) -> bool:
        """Return whether this host captures packets."""
        if self.side == MIDDLE:
            return self.capture
        return self.side == CLIENT and (self.capture or self.handshakes_only)

    @property
    def is_lossy(self) -> bool:
        return bool(self.link and self.link.is_lossy)

    @property
    def one_way_s(self) -> float:
        return (self.link.rtt_ms or 0) / 2000 if self.link else 0

    def why_skipped(self, index: int) -> Optional[str]:
        return self.skipped.get(str(self.trials[index]))

    def fault(self, index: int) -> Optional[PacketFault]:
        return self.faults.get(str(self.trials[index]))

    def launch(self, index: int) -> Launch:
        return self.launches[str(self.trials[index])]

    def peer_kind(self, index: int, side: str) -> str:
        return self.peer_kinds[str(self.trials[index])][side]
