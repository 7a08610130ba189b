"""What the controller tells a host to do in one slice."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Optional

from ..model.links import Link
from ..model.stacks import Command


@dataclass(frozen=True)
class ProgramLaunch:
    """What a stack's own program needs beyond its command. See docs/own-stack.md."""

    variables: Mapping[str, str]
    certificate: str
    rcvbuf: Optional[int]
    cc_names: Mapping[str, str]
    """By the program's word, the value of the axis."""
    directory: Optional[str]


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
    """A service has none, as it has no prefix and no libraries."""
    program: Optional[ProgramLaunch] = None
    environment: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    libraries: Sequence[str] = ()
    resumes: bool = False
    """Whether a connection for a ticket, or to warm a service up, comes before they are ready."""
    cores: Optional[int] = None
    """How many of the host's CPUs it gets, if not all."""
    service_port: Optional[int] = None
    """Where a server listens already. The trial's port is then the client's."""
    is_load: bool = False
    files: Mapping[str, str] = field(default_factory=dict)
    """By name, texts for its working directory."""

    @property
    def longest_s(self) -> float:
        return (self.startup_s + self.deadline_s) * (2 if self.resumes else 1)


@dataclass(frozen=True)
class PerfTool:
    program: str
    event: str
    keep_data: bool


@dataclass(frozen=True)
class Order:
    run: str
    holder: str
    """The id under which the playbook holds the host. A resumed run keeps its own."""
    side: str
    secret: str
    slice: int
    numbers: Sequence[int]
    """The number of each trial, rising. A resumed slice may skip some, and profiles all have the same."""
    trials: Sequence[int]
    """The cell of each trial."""
    launches: Mapping[str, Launch]
    """By the id of a cell."""
    skipped: Mapping[str, str]
    """For each other cell, why it cannot be started."""
    link: Optional[Link]
    port: int
    runner_port: int
    """Where the server's runner listens, or 0 for any free port."""
    address: str
    server_address: str
    interface: str
    cpus: Sequence[int]
    capture: bool
    handshakes_only: bool
    """Without `capture`, whether to capture QUIC's handshakes for a program that cannot describe its own."""
    qlog: bool
    perf: Optional[PerfTool]
    """In a slice of profiles, where each trial stands for a profile."""
    spares_server: bool = False
    """Whether the server is a service, on a host that may have none of quiclab's tools."""
    counted_exchanges: int = 0
    """In a slice that counts instructions, how many exchanges each trial stands for."""
