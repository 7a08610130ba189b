"""The axes: everything that an experiment can sweep. Each is one entry here, in the order of the columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Optional, TypeVar, Union, cast

from . import service, values
from .values import DEFAULT, Parser, Quantity, choice, count, or_default, size, switch

CLIENT, SERVER = SIDES = ("client", "server")
PINNED = "default"
"""The variant that is built from the pinned packages."""

NONE, EARLY_DATA = "none", "0rtt"
HANDSHAKES, REQUESTS = "handshakes", "requests"
CLOSED, UPLOAD = "closed", "upload"

Value = Union[str, int, bool, None]
"""None where the cell's stacks have no use for the axis."""
Values = Mapping[str, Value]
Kind = TypeVar("Kind", bound=Value, covariant=True)


@dataclass(frozen=True)
class Option:
    """How an endpoint is told the value: as `--NAME VALUE`, unless that is `default`."""

    since: int
    """The version of the endpoint contract that has it. An older endpoint gets it only if its stack declares it."""
    sides: tuple[str, ...] = SIDES
    """Those that must be able to apply it."""
    opt_in: bool = False
    """Whether a stack must declare it in any version."""
    always: bool = False
    """Whether `default` is passed on too."""
    name: Optional[str] = None
    """If it is not that of the axis."""
    comes_with: Optional[str] = None
    """The axis that a stack declares for this one too."""
    spell: Callable[[Any], str] = values.as_typed
    for_one_library: bool = False
    """Whether it switches something that only one library does. The axis is empty for stacks that don't declare it."""


@dataclass(frozen=True)
class Reported:
    """The proof is that these endpoints have the value in their results, under the axis's name."""

    sides: tuple[str, ...] = SIDES
    quic_only: bool = False


@dataclass(frozen=True)
class Observed:
    """The analysis has a check of its own for the axis, which reads this."""

    source: str


@dataclass(frozen=True, eq=False)
class Axis(Generic[Kind]):
    name: str
    label: str
    parse: Optional[Parser]
    """None if a data file or the stacks list its values."""
    default: Kind
    when_absent: Kind
    """What was in effect in runs that predate the axis, and is on a stack that does not know it."""
    proof: Union[Reported, Observed]
    option: Optional[Option] = None
    in_bytes: bool = False
    """Whether its values are shown with a unit such as KiB."""
    catalogue: Optional[str] = None
    """The list in files/algorithms.yml that has its values."""
    follows: Optional[str] = None
    """The axis whose value `default` stands for."""
    unit: Optional[str] = None
    """One of those of its `Quantity`, for a figure."""
    quantity: Optional[Quantity] = None

    def of(self, recorded: Values) -> Kind:
        return cast(Kind, recorded.get(self.name, self.when_absent))

    def in_effect(self, recorded: Values) -> Value:
        value = self.of(recorded)
        return AXES[self.follows].in_effect(recorded) if self.follows and value == DEFAULT else value

    def number(self, value: Value) -> Optional[float]:
        """Return where a value lies on a line, in `unit`."""
        if self.quantity and self.unit and isinstance(value, str) and value != DEFAULT:
            return self.quantity.number(value) / self.quantity.units[self.unit]
        return value if type(value) is int else None

    def spelled(self, value: Value) -> str:
        """Return a value as a user would type it."""
        return values.spelled_size(value) if self.in_bytes and isinstance(value, int) else values.as_typed(value)


BUFFER_BYTES = size(8 * 1024, 1 << 30)
MTU_BYTES = size(1280, 65535)
RTT_MS = Quantity({"s": 1000, "ms": 1}, "200ms", 0, 10_000)
LOSS_PERCENT = Quantity({"%": 1}, "10%", 0, 50)
RATE_BPS = Quantity({"Gbit": 10**9, "Mbit": 10**6, "kbit": 1000}, "1Mbit", 100_000, 10**10)
DURATION_MS = Quantity({"min": 60_000, "s": 1000, "ms": 1}, "60s", 10, 3_600_000)
_ARRIVALS = values.rate(1, 10_000_000, CLOSED)

