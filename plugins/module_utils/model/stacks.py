"""What every stack says of itself. peers.py has the kinds of stack, and docs/own-stack.md the keys of its file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Optional

from .axes import AES_NI, KEM, PROTOCOL, SERVICE
from .axis import Axis, Value, Values
from .offers import OFFERS
from .protocols import PROTOCOLS, Protocol, with_alpn
from .values import as_typed

ALWAYS = "always"
"""With this value of `liboqs`, a stack loads whatever it can from liboqs, each algorithm in its usual release."""
ANY = "any"
"""In a stack's file, this word stands for every value of an axis under `supports`."""

Command = Sequence[str]
Source = Mapping[str, str]
"""A source tree has the key `git`, `tarball` or `path`, and `sha256` once it has been fetched."""


@dataclass(frozen=True)
class Stack:
    label: str
    transport: str
    alpn: str
    supports: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The stack's word for each value that it has, by axis and value as typed. An empty mapping means any value."""
    ignores: Sequence[str] = ()
    """The axes that mean nothing to the stack."""
    native: Sequence[str] = ()
    """The post-quantum algorithms that the stack takes from its own TLS library, unless `liboqs` asks otherwise."""
    builtin: Sequence[str] = ()
    """Further algorithms of its own TLS library, which reads their private keys only if they include the seed."""
    liboqs: bool = False
    """Whether the stack can load algorithms from liboqs."""
    pipelines: bool = True
    """Whether the client can send several requests at once over HTTP/1.1."""
    without_aes_ni: Optional[str] = None
    """The value of OPENSSL_ia32cap that turns the AES instructions off."""
    patience: float = 1
    """A slow stack's deadlines are multiplied by this."""
    bytes_per_second: Optional[float] = None
    note: Optional[str] = None
    build: Optional[str] = None
    """The role that builds the stack, if it has another name."""
    libraries: Sequence[str] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    before: Sequence[Command] = ()
    after: Sequence[Command] = ()
    file: Optional[str] = None
    """Only a user's stack has a `file`, a `recipe` and a `tree`."""
    recipe: Optional[Mapping[str, object]] = None
    tree: Optional[Source] = None
    other: Mapping[str, object] = field(default_factory=dict)

    has_server: ClassVar[bool] = True
    times_response: ClassVar[bool] = True
    """Whether the client reports when the response's first and last byte came."""
    is_prebuilt: ClassVar[bool] = False
    """Whether the stack is installed from packages, and not compiled."""
    offers_everything: ClassVar[bool] = False
    """Whether the client offers all of its algorithms, so that a cell's algorithms are what the server accepts."""
    refused_switches: ClassVar[Mapping[str, str]] = {}
    """The switches that a plan with this stack cannot turn on, each with the reason."""
    trial_seconds: ClassVar[float] = 0
    """The usual time that the stack adds to each trial, outside what is measured."""
    launch_seconds: ClassVar[float] = 0
    """The usual time to start a process that then lasts for many trials."""

    @property
    def is_quic(self) -> bool:
        return self.transport == "udp"

    @property
    def protocols(self) -> list[Protocol]:
        """The protocols that the stack speaks. Its own is the first."""
        listed = [PROTOCOLS[name] for name in self.supports.get(PROTOCOL.name, {})]
        return list(dict.fromkeys([with_alpn(self.alpn, self.transport), *listed]))

    def completed(self, asked: Values) -> Values:
        """Return a cell's values with whatever this stack decides as the cell's client."""
        return asked

    def obstacles(self, cell: Values, protocol: Protocol) -> Iterator[str]:
        """Yield each reason why the stack cannot run a cell although it has each of the cell's values."""
        return iter(())

    def knows(self, axis: Axis[Value]) -> bool:
        """Return whether the stack can be told the axis's value, and so has to prove that it applied the value."""
        return not (axis.option and axis.option.optional) or axis.name in self.supports

    def has_own(self, algorithm: str) -> bool:
        """Return whether the stack's TLS library has code of its own for a post-quantum algorithm."""
        return algorithm in self.native or algorithm in self.builtin

    def can_apply(self, axis: Axis[Value], value: Value, side: str) -> bool:
        if value is None or (axis.option and axis.option.for_one_library and not self.knows(axis)):
            return True
        is_usual = value == axis.when_absent
        if axis is PROTOCOL:
            return is_usual or PROTOCOLS[str(value)] in self.protocols
        if axis is KEM and value in OFFERS:
            return self.knows(SERVICE)
        listed = self.supports.get(axis.name)
        if listed and not (axis.follows and is_usual):
            return as_typed(value) in listed
        if is_usual:
            return True
        if axis is AES_NI:
            return self.without_aes_ni is not None
        return not axis.option or side not in axis.option.sides or self.knows(axis)
