"""The capture of one slice of a run."""

from dataclasses import dataclass, field

from ..run import Slice, read_evidence
from . import reading
from .handshake import Bursts, Handshake


@dataclass
class SliceCapture:
    connections: dict[int, list[Handshake]] = field(default_factory=dict)
    """By the server's port."""
    defect: str | None = None
    """Why packets may be missing."""


def dissect(part: Slice, bursts: Bursts) -> SliceCapture:
    path, keylog = part.directory / "capture.pcap", part.directory / "keys.log"
    ports = [record["port"] for record in part.records() if "port" in record]
    if not ports:
        return SliceCapture()
    if not path.is_file():
        return SliceCapture(defect="the slice has no capture.pcap")
    capture = SliceCapture()
    if dropped := read_evidence(part.directory / "capture.json").get("dropped"):
        capture.defect = f"tcpdump dropped {dropped} packets of the slice"
    quic_ports = range(min(ports), max(ports) + 1)
    found, damage = reading.handshakes(path, keylog if keylog.is_file() else None, quic_ports, bursts)
    if damage:
        capture.defect = str(damage).replace(str(path), path.name)
    for handshake in found:
        capture.connections.setdefault(handshake.server_port, []).append(handshake)
    return capture
