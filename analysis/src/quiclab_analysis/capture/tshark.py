"""Runs tshark over a capture, and reads the fields that it prints."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

from ..errors import AnalysisError

_UDP_HEADER = 8
# The `random` that makes a ServerHello a HelloRetryRequest (RFC 8446, section 4.1.3).
_HELLO_RETRY = "cf21ad74e59a6111be1d8c021e65b891c2a211167abb8c5e079e09e2c8a8339c"
_CLIENT_HELLO, _SERVER_HELLO, _CERTIFICATE_VERIFY, _FINISHED = "1", "2", "15", "20"
_ACK_FRAMES = {"2", "3"}
_PLACE = ("ip.src", "ip.dst", "ipv6.src", "ipv6.dst", "udp.srcport", "udp.dstport", "tcp.srcport", "tcp.dstport")
_QUIC = ("connection.number", "header_form", "frame_type", "crypto.length", "retransmission")
_TOKENS = ("retry_token", "token_length")
_TLS = ("type", "random", "ciphersuite", "server_named_curve", "sig_hash_alg", "extensions_alpn_str")
_KEY_SHARE = "tls.handshake.extensions_key_share_group"
_WANTED_SHARE = "tls.handshake.extensions_key_share_selected_group"
FIELDS = (
    *("frame.time_epoch", *_PLACE, "udp.length", "tcp.len", "tcp.stream", "tcp.analysis.retransmission"),
    *("tcp.flags.syn", "frame.number"),
    *(f"quic.{name}" for name in (*_QUIC, *_TOKENS)),
    *(f"tls.handshake.{name}" for name in _TLS),
    *(_KEY_SHARE, _WANTED_SHARE, "tls.record.content_type", "tls.record.opaque_type"),
)
_PREFERENCES = (
    # Without these, a port that is registered for another protocol hides QUIC or TLS.
    *("udp.try_heuristic_first:TRUE", "tcp.try_heuristic_first:TRUE"),
    "tcp.reassemble_out_of_order:TRUE",
)

Address = tuple[str, int]


class UnreadableError(AnalysisError):
    """tshark gave up on the file. The packets before this error are good."""


@dataclass(slots=True)
class Packet:
    """One UDP datagram or TCP segment."""

    time_ns: int
    source: Address
    destination: Address
    size: int
    """The UDP or TCP payload."""
    is_udp: bool = True
    stream: str = ""
    """tshark's number for the connection, where it has one."""
    opens: bool = False
    """A TLS handshake record, or a QUIC long header with CRYPTO data."""
    handshake_data: bool = False
    protected_data: bool = False
    """A 1-RTT packet of QUIC, or an encrypted record that tshark could not read."""
    acknowledges: bool = False
    client_hello: bool = False
    server_hello: bool = False
    hello_retry: bool = False
    finished: bool = False
    retry: bool = False
    tokenless: bool = False
    """An Initial packet that answers no Retry."""
    set_aside: bool = False
    """tshark read the rest of the connection without it."""
    repeated: bool = False
    syn: bool = False
    frame: int = 0
    group_id: int | None = None
    cipher_id: int | None = None
    signature_id: int | None = None
    alpn: str | None = None


def read(capture: Path, keylog: Path | None = None, quic_ports: range | None = None) -> Iterator[Packet]:
    """Every UDP and TCP packet of a file, from one run of tshark."""
    wanted = "(udp or tcp) and not icmp and not icmpv6"
    return filter(
        None, map(parse, _lines(capture, keylog, quic_ports, wanted, ["-Tfields", *(f"-e{name}" for name in FIELDS)]))
    )


def without(capture: Path, frames: Iterable[int], copy: Path) -> Path:
    list(_lines(capture, None, None, f"not frame.number in {{{','.join(map(str, frames))}}}", ["-w", str(copy)]))
    return copy


def _lines(
    capture: Path, keylog: Path | None, quic_ports: range | None, wanted: str, form: Iterable[str]
) -> Iterator[str]:
    argv = ["tshark", "-n", "-r", str(capture.absolute()), "-Y", wanted]
    argv += [*form, *(f"-o{setting}" for setting in _PREFERENCES)]
    if keylog:
        argv.append(f"-otls.keylog_file:{keylog.absolute()}")
    if quic_ports:
        argv += ["-d", f"udp.port=={quic_ports[0]}-{quic_ports[-1]},quic"]
    with tempfile.TemporaryDirectory() as empty, tempfile.TemporaryFile("w+", errors="replace") as complaints:
        # The user's own Wireshark preferences must not change a result.
        environment = {**os.environ, "WIRESHARK_CONFIG_DIR": empty, "LC_ALL": "C.UTF-8"}
        try:
            process = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=complaints, text=True, env=environment)
        except FileNotFoundError:
            raise AnalysisError("reading a capture needs tshark 4.0 or later. Install Debian's tshark.") from None
        with process:
            yield from process.stdout or ()
        if process.returncode:
            complaints.seek(0)
            raise _error(capture, complaints.read(), process.returncode)


