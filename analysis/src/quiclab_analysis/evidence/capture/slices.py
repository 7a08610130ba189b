"""The capture of one slice of a run."""

import re
from dataclasses import dataclass, field

from ...model import limits
from ...model.axes import MTU
from ...model.store import StoredSlice
from ...model.trials import Trial
from ..run import Run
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
    """By the trial's port, which is the server's, or with a service the client's."""
    defect: str | None = None
    """Why packets may be missing."""
    lacks: str | None = None
    """Why nothing that it shows can be relied on."""
    cut_off: bool = False
    """Whether tcpdump ended before the slice did."""
    oversized: dict[int, str] = field(default_factory=dict)
    """By the same port, the side whose packets did not fit the MTU."""


def key_log_fault(run: Run, part: StoredSlice) -> str | None:
    """Without its secrets, a handshake's packets would be counted differently."""
    path, expected, counts = part.client.key_log, 0, part.client.capture_counts.read_if_whole()
    secrets = limits.KEY_LOG.read(path) if path.exists() else b""
    if counts and counts.secrets is not None:
        found, expected = secrets.count(b"\n"), counts.secrets
    else:
        found = len(_HANDSHAKE_SECRET.findall(secrets))
        for number, trial in part.proven_trials():
            # A user's client may never have written any.
            built_in = not run.stacks[run.cell_of(number).client].recipe
            if built_in and isinstance(trial, Trial) and trial.client.exit_code == 0:
                expected += 2 * min(trial.client.count("handshakes") or 1, CAPTURED_HANDSHAKES)
    if found >= expected:
        return None
    return f"{path.name} has {found} of {expected} secrets" if path.is_file() else f"{path.name} is missing"


def dissect(run: Run, part: StoredSlice, bursts: Bursts) -> SliceCapture:
    path, keylog = part.client.capture, part.client.key_log
    ports = [trial.port for _, trial in part.proven_trials() if isinstance(trial, Trial)]
    if not ports:
        return SliceCapture()
    if not path.is_file():
        return SliceCapture(lacks=f"the slice has no {path.name}")
    if fault := key_log_fault(run, part):
        return SliceCapture(lacks=f"the slice's {fault}")
    counts = part.client.capture_counts.read_if_whole()
    capture = SliceCapture(cut_off=not counts)
    if counts and counts.dropped:
        capture.defect = f"tcpdump dropped {counts.dropped} packets of the slice"
    quic_ports = range(min(ports), max(ports) + 1)
    found, damage = reading.handshakes(path, keylog if keylog.is_file() else None, quic_ports, bursts)
    if damage:
        capture.defect = str(damage).replace(str(path), path.name)
    for handshake in found:
        port = handshake.server_port if handshake.server_port in quic_ports else handshake.client_port
        capture.connections.setdefault(port, []).append(handshake)
    if not damage:
        unread = set(ports) - {port for port, some in capture.connections.items() if any(h.finished_at for h in some)}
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


def _may_refuse_packets(run: Run, part: StoredSlice) -> bool:
    """A program does not know a small MTU. The kernel refuses its larger packets, whose numbers are then missing."""
    cells = [cell for cell in run.cells if cell.block == part.planned.block]
    return any(run.plan.has_program(cell) and cell[MTU] < MTU.default and not run.is_lossy(cell) for cell in cells)