_CODE_POINT = Observed("the code points in the results and the capture")
_SETTINGS = Observed("the settings that the hosts read back")
_PROBE = Observed("the probe of the link")
_BUILDS = Observed("the builds' records")
_CHAIN = Observed("the certificates that the client verified")
_OVER_QUIC = Reported(quic_only=True)

IMPL: Axis[str] = Axis("impl", "Stack", None, default="quiche", when_absent="quiche", proof=_BUILDS)
KEM: Axis[str] = Axis(
    "kem", "Key exchange", None, "x25519", when_absent="x25519", proof=_CODE_POINT, option=Option(1), catalogue="kem"
)
SIG: Axis[Optional[str]] = Axis(
    "sig", "Signature", None, "rsa2048", when_absent="rsa2048", proof=_CODE_POINT, option=Option(1), catalogue="sig"
)
CIPHER: Axis[str] = Axis(
    "cipher", "Cipher", None, "aes128", when_absent="aes128", proof=_CODE_POINT, option=Option(1), catalogue="cipher"
)
LIBOQS: Axis[Optional[str]] = Axis(
    "liboqs", "liboqs release", None, default=DEFAULT, when_absent=None, proof=Observed("the providers in the results")
)
RETRY: Axis[Optional[bool]] = Axis(
    "retry", "Retry", switch, default=False, when_absent=False, proof=Reported((SERVER,), True), option=Option(1)
)
INITIAL_SIZE: Axis[Value] = Axis(
    "initial_size",
    "Size of the first flight",
    or_default(size(1200, 65536)),
    default=DEFAULT,
    when_absent=DEFAULT,
    proof=Observed("the client's first_flight_bytes"),
    option=Option(1),
    in_bytes=True,
)
SIZE: Axis[Optional[int]] = Axis(
    "size",
    "Size of the payload",
    size(1, 1 << 40),
    default=1,
    when_absent=1,
    proof=Observed("the verified payload"),
    option=Option(1),
    in_bytes=True,
)
HP: Axis[Optional[str]] = Axis(
    "hp",
    "Header protection",
    choice([DEFAULT, "off", "aes", "chacha20"], {"false": "off"}),
    default=DEFAULT,
    when_absent=DEFAULT,
    proof=_OVER_QUIC,
    option=Option(1, always=True),
)
MTU: Axis[int] = Axis("mtu", "MTU", MTU_BYTES, default=1500, when_absent=1500, proof=_SETTINGS)
OFFLOAD: Axis[str] = Axis("offload", "Offloads", values.offloads, default=DEFAULT, when_absent=DEFAULT, proof=_SETTINGS)
RCVBUF: Axis[Value] = Axis(
    "rcvbuf",
    "Receive buffer",
    or_default(BUFFER_BYTES),
    default=6656 * 1024,
    when_absent=DEFAULT,
    proof=Reported(),
    option=Option(1),
    in_bytes=True,
)
SNDBUF: Axis[Value] = Axis(
    "sndbuf",
    "Send buffer",
    or_default(BUFFER_BYTES),
    default=DEFAULT,
    when_absent=DEFAULT,
    proof=Reported(),
    option=Option(1),
    in_bytes=True,
)
IO: Axis[Optional[str]] = Axis(
    "io",
    "System calls",
    choice(["batched", "plain"]),
    default="batched",
    when_absent="batched",
    proof=_OVER_QUIC,
    option=Option(1),
)
CC: Axis[Optional[str]] = Axis(
    "cc",
    "Congestion control",
    choice(["cubic", "reno", "bbr"]),
    default="cubic",
    when_absent="cubic",
    proof=Reported(),
    option=Option(1),
)
AES_NI: Axis[bool] = Axis("aes_ni", "AES instructions", switch, default=True, when_absent=True, proof=Reported())
BUILD: Axis[str] = Axis(
    "build", "Compiler flags", choice(["generic", "native"]), default="generic", when_absent="generic", proof=_BUILDS
)
LINK: Axis[str] = Axis("link", "Link", None, default="direct", when_absent="direct", proof=_PROBE)
RTT: Axis[Optional[str]] = Axis(
    "rtt", "RTT", or_default(RTT_MS), default=DEFAULT, when_absent=None, proof=_PROBE, unit="ms", quantity=RTT_MS
)
LOSS: Axis[Optional[str]] = Axis(
    "loss",
    "Loss",
    or_default(LOSS_PERCENT),
    default=DEFAULT,
    when_absent=None,
    proof=_PROBE,
    unit="%",
    quantity=LOSS_PERCENT,
)
RATE: Axis[Optional[str]] = Axis(
    "rate",
    "Rate",
    or_default(RATE_BPS),
    default=DEFAULT,
    when_absent=None,
    proof=_PROBE,
    unit="Mbit",
    quantity=RATE_BPS,
)
CHAIN: Axis[Optional[int]] = Axis(
    "chain", "Certificates in the chain", count(1, 8), default=1, when_absent=1, proof=Reported()
)
FLUSH: Axis[str] = Axis(
    "flush",
    "Flushing of the server's flight",
    choice([DEFAULT, "early"]),
    default=DEFAULT,
    when_absent=DEFAULT,
    proof=Reported((SERVER,)),
    option=Option(1, sides=(SERVER,), opt_in=True),
)
INITCWND: Axis[Union[int, str]] = Axis(
    "initcwnd",
    "Initial congestion window",
    or_default(count(2, 1000)),
    default=DEFAULT,
    when_absent=DEFAULT,
    proof=Reported((SERVER,)),
    option=Option(1, opt_in=True),
)
DURATION: Axis[str] = Axis(
    "duration",
    "Duration",
    or_default(DURATION_MS),
    default=DEFAULT,
    when_absent=DEFAULT,
    proof=Observed("the handshakes that both endpoints count"),
    unit="s",
    quantity=DURATION_MS,
    option=Option(1, opt_in=True, name="duration_ms", spell=lambda text: str(round(DURATION_MS.number(text)))),
)
VARIANT: Axis[str] = Axis("variant", "Sources", values.variant, default=PINNED, when_absent=PINNED, proof=_BUILDS)
RESUMPTION: Axis[str] = Axis(
    "resumption",
    "Resumption",
    choice([NONE, "psk", EARLY_DATA], {"false": NONE, "off": NONE, "zerortt": EARLY_DATA}),
    default=NONE,
    when_absent=NONE,
    proof=Observed("resumed and early_data in the results and the capture"),
    option=Option(2),
)


