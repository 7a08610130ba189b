"""Whether a packet gets to the port of a trial that has just failed. If none does, the stack is not to blame."""

from __future__ import annotations

import contextlib
import errno
import select
import socket
import struct
import time

from .. import emulation, hold
from ..host import HostError
from .channel import Channel
from .job import SLACK_SECONDS, Job

# No endpoint connects from here, so the capture can leave these packets out.
SOURCE_PORT = 9
_TOKEN = b"quiclab: is this port open?"
_IP_FREEBIND = 15
_ATTEMPT_SECONDS = 2.0
_PATIENCE_SECONDS = 40


def _socket(job: Job, index: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in job.server_address else socket.AF_INET
    made = socket.socket(family, socket.SOCK_STREAM if job.launch(index).transport == "tcp" else socket.SOCK_DGRAM)
    made.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    return made


def answer(job: Job, index: int, client: Channel, seconds: float) -> None:
    """Stand in for the server's endpoint until the client's next message."""
    hold.extend(job.holder, seconds + SLACK_SECONDS)
    with _socket(job, index) as port:
        # The address may be gone for a while.
        port.setsockopt(socket.IPPROTO_IP, _IP_FREEBIND, 1)
        try:
            port.bind((job.server_address, job.ports[index]))
        except OSError as error:
            if error.errno != errno.EADDRINUSE:
                raise
            client.send(listening=False)
            return
        if port.type == socket.SOCK_STREAM:
            port.listen()
        client.send(listening=True)
        watched = [client.fileno(), *([port.fileno()] if port.type == socket.SOCK_DGRAM else [])]
        while select.select(watched, [], [], seconds + SLACK_SECONDS)[0] == [port.fileno()]:
            with contextlib.suppress(OSError):
                datagram, sender = port.recvfrom(len(_TOKEN))
                if datagram == _TOKEN:
                    port.sendto(datagram, sender)
        client.receive(SLACK_SECONDS)


def _attempt(job: Job, index: int, seconds: float) -> bool:
    until = time.monotonic() + seconds
    with contextlib.suppress(OSError), _socket(job, index) as probe:
        probe.settimeout(seconds)
        # A reset leaves no TIME_WAIT behind.
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        probe.bind((job.address, SOURCE_PORT))
        probe.connect((job.server_address, job.ports[index]))
        if probe.type == socket.SOCK_DGRAM:
            probe.send(_TOKEN)
            probe.recv(len(_TOKEN))
        return True
    time.sleep(max(until - time.monotonic(), 0))
    return False


def check(job: Job, index: int, server: Channel, mtu: int) -> tuple[str | None, bool]:
    """Return why the port could not be reached at first, if so, and whether it can be now."""
    seconds = _ATTEMPT_SECONDS
    if link := job.link:
        # The trial may have left the link's queue full, in each direction.
        queued_bits = emulation.capacity(link, mtu)[1] * mtu * 8
        seconds += (link.rtt_ms or 0) / 500 + (2 * queued_bits / link.rate_bps if link.rate_bps else 0)
    longest = _PATIENCE_SECONDS + 2 * seconds
    hold.extend(job.holder, longest + SLACK_SECONDS)
    server.send(reach=index, seconds=longest)
    # Otherwise what is left of the endpoint still has the port.
    if not server.receive(SLACK_SECONDS)["listening"]:
        return None, True
    until, fault = time.monotonic() + _PATIENCE_SECONDS, None
    while not (reached := _attempt(job, index, seconds)):
        port = f"{job.launch(index).transport.upper()} port {job.ports[index]} of {job.server_address}"
        fault = f"no packet got over {job.interface} to {port} and back"
        if time.monotonic() > until:
            break
    server.send()
    return fault, reached


def explain(job: Job, fault: str) -> HostError:
    return HostError(
        f"The test link is blocked: {fault} in {_PATIENCE_SECONDS} s. Check the addresses, and let the ports "
        f"{job.ports[0]} to {job.ports[0] + 999} through any firewall between the hosts."
    )
