"""What a stack can do. docs/own-stack.md describes the keys of a stack's file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Optional

from .axes import AES_NI, Axis, Value
from .values import as_typed

ALWAYS = "always"
"""The value of `liboqs` with which a stack loads whatever it can from liboqs, each algorithm in its usual release."""

Command = Sequence[str]
Source = Mapping[str, str]
"""A tree: `git`, `tarball` or `path`, and once it is fetched its `sha256`."""


@dataclass(frozen=True)
class Stack:
    label: str
    transport: str
    alpn: str
    contract: int = 1
    """The version of the endpoint contract that it follows."""
    liboqs: bool = False
    native: Sequence[str] = ()
    """The post-quantum algorithms that it takes from its own TLS library, unless `liboqs` asks for liboqs's."""
    builtin: Sequence[str] = ()
    """Further ones that its TLS library has itself. That reads the private key of such a one only with its seed."""
    features: Sequence[str] = ()
    supports: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By axis and value as typed, the word that its program has for it."""
    ignores: Sequence[str] = ()
    reports: Sequence[str] = ()
    load_client: Optional[str] = None
    """The stack whose client stands in for its own in a load."""
    single_use_tickets: bool = False
    """Whether its client resumes only once with a ticket."""
    replaceable: bool = False
    """Whether a user's stack may have its name, as some had before it came."""
    without_aes_ni: Optional[str] = None
    patience: float = 1
    bytes_per_second: Optional[float] = None
    note: Optional[str] = None
    build: Optional[str] = None
    libraries: Sequence[str] = ()
    client: Optional[Command] = None
    server: Optional[Command] = None
    environment: Mapping[str, str] = field(default_factory=dict)
    before: Sequence[Command] = ()
    after: Sequence[Command] = ()
    interop: bool = False
    testcase: Optional[str] = None
    file: Optional[str] = None
    """Of a user's stack, like `recipe` and `tree`."""
    recipe: Optional[Mapping[str, object]] = None
    tree: Optional[Source] = None
    other: Mapping[str, object] = field(default_factory=dict)

    @property
    def is_program(self) -> bool:
        """Whether it has plain commands, in place of an endpoint that follows the contract."""
        return self.client is not None

    @property
    def is_quic(self) -> bool:
        return self.transport == "udp"

    def has_own(self, algorithm: str) -> bool:
        """Return whether its TLS library has code of its own for a post-quantum algorithm."""
        return algorithm in self.native or algorithm in self.builtin

    def declares(self, axis: Axis[Value]) -> bool:
        name = (axis.option and axis.option.comes_with) or axis.name
        return name in self.features or name in self.supports

    def knows(self, axis: Axis[Value]) -> bool:
        """Whether its endpoint is given the axis's option, and has to prove the value."""
        if axis.option and axis.option.for_one_library:
            return self.declares(axis)
        return not axis.option or axis.option.since <= self.contract or self.declares(axis)

    def can_apply(self, axis: Axis[Value], value: Value, side: str) -> bool:
        if value is None or (axis.option and axis.option.for_one_library and not self.declares(axis)):
            return True
        if axis.name in self.supports and not (axis.follows and value == axis.when_absent):
            return as_typed(value) in self.supports[axis.name]
        if value == axis.when_absent:
            return True
        if axis is AES_NI:
            return self.without_aes_ni is not None
        if axis.option and side in axis.option.sides:
            return self.declares(axis) if axis.option.opt_in else self.knows(axis)
        return True