def _follower(name: str, label: str, follows: Axis[Value], proof: Observed) -> Axis[Optional[str]]:
    return Axis(
        name, label, None, DEFAULT, DEFAULT, proof, Option(2), catalogue=follows.catalogue, follows=follows.name
    )


KEY_SHARE = _follower("key_share", "The client's key share", KEM, _CODE_POINT)
CLIENT_SIG: Axis[str] = Axis(
    "client_sig", "The client's signature", None, NONE, NONE, proof=_CODE_POINT, option=Option(2), catalogue="sig"
)
ISSUER_SIG = _follower("issuer_sig", "The intermediates' signature", SIG, _CHAIN)
ROOT_SIG = _follower("root_sig", "The root's signature", ISSUER_SIG, _CHAIN)
SCTS: Axis[Optional[int]] = Axis("scts", "Certificate timestamps", count(0, 8), default=0, when_absent=0, proof=_CHAIN)
CERT_PADDING: Axis[Optional[int]] = Axis(
    "cert_padding", "Padding of the leaf", size(0, 256 << 10), default=0, when_absent=0, proof=_CHAIN, in_bytes=True
)
CERT_DIR: Axis[Optional[str]] = Axis("cert_dir", "Own certificate", None, default=None, when_absent=None, proof=_CHAIN)
DIRECTION: Axis[str] = Axis(
    "direction",
    "Direction",
    choice(["download", UPLOAD]),
    default="download",
    when_absent="download",
    proof=Reported(),
    option=Option(3, opt_in=True),
)

