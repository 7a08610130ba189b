"""Runs tcpdump once for a whole slice, or once for a trial where only the handshake of a TCP transfer is wanted."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator
from functools import partial

from .. import emulation, settings
from ..model.store import SliceFiles
from ..model.trials import CaptureCounts
from . import tcpdump
from .order import Order
from .reachability import SOURCE_PORT

LONGEST_SECONDS = 3 * tcpdump.PATIENCE_SECONDS
"""Starting or ending a capture takes at most this long."""
_LARGEST_BATCH = 65535
# A client with a `duration` connects from these ports after its first hundred handshakes.
_UNCAPTURED_PORTS = "61000-64999"
TICKET_PORT = 65000
"""A client that resumes connects from this port for its ticket, and so does a browser that warms up."""
WARM_UPS_TICKET_PORT = 65001
"""A warm-up that resumes fetches its ticket from this port, because a QUIC server tells connections by their ports."""
# This many packets hold the handshake of the longest chain, with its acknowledgements.
_OPENING_PACKETS = 160
_FILE_HEADER = 24


def trials_filter(order: Order, server_ports: Collection[int]) -> str:
    """Return tcpdump's filter for the timed connections of a slice."""
    ports, terms = f"{order.ports[0]}-{order.ports[-1]}", []
    for server, client in (("src", "dst"), ("dst", "src")):
        at_server = f"{server} host {order.server_address}"
        trials = f"{at_server} and {server} portrange {ports} and not {client} port {SOURCE_PORT}"
        if any(launch.repeats for launch in order.launches.values()):
            trials += f" and not tcp {client} portrange {_UNCAPTURED_PORTS}"
        if any(launch.connects_twice or launch.warms_up_by_trial for launch in order.launches.values()):
            trials += f" and not {client} portrange {TICKET_PORT}-{WARM_UPS_TICKET_PORT}"
        terms.append(trials)
        # Where the server has a port of its own, the trial's port is the client's.
        for port in sorted(set(server_ports) - set(order.ports)):
            terms.append(f"{at_server} and {server} port {port} and {client} portrange {ports}")
    wanted = " or ".join(f"({term})" for term in terms)
    if not order.handshakes_only:
        return wanted
    # The first bit of a datagram tells QUIC's long header.
    first_byte = "ip6[48]" if ":" in order.server_address else "udp[8]"
    return f"({wanted}) and udp and {first_byte} & 0x80 != 0"


def largest_packet(order: Order) -> int:
    # The offloads stay on for a transfer, and a batch then comes as one packet.
    return _LARGEST_BATCH if order.handshakes_only else int(settings.read(order.interface)["mtu"])


def _conclude(files: SliceFiles, counts: CaptureCounts) -> None:
    with files.capture.open("ab") as whole:
        for part in sorted(files.directory.glob("opening-*.pcap")):
            whole.write(part.read_bytes()[_FILE_HEADER:])
            part.unlink()
    files.capture_counts.write(CaptureCounts(counts.captured, counts.dropped, files.count_secrets()))


@contextlib.contextmanager
def capturing(order: Order, server_ports: Collection[int]) -> Iterator[Callable[[], None]]:
    """Yield a function that raises if a capture has ended."""
    files, device, wanted = order.files, emulation.capture_device(order.interface), trials_filter(order, server_ports)
    largest = largest_packet(order)
    recordings = [tcpdump.recording(device, files.capture, largest, [wanted], partial(_conclude, files))]
    # The last capture ends first, so a slice that has the counts of the usual capture has those of the outer one too.
    if order.injects_faults:
        keep = files.outer_capture_counts.write
        recordings.append(tcpdump.recording(emulation.BEYOND_INJECTOR, files.outer_capture, largest, [wanted], keep))
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(recording) for recording in recordings]

        def require_running() -> None:
            for process in processes:
                process.require_running()

        yield require_running


@contextlib.contextmanager
def opening(order: Order, index: int) -> Iterator[None]:
    """No filter can tell a TCP connection's handshake from its payload, so this takes its first packets."""
    wanted = f"host {order.server_address} and tcp port {order.ports[index]} and not port {TICKET_PORT}"
    options = [f"-c{_OPENING_PACKETS}", wanted]
    path = order.files.directory / f"opening-{index:04}.pcap"
    with tcpdump.running(emulation.capture_device(order.interface), path, largest_packet(order), options) as process:
        yield
        process.wait(tcpdump.HANDOVER_SECONDS)
