"""tcpdump, once for a whole slice. Where only a TCP transfer's handshake is wanted, once for its trial."""

from __future__ import annotations

import contextlib
import os
import re
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from .. import emulation, processes, settings
from ..host import HostError
from ..model.store import SliceFiles
from ..model.trials import CaptureCounts
from .job import Job
from .reachability import SOURCE_PORT

_PATIENCE_SECONDS = 20
_BUFFER_KIB = 32768
_LINK_HEADER = 32
_LARGEST_BATCH = 65535
# Where a client with a `duration` connects from after its first hundred handshakes.
_UNCAPTURED_PORTS = "61000-64999"
# Where a client that resumes connects from for its ticket.
_TICKET_PORT = 65000
# The handshake of the longest chain, with its acknowledgements.
_OPENING_PACKETS = 160
_FILE_HEADER = 24
_COUNTS = r"(\d+) packets? captured, (\d+) packets? received by filter, (\d+) packets? dropped by kernel"


def _await(tcpdump: subprocess.Popen[bytes], pattern: str) -> re.Match[str]:
    assert tcpdump.stderr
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


def _filter(job: Job) -> str:
    repeats = any(launch.repeats for launch in job.launches.values())
    resumes = any(launch.resumes for launch in job.launches.values())
    ports = f"{job.ports[0]}-{job.ports[-1]}"
    trials = " or ".join(
        f"({end} host {job.server_address} and {end} portrange {ports}"
        + f" and not {other} port {SOURCE_PORT}"
        + f" and not tcp {other} portrange {_UNCAPTURED_PORTS}" * repeats
        + f" and not {other} port {_TICKET_PORT}" * resumes
        + ")"
        for end, other in (("src", "dst"), ("dst", "src"))
    )
    for port in {launch.service_port for launch in job.launches.values()} - {None}:
        for end, other in (("src", "dst"), ("dst", "src")):
            trials += f" or ({end} host {job.server_address} and {end} port {port} and {other} portrange {ports})"
    # The first bit of a datagram tells QUIC's long header.
    first_byte = "ip6[48]" if ":" in job.server_address else "udp[8]"
    return f"({trials}) and udp and {first_byte} & 0x80 != 0" if job.handshakes_only else trials


def _require_running(tcpdump: subprocess.Popen[bytes]) -> None:
    assert tcpdump.stderr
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
def _tcpdump(job: Job, path: Path, *wanted: str) -> Iterator[subprocess.Popen[bytes]]:
    # The offloads stay on for a transfer, and a batch then comes as one packet.
    largest = _LARGEST_BATCH if job.handshakes_only else settings.read(job.interface)["mtu"]
    device = emulation.capture_device(job.interface)
    # Not --immediate-mode, which would wake tcpdump in the middle of what is timed.
    argv = [
        *("tcpdump", "-n", "--no-promiscuous-mode", "--relinquish-privileges=root", "--time-stamp-precision=nano"),
        *(f"--interface={device}", f"--snapshot-length={largest + _LINK_HEADER}"),
        *(f"--buffer-size={_BUFFER_KIB}", "--packet-buffered", "-w", "-", *wanted),
    ]
    # Through standard output, because AppArmor limits where Debian's tcpdump may open files.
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
def capturing(job: Job) -> Iterator[Callable[[], None]]:
    """Yield a function that raises if the capture has ended."""
    with _tcpdump(job, job.files.capture, _filter(job)) as tcpdump:
        try:
            yield lambda: _require_running(tcpdump)
        except BaseException:
            # So that the finished trials keep their evidence. The first fault is the one to report.
            with contextlib.suppress(HostError, OSError):
                _finish(tcpdump, job.files)
            raise
        _finish(tcpdump, job.files)


@contextlib.contextmanager
def opening(job: Job, index: int) -> Iterator[None]:
    """No filter can tell a TCP connection's handshake from its payload, so this takes its first packets."""
    launch = job.launch(index)
    if not (job.handshakes_only and launch.program and launch.transport == "tcp"):
        yield
        return
    wanted = f"host {job.server_address} and tcp port {job.ports[index]}"
    with _tcpdump(job, job.files.directory / f"opening-{index:04}.pcap", f"-c{_OPENING_PACKETS}", wanted) as tcpdump:
        yield
        # The kernel hands packets over up to a second late.
        with contextlib.suppress(subprocess.TimeoutExpired):
            tcpdump.wait(1.2)