def _error(capture: Path, complaint: str, code: int) -> AnalysisError:
    if "cut short" in complaint:
        return UnreadableError(f"{capture} is cut off in the middle of a packet")
    if "isn't a capture file" in complaint:
        return UnreadableError(f"{capture} is not a capture: expected pcap or pcapng")
    words = " ".join(line for line in complaint.splitlines() if not line.startswith("Running as user"))
    kind = UnreadableError if "damaged or corrupt" in complaint else AnalysisError
    return kind(f"tshark could not read {capture} (exit code {code}): {words}")


def _last(values: str) -> str:
    """In a tunnel, the innermost header's."""
    return values.rpartition(",")[2]


def _code_point(values: str) -> int | None:
    return int(values.partition(",")[0], 0) if values else None


def parse(line: str) -> Packet | None:
    """One line of FIELDS. None for a packet whose headers were not captured whole."""
    field = dict(zip(FIELDS, line.rstrip("\n").split("\t"), strict=True))
    transport = "tcp" if field["tcp.srcport"] else "udp"
    network = "ipv6" if field["ipv6.src"] else "ip"
    length = _last(field["tcp.len" if transport == "tcp" else "udp.length"])
    if not (length and field[f"{transport}.dstport"] and field["frame.time_epoch"]):
        return None
    source, destination = (
        (_last(field[f"{network}.{end}"]), int(_last(field[f"{transport}.{end}port"]))) for end in ("src", "dst")
    )
    packet = Packet(int(Decimal(field["frame.time_epoch"]).scaleb(9)), source, destination, int(length))
    packet.frame = int(field["frame.number"] or 0)
    if transport == "udp":
        _add_quic(packet, field)
    else:
        _add_tcp(packet, field)
    if field["tls.handshake.type"]:
        _add_messages(packet, field)
    return packet


def _add_quic(packet: Packet, field: dict[str, str]) -> None:
    # tshark 4.2 and later print flags as words.
    forms = field["quic.header_form"].replace("True", "1").replace("False", "0").split(",")
    packet.size -= _UDP_HEADER
    packet.stream = _last(field["quic.connection.number"])
    packet.opens = packet.handshake_data = "1" in forms and bool(field["quic.crypto.length"])
    packet.protected_data = "0" in forms
    packet.acknowledges = not _ACK_FRAMES.isdisjoint(field["quic.frame_type"].split(","))
    packet.retry = bool(field["quic.retry_token"])
    packet.tokenless = field["quic.token_length"].startswith("0")
    packet.repeated = bool(field["quic.retransmission"])


def _add_tcp(packet: Packet, field: dict[str, str]) -> None:
    packet.is_udp = False
    packet.syn = _last(field["tcp.flags.syn"]) in ("1", "True")
    packet.stream = _last(field["tcp.stream"])
    packet.opens = bool(field["tls.handshake.type"])
    packet.handshake_data = packet.size > 0
    packet.protected_data = bool(field["tls.record.opaque_type"]) or "23" in field["tls.record.content_type"]
    packet.repeated = bool(field["tcp.analysis.retransmission"])


def _add_messages(packet: Packet, field: dict[str, str]) -> None:
    messages = field["tls.handshake.type"].split(",")
    packet.client_hello = _CLIENT_HELLO in messages
    packet.hello_retry = _HELLO_RETRY in field["tls.handshake.random"]
    packet.server_hello = _SERVER_HELLO in messages and not packet.hello_retry
    packet.finished = _FINISHED in messages
    packet.group_id = _code_point(
        field[_KEY_SHARE] or field[_WANTED_SHARE] or field["tls.handshake.server_named_curve"]
    )
    packet.alpn = field["tls.handshake.extensions_alpn_str"] or None
    if _CERTIFICATE_VERIFY in messages:
        packet.signature_id = _code_point(_last(field["tls.handshake.sig_hash_alg"]))
    if _SERVER_HELLO in messages:
        packet.cipher_id = _code_point(field["tls.handshake.ciphersuite"])
