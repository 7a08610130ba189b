"""The capture of one slice of a run."""

import re
from dataclasses import dataclass, field

from ..run import USUAL_MTU, Run, Slice, read_evidence
from . import reading, tshark
from .handshake import Handshake
from .timeline import Bursts

# Of the handshakes of a `duration`.
CAPTURED_HANDSHAKES = 100
_MOST_REFUSED = 64
_HANDSHAKE_SECRET = re.compile(rb"(CLIENT|SERVER)_HANDSHAKE_TRAFFIC_SECRET \w+ (\w{64}|\w{96})\n")


@dataclass
class SliceCapture:
    connections: dict[int, list[Handshake]] = field(default_factory=dict)
    """By the server's port."""
    defect: str | None = None
    """Why packets may be missing."""
    lacks: str | None = None
    """Why nothing that it shows can be relied on."""
    cut_off: bool = False
    """Whether tcpdump ended before the slice did."""
    oversized: dict[int, str] = field(default_factory=dict)
    """By the server's port, the side whose packets did not fit the MTU."""


def key_log_fault(run: Run, part: Slice) -> str | None:
    """Without its secrets, a handshake's packets would be counted differently."""
    path, expected = part.directory / "keys.log", 0
    secrets = path.read_bytes() if path.is_file() else b""
    if (written := read_evidence(part.directory / "capture.json").get("secrets")) is not None:
        found, expected = secrets.count(b"\n"), written
    else:
        found = len(_HANDSHAKE_SECRET.findall(secrets))
        for record in part.records():
            # A user's client may never have written any.
            built_in = "recipe" not in run.stacks[run.cells[run.trials[record["trial"]][0]].client]
            if built_in and record.get("client", {}).get("exit_code") == 0:
                expected += 2 * min((record["client"]["report"] or {}).get("handshakes", 1), CAPTURED_HANDSHAKES)
    if found >= expected:
        return None
    return f"keys.log has {found} of {expected} secrets" if path.is_file() else "keys.log is missing"


def dissect(run: Run, part: Slice, bursts: Bursts) -> SliceCapture:
    path, keylog = part.directory / "capture.pcap", part.directory / "keys.log"
    ports = [record["port"] for record in part.records() if "port" in record]
    if not ports:
        return SliceCapture()
    if not path.is_file():
        return SliceCapture(lacks="the slice has no capture.pcap")
    if fault := key_log_fault(run, part):
        return SliceCapture(lacks=f"the slice's {fault}")
    counts = read_evidence(part.directory / "capture.json")
    capture = SliceCapture(cut_off=not counts)
    if dropped := counts.get("dropped"):
        capture.defect = f"tcpdump dropped {dropped} packets of the slice"
    quic_ports = range(min(ports), max(ports) + 1)
    found, damage = reading.handshakes(path, keylog if keylog.is_file() else None, quic_ports, bursts)
    if damage:
        capture.defect = str(damage).replace(str(path), path.name)
    for handshake in found:
        capture.connections.setdefault(handshake.server_port, []).append(handshake)
    if not damage:
        unread = set(ports) - {handshake.server_port for handshake in found if handshake.finished_at}
        senders = [ends for ends in (tshark.fragmented(path) if unread else ()) if not unread.isdisjoint(ends)]
        if _may_refuse_packets(run, part) and not capture.defect:
            senders += [
                ends
                for ends, number in tshark.first_initials(path, quic_ports).items()
                # Some stacks count from one, and some from a large random number.
                if (1 if unread.isdisjoint(ends) else 0) < number < _MOST_REFUSED
            ]
        for source, destination in senders:
            side, port = ("server", source) if source in ports else ("client", destination)
            capture.oversized.setdefault(port, side)
    return capture


def _may_refuse_packets(run: Run, part: Slice) -> bool:
    """A program does not know a small MTU. The kernel refuses its larger packets, whose numbers are then missing."""
    cells = [cell for cell in run.cells if cell.block == part.block]
    return any(run.has_program(cell) and cell.axes["mtu"] < USUAL_MTU and not run.is_lossy(cell) for cell in cells)
