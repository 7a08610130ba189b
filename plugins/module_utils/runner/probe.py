"""Measures an emulated link before a slice's trials: its round trip, and the loss and rate of each direction.

The client leads. It sends the server's runner the name of a method of `End` with its arguments, and gets the result.
"""

from __future__ import annotations

import contextlib
import errno
import select
import socket
import statistics
import struct
import time
from collections.abc import Iterator
from typing import Any

from .. import emulation, hold, settings
from ..model.trials import Probe
from .channel import Channel
from .job import Job

_LONGEST_SECONDS = 2 * emulation.LONGEST_PROBE_SECONDS + 60
_SO_SNDBUFFORCE, _SO_RCVBUFFORCE, _SO_TIMESTAMPNS, _UDP_SEGMENT = 32, 33, 35, 103
_BUFFER = 64 << 20
# What a datagram is for, and its number.
_HEAD = struct.Struct("!cxxxI")
_ECHO, _COUNTED = b"e", b"c"
_ECHOES, _ECHO_GAP = 60, 0.004
_TRAINS = 3


class End:
    def __init__(self, job: Job) -> None:
        ipv6 = ":" in job.server_address
        self.socket = socket.socket(socket.AF_INET6 if ipv6 else socket.AF_INET, socket.SOCK_DGRAM)
        for option, value in ((_SO_SNDBUFFORCE, _BUFFER), (_SO_RCVBUFFORCE, _BUFFER), (_SO_TIMESTAMPNS, 1)):
            self.socket.setsockopt(socket.SOL_SOCKET, option, value)
        # From the Ethernet header on, which counts towards a rate.
        self.headers = 62 if ipv6 else 42

    def arrivals(self) -> Iterator[tuple[bytes, int, float]]:
        """Yield the datagrams that are waiting, each with the time at which the kernel got it."""
        with contextlib.suppress(BlockingIOError):
            while True:
                data, ((_, _, stamp),), _, _ = self.socket.recvmsg(_HEAD.size, 64, socket.MSG_DONTWAIT)
                seconds, nanoseconds = struct.unpack("qq", stamp)
                yield (*_HEAD.unpack(data), seconds + nanoseconds / 1e9)

    def connect(self, address: str, port: int) -> None:
        self.socket.connect((address, port))

    def echo(self, seconds: float) -> list[tuple[int, float]]:
        """Return how long each datagram waited here, which on a busy host is no small part of a round trip."""
        until, waits = time.monotonic() + seconds, []
        while (left := until - time.monotonic()) > 0 and select.select([self.socket], [], [], left)[0]:
            for kind, number, moment in self.arrivals():
                waits.append((number, time.time() - moment))
                self.socket.send(_HEAD.pack(kind, number))
        return waits

    def send(self, count: int, size: int, gap: float) -> None:
        batch, started = max(min(8 if gap else 40, 60_000 // size), 1), time.monotonic()
        for first in range(0, count, batch):
            numbers = range(first, min(first + batch, count))
            self._send_batch([_HEAD.pack(_COUNTED, number).ljust(size) for number in numbers])
            if gap:
                # A late batch is not made up for, which would overfill the queue.
                started = max(started + batch * gap, time.monotonic())
                time.sleep(max(started - time.monotonic(), 0))

    def _send_batch(self, datagrams: list[bytes]) -> None:
        """In one call if the interface can, since Python alone is slower than a fast link."""
        try:
            self.socket.sendmsg(datagrams, [(socket.IPPROTO_UDP, _UDP_SEGMENT, struct.pack("H", len(datagrams[0])))])
        except OSError as error:
            # It has no checksum offload.
            if error.errno != errno.EIO:
                raise
            for datagram in datagrams:
                self.socket.send(datagram)

    def collect(self) -> tuple[int, float | None]:
        """Return how many came, and the mean time between two that were sent one after the other."""
        times = {number: moment for kind, number, moment in self.arrivals() if kind == _COUNTED}
        gaps = [times[number + 1] - moment for number, moment in times.items() if number + 1 in times]
        return len(times), statistics.fmean(gaps) if gaps else None


def answer(job: Job, client: Channel) -> None:
    hold.extend(job.holder, _LONGEST_SECONDS)
    end = End(job)
    steps = {step.__name__: step for step in (end.connect, end.echo, end.send, end.collect)}
    with end.socket:
        # A trial's port, which is what a firewall has been opened for.
        end.socket.bind((job.server_address, job.ports[0]))
        client.send(port=end.socket.getsockname()[1])
        while "step" in (message := client.receive(_LONGEST_SECONDS)):
            client.send(result=steps[message["step"]](*message["arguments"]))


def measure(job: Job, server: Channel) -> Probe:
    hold.extend(job.holder, _LONGEST_SECONDS)
    probe = _Prober(job, server)
    with probe.end.socket:
        probe.end.connect(job.server_address, server.receive(_LONGEST_SECONDS)["port"])
        probe.ask("connect", *probe.end.socket.getsockname()[:2])
        probe.result()
        rtt_ms = probe.round_trip()
        sent, lost = probe.loss()
        found = Probe(rtt_ms, sent, lost, probe.rates() if probe.rate else None)
    server.send()
    return found


class _Prober:
    def __init__(self, job: Job, server: Channel) -> None:
        assert job.link
        self.end, self._server, self._link = End(job), server, job.link
        self._mtu = settings.read(job.interface)["mtu"]
        self._delay, self.rate = (job.link.rtt_ms or 0) / 2000, job.link.rate_bps
        _, self._queued = emulation.capacity(job.link, self._mtu)

    def ask(self, step: str, *arguments: Any) -> None:
        self._server.send(step=step, arguments=arguments)

    def result(self) -> Any:
        return self._server.receive(_LONGEST_SECONDS)["result"]

    def _sending(self, size: int) -> float:
        return float((size + self.end.headers) * 8 / self.rate if self.rate else 0)

    def _let_arrive(self, queued_seconds: float = 0) -> None:
        time.sleep((self._delay + queued_seconds) * 1.1 + 0.05)

    def round_trip(self) -> float | None:
        """Return the median, without the time that the probes themselves take at the rate."""
        gap, sent = max(_ECHO_GAP, 2 * self._sending(_HEAD.size)), {}
        self.ask("echo", _ECHOES * gap * 1.2 + self._delay * 1.1 + 0.05)
        for number in range(_ECHOES):
            sent[number] = time.time()
            self.end.socket.send(_HEAD.pack(_ECHO, number))
            time.sleep(gap)
        waits = dict(self.result())
        self._let_arrive()
        times = [moment - sent[number] - waits[number] for _, number, moment in self.end.arrivals()]
        return round((statistics.median(times) - 2 * self._sending(_HEAD.size)) * 1000, 3) if times else None

    def loss(self) -> tuple[int, list[int]]:
        """Return how many packets were sent in each direction, and how many of them were lost."""
        gap, count, rounds, _ = emulation.LossProbe.of(self._link, self._mtu)
        lost = [0, 0]
        for _ in range(rounds):
            self.ask("send", count, _HEAD.size, gap)
            self.end.send(count, _HEAD.size, gap)
            self.result()
            self._let_arrive()
            self.ask("collect")
            lost = [lost[0] + count - self.result()[0], lost[1] + count - self.end.collect()[0]]
        return count * rounds, lost

    def rates(self) -> list[float | None]:
        """A train of full packets leaves the queue at the rate. The median of three outweighs a pause of a CPU."""
        size = self._mtu + 14 - self.end.headers
        count = min(max(round(0.04 / self._sending(size)), 20), self._queued * 3 // 4)
        gaps: tuple[list[float], list[float]] = ([], [])
        for _ in range(_TRAINS):
            self.end.send(count, size, 0)
            self.ask("send", count, size, 0)
            self.result()
            self._let_arrive(count * self._sending(size))
            self.ask("collect")
            for known, (_, gap) in zip(gaps, (self.result(), self.end.collect())):
                known += [gap] if gap else []
        return [round((size + self.end.headers) * 8 / statistics.median(known)) if known else None for known in gaps]
