"""The runner on the server, which lives for one slice.

For each trial, the client sends `start` with the trial's index and later `stop`. The runner answers once
whether its endpoint is ready, and once with the endpoint's record, as soon as that has ended.
Where the cell resumes, it first says whether its endpoint is `waiting`, and hears whether there is a `ticket`.
`mark` begins the window in which a load is measured, and ends it.
`profile` begins a recording or a count, and an empty message ends that, or else the slice. Each gets an empty answer.
`reach` asks the runner to stand in on the port of a trial that has failed, and `find` to look for a service.
"""

from __future__ import annotations

import contextlib
import ipaddress
import socket
import time
from collections.abc import Sequence
from typing import Any

from .. import hold, host, management, processes
from ..model import codec
from ..model.causes import Stop
from . import channel, listener, probe, reachability, sockets
from .endpoint import Endpoint
from .job import FOLDING_SECONDS, HOOKS_SECONDS, SLACK_SECONDS, Job
from .order import Launch
from .readings import SettingsWatch
from .service import Service

# The client may be starting or draining its capture.
_IDLE_SECONDS = 2 * hold.GRACE_SECONDS


def taken_ports(ports: range) -> list[str]:
    taken = (each for each in sockets.bound("udp", "tcp") if each.port in ports)
    return sorted({f"{each.protocol.upper()} port {each.port}" for each in taken})


def start(job: Job) -> list[dict[str, Any]]:
    """Leave a runner behind, and return where it listens, the management network first."""
    if taken := taken_ports(job.ports):
        raise host.HostError(
            f"measure_port: something else already listens on the server's {', '.join(taken[:5])}, and the trials need "
            f"{job.ports[0]} to {job.ports[-1]}. Stop it, or move the trials with -e measure_port=NUMBER."
        )
    addresses = [job.server_address]
    if (way_in := management.address()) and way_in != job.server_address:
        # Neither kind would lead the client to this host.
        parsed = ipaddress.ip_address(way_in)
        addresses = addresses if parsed.is_loopback or parsed.is_link_local else [way_in, *addresses]
    try:
        listeners = channel.listen(addresses, job.runner_port)
    except OSError as error:
        raise host.HostError(
            f"The server's runner cannot listen (measure_runner_port={job.runner_port}): {error}"
        ) from None
    listening = [{"address": address, "port": each.getsockname()[1]} for address, each in zip(addresses, listeners)]
    processes.detach(lambda: _serve(job, listeners), host.VOLATILE / "runner.log")
    for own_copy in listeners:
        own_copy.close()
    return listening


def _serve(job: Job, listeners: Sequence[socket.socket]) -> None:
    client = None
    try:
        with job.working() as readings:
            client = channel.accept(listeners, job.secret, hold.GRACE_SECONDS)
            if job.link:
                probe.answer(job, client)
            while (index := _trials(job, client, readings).get("profile")) is not None:
                with (job.profiling if job.perf else job.counting)(_checked(job, index)):
                    client.send()
                    _trials(job, client, readings)
                client.send()
        client.send()
    except (host.HostError, OSError) as error:
        with contextlib.suppress(host.HostError):
            if client:
                client.send(error=str(error))
        raise


def _checked(job: Job, index: Any) -> int:
    if index not in range(len(job.trials)) or job.why_skipped(index):
        raise host.HostError(f"The slice has no trial {index!r} to start.")
    return int(index)


def _trials(job: Job, client: channel.Channel, readings: SettingsWatch) -> dict[str, Any]:
    """Serve trials until another message comes, and return that."""
    while True:
        message = client.receive(_IDLE_SECONDS + (FOLDING_SECONDS if job.perf or job.counted_exchanges else 0))
        if "reach" in message:
            reachability.answer(job, _checked(job, message["reach"]), client, message["seconds"])
        elif "find" in message:
            launch = job.launch(_checked(job, message["find"]))
            hold.extend(job.holder, listener.LONGEST_SECONDS)
            job.listeners[launch.transport, launch.service_port] = listener.find(
                job, launch, client, message["address"]
            )
        elif "start" in message:
            index = _checked(job, message["start"])
            # Now, while the client waits for this side and times nothing.
            readings.note(job.numbers[index])
            _trial(job, index, client)
        else:
            return message


def _give_ticket(
    server: Endpoint | Service, launch: Launch, client: channel.Channel, longest: float
) -> tuple[bool, bool]:
    """Return whether the endpoint started in time, and whether the client has its ticket."""
    in_time = server.await_waiting(time.monotonic() + launch.startup_s)
    client.send(waiting=(server.waiting or server.ready) and not server.ended)
    server.wait(time.monotonic() + longest, other=client.fileno())
    has_ticket = bool(client.receive(longest)["ticket"])
    if has_ticket and server.waiting:
        server.go(time.monotonic())
    return in_time, has_ticket


def _await_stop(server: Endpoint | Service, client: channel.Channel, longest: float) -> dict[str, Any] | None:
    """Return None if the endpoint ends first."""
    while True:
        server.wait(time.monotonic() + longest, other=client.fileno())
        if server.ended:
            return None
        if "mark" not in (message := client.receive(SLACK_SECONDS)):
            return message
        server.mark()


def _trial(job: Job, index: int, client: channel.Channel) -> None:
    launch = job.launch(index)
    longest = launch.longest_s + SLACK_SECONDS + 2 * HOOKS_SECONDS
    with job.serving(index) as server:
        in_time, goes_on = _give_ticket(server, launch, client, longest) if launch.resumes else (True, True)
        if goes_on:
            in_time = server.await_ready(time.monotonic() + launch.startup_s)
        client.send(ready=server.ready and not server.ended)
        if stop := _await_stop(server, client, longest) if in_time else None:
            server.linger(stop["after_s"])
            client.send(side=codec.dump(job.finish(index, server, Stop(stop["stop"]))))
        else:
            client.send(side=codec.dump(job.finish(index, server, Stop.DEADLINE)))
            while "mark" in client.receive(longest):
                pass
