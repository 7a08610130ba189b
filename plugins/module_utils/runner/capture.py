"""Runs tcpdump once for a whole slice, or once for a trial where only the handshake of a TCP transfer is wanted."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

from .. import emulation, processes, settings
from ..host import HostError
from ..model.store import SliceFiles
from ..model.trials import CaptureCounts
from .order import Order
from .reachability import SOURCE_PORT

_PATIENCE_SECONDS = 20
LONGEST_SECONDS = 3 * _PATIENCE_SECONDS
"""Starting or ending a capture takes at most this long."""
_BUFFER_KIB = 32768
_LINK_HEADER = 32
_LARGEST_BATCH = 65535
# A client with a `duration` connects from these ports after its first hundred handshakes.
_UNCAPTURED_PORTS = "61000-64999"
# A client that resumes connects from this port for its ticket.
_TICKET_PORT = 65000
# This many packets hold the handshake of the longest chain, with its acknowledgements.
_OPENING_PACKETS = 160
_FILE_HEADER = 24
_COUNTS = r"(\d+) packets? captured, (\d+) packets? received by filter, (\d+) packets? dropped by kernel"


def _await(tcpdump: subprocess.Popen[bytes], pattern: str) -> re.Match[str]:
    if not tcpdump.stderr:
        raise AssertionError("tcpdump.stderr is missing")
    said, until = "", time.monotonic() + _PATIENCE_SECONDS
    while not (match := re.search(pattern, said)):
        readable = select.select([tcpdump.stderr], [], [], max(until - time.monotonic(), 0))[0]
        if not readable or not (more := os.read(tcpdump.stderr.fileno(), 4096)):
            raise HostError(f"tcpdump failed: {said.strip() or 'it does not answer'}")
        said += more.decode(errors="replace")
    return match


def _drain(tcpdump: subprocess.Popen[bytes]) -> tuple[int, int]:
    """Return how many packets were captured and dropped.

    The kernel hands packets over up to a second late, and tcpdump does not count those that it never read.
    """
    until = time.monotonic() + _PATIENCE_SECONDS
    while True:
        tcpdump.send_signal(signal.SIGUSR1)
        captured, received, dropped = map(int, _await(tcpdump, _COUNTS).groups())
        if captured + dropped >= received or time.monotonic() > until:
            return captured, max(dropped, received - captured)
        time.sleep(0.05)


def _filter(order: Order, server_ports: Collection[int]) -> str:
    ports, terms = f"{order.ports[0]}-{order.ports[-1]}", []
    for server, client in (("src", "dst"), ("dst", "src")):
        at_server = f"{server} host {order.server_address}"
        trials = f"{at_server} and {server} portrange {ports} and not {client} port {SOURCE_PORT}"
        if any(launch.repeats for launch in order.launches.values()):
            trials += f" and not tcp {client} portrange {_UNCAPTURED_PORTS}"
        if any(launch.connects_twice for launch in order.launches.values()):
            trials += f" and not {client} port {_TICKET_PORT}"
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


def _require_running(tcpdump: subprocess.Popen[bytes]) -> None:
    if not tcpdump.stderr:
        raise AssertionError("tcpdump.stderr is missing")
    if (code := tcpdump.poll()) is not None:
        said = " ".join(tcpdump.stderr.read().decode(errors="replace").split())
        how = f"was killed by signal {-code}" if code < 0 else f"exited with {code}"
        raise HostError(f"tcpdump {how} in the middle of a slice. {said}".strip())


def _finish(tcpdump: subprocess.Popen[bytes], files: SliceFiles) -> None:
    _require_running(tcpdump)
    captured, dropped = _drain(tcpdump)
    tcpdump.terminate()
    _await(tcpdump, "dropped by kernel")
    if tcpdump.wait(_PATIENCE_SECONDS) != 0:
        raise HostError(f"tcpdump exited with {tcpdump.returncode}.")
    with files.capture.open("ab") as whole:
        for part in sorted(files.directory.glob("opening-*.pcap")):
            whole.write(part.read_bytes()[_FILE_HEADER:])
            part.unlink()
    secrets = files.key_log.read_bytes().count(b"\n") if files.key_log.exists() else 0
    files.capture_counts.write(CaptureCounts(captured, dropped, secrets))


@contextlib.contextmanager
def _tcpdump(order: Order, path: Path, *wanted: str) -> Iterator[subprocess.Popen[bytes]]:
    # The offloads stay on for a transfer, and a batch then comes as one packet.
    largest = _LARGEST_BATCH if order.handshakes_only else settings.read(order.interface)["mtu"]
    device = emulation.capture_device(order.interface)
    # The option --immediate-mode is left out, because it would wake tcpdump in the middle of what is timed.
    argv = [
        *("tcpdump", "-n", "--no-promiscuous-mode", "--relinquish-privileges=root", "--time-stamp-precision=nano"),
        *(f"--interface={device}", f"--snapshot-length={largest + _LINK_HEADER}"),
        *(f"--buffer-size={_BUFFER_KIB}", "--packet-buffered", "-w", "-", *wanted),
    ]
    # The packets go through standard output, because AppArmor limits where Debian's tcpdump may open files.
    with path.open("wb") as pcap:
        tcpdump = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=pcap, stderr=subprocess.PIPE)
    with tcpdump:
        try:
            processes.register(tcpdump.pid)
            # A batch process never takes the CPU from an endpoint on waking.
            os.sched_setscheduler(tcpdump.pid, os.SCHED_BATCH, os.sched_param(0))
            _await(tcpdump, "listening on")
            yield tcpdump
        finally:
            tcpdump.kill()
            processes.forget(tcpdump.pid)


@contextlib.contextmanager
def capturing(order: Order, server_ports: Collection[int]) -> Iterator[Callable[[], None]]:
    """Yield a function that raises if the capture has ended."""
    with _tcpdump(order, order.files.capture, _filter(order, server_ports)) as tcpdump:
        try:
            yield lambda: _require_running(tcpdump)
        except BaseException:
            # The finished trials keep their evidence. The first fault is the one to report.
            with contextlib.suppress(HostError, OSError):
                _finish(tcpdump, order.files)
            raise
        _finish(tcpdump, order.files)


@contextlib.contextmanager
def opening(order: Order, index: int) -> Iterator[None]:
    """No filter can tell a TCP connection's handshake from its payload, so this takes its first packets."""
    wanted = f"host {order.server_address} and tcp port {order.ports[index]}"
    path = order.files.directory / f"opening-{index:04}.pcap"
    with _tcpdump(order, path, f"-c{_OPENING_PACKETS}", wanted) as tcpdump:
        yield
        # The kernel hands packets over up to a second late.
        with contextlib.suppress(subprocess.TimeoutExpired):
            tcpdump.wait(1.2)