_COUNTS = Observed("the counts in the client's result")
_OF_A_LOAD = Option(3, opt_in=True, comes_with="workload")
WORKLOAD: Axis[Optional[str]] = Axis(
    "workload", "Workload", choice([HANDSHAKES, REQUESTS]), None, None, _COUNTS, Option(3, opt_in=True)
)
CONNECTIONS: Axis[Optional[int]] = Axis("connections", "Connections", count(1, 10**6), None, None, _COUNTS, _OF_A_LOAD)
STREAMS: Axis[Optional[int]] = Axis("streams", "Requests at once", count(1, 1000), None, None, _COUNTS, _OF_A_LOAD)
ARRIVAL: Axis[Optional[str]] = Axis("arrival", "Offered rate", _ARRIVALS, None, None, _COUNTS, _OF_A_LOAD)
WORKERS: Axis[Optional[int]] = Axis("workers", "Workers", count(1, 1024), None, None, Reported((SERVER,)), _OF_A_LOAD)
SERVICE: Axis[Optional[str]] = Axis(
    "service",
    "Service",
    service.parse,
    default=None,
    when_absent=None,
    proof=Observed("the certificate's name, and the processes that own the port"),
    option=Option(3, (CLIENT,), opt_in=True),
)
SERVICE_CA: Axis[Optional[str]] = Axis("service_ca", "The service's CA", None, None, None, proof=_CHAIN)
HEX_DUMP: Axis[Optional[bool]] = Axis(
    "hex_dump",
    "LSQUIC's hex dump",
    switch,
    default=False,
    when_absent=False,
    proof=Reported(),
    option=Option(3, opt_in=True, for_one_library=True),
)

AXES: dict[str, Axis[Value]] = {each.name: each for each in list(globals().values()) if isinstance(each, Axis)}
CONTRACT_VERSION = max(axis.option.since for axis in AXES.values() if axis.option)

PAIR = "pair"
"""A further column, where every pair of hosts repeats every cell. It cannot be swept by name."""
CODE_POINT_KEYS = {KEM.name: "group_id", SIG.name: "signature_id", CIPHER.name: "cipher_id"}
"""By axis of algorithms, the option and the result's key that have the code point."""
HANDSHAKE_ALGORITHMS = (KEM, SIG, KEY_SHARE, ISSUER_SIG, ROOT_SIG, CLIENT_SIG)
"""The axes whose algorithm a TLS library may have to load."""
SERVERS_OWN = (
    *(SIG, ISSUER_SIG, ROOT_SIG, CLIENT_SIG, CHAIN, SCTS, CERT_PADDING, CERT_DIR),
    *(RETRY, FLUSH, INITCWND, CC, HP, AES_NI, SIZE, DIRECTION, WORKERS),
)
"""The axes that it takes a server of quiclab's to apply. A service has them its own way, and its cell has None."""
LINK_PARAMETERS = (RTT.name, LOSS.name, RATE.name)

CONDITIONS = (
    (LINK.name, *LINK_PARAMETERS),
    *((axis.name,) for axis in (SIZE, MTU, OFFLOAD, CONNECTIONS, STREAMS, ARRIVAL, WORKERS, WORKLOAD, DIRECTION)),
)
"""What a ratio's two cells share, unless nothing else is swept."""
SUBJECTS = (
    (VARIANT.name,),
    tuple(axis.name for axis in (KEM, SIG, LIBOQS, KEY_SHARE, ISSUER_SIG, ROOT_SIG, CERT_DIR)),
    (CIPHER.name, HP.name),
    (SERVICE.name, SERVICE_CA.name),
)
"""What a ratio is about, in order of preference. Each other axis follows as a group of its own."""


def algorithms_of(recorded: Values) -> dict[str, str]:
    """Return by axis the key exchanges and signatures, without one that only follows another axis."""
    named = {axis.name: axis.of(recorded) for axis in HANDSHAKE_ALGORITHMS}
    return {name: value for name, value in named.items() if value and value not in (DEFAULT, NONE)}


def arrival_of(recorded: Values) -> Optional[float]:
    """Return the requests a second that are offered whatever the server does."""
    arrival = ARRIVAL.of(recorded)
    return float(arrival.removesuffix("/s")) if arrival and arrival != CLOSED else None


def distinguishing(recorded: Values) -> dict[str, Value]:
    """Return the values that identify a cell across runs: the same whether or not a run predates an axis."""
    return {
        name: value
        for name, value in recorded.items()
        if value not in (None, DEFAULT) and (name not in AXES or value != AXES[name].when_absent)
    }
