"""One host's part in a slice. An agent is a process that takes the steps that the coordinator names.

Each step is a method `on_STEP`, whose result is the answer. A step that is a context manager answers with what it
yields, and lasts until the coordinator says `leave`. So whatever ends the agent also unwinds all that it has begun.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import time
import traceback
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from .. import hold, processes
from ..host import HostError
from ..model import codec
from ..model.causes import Cause, Stop
from ..model.store import SLICE_DIRECTORIES
from . import capture, conntrack, hooks, injector, listener, patience, profiles, reachability, sockets
from .channel import Channel
from .link_events import LinkEvents
from .order import Order
from .peers import Drivers
from .probe_socket import ProbeSocket
from .readings import SettingsWatch
from .running import RunningPeer


class Agent:
    """Every agent keeps its host and watches its settings. Each kind overrides the steps that it has a part in."""

    _readings: SettingsWatch

    def __init__(self, order: Order, channel: Channel) -> None:
        self._order, self._channel = order, channel
        self._allowed_s: float = patience.SLACK_SECONDS

    def serve(self) -> None:
        """Take one slice's steps, and send the coordinator any error."""
        try:
            self._take(self._next_message())
        except Exception as error:
            # A fault ends the run, and the controller may be what is gone.
            hold.abandon(self._order.holder)
            cause = str(error) if isinstance(error, (HostError, OSError)) else traceback.format_exc()
            with contextlib.suppress(HostError):
                self._channel.send(error=self._explained(cause))
            raise
        finally:
            # Closing first would look like a fault, and could reset the connection before the last message is read.
            self._channel.await_close(capture.LONGEST_SECONDS)

    def _explained(self, cause: str) -> str:
        return f"The {self._order.side}'s runner failed: {cause}"

    def _next_message(self) -> dict[str, Any]:
        # Another agent may be running its hooks, or draining its capture.
        seconds = self._allowed_s + 2 * patience.HOOKS_SECONDS
        self._idle(time.monotonic() + seconds)
        return self._channel.receive(seconds)

    def _idle(self, until: float) -> None:
        """Do what must go on between two steps, at most until a message comes."""

    def _take(self, message: dict[str, Any]) -> None:
        step, arguments = getattr(self, f"on_{message['step']}", None), message["arguments"]
        if not step:
            raise HostError(f"It has no step {message['step']!r}.")
        if "index" in arguments and arguments["index"] not in self._order.startable:
            raise HostError(f"The slice has no trial {arguments['index']!r} to start.")
        answer = step(**arguments)
        if isinstance(answer, contextlib.AbstractContextManager):
            with answer as on_entry:
                self._channel.send(answer=on_entry)
                while (inner := self._next_message())["step"] != "leave":
                    self._take(inner)
            answer = None
        if message["wants_answer"]:
            self._channel.send(answer=answer)

    def on_allow(self, seconds: float) -> None:
        self._allowed_s = seconds
        hold.extend(self._order.holder, seconds)

    @contextlib.contextmanager
    def on_slice(self) -> Iterator[None]:
        """List this process as the run's, and record the host's settings around the work."""
        order = self._order
        self.on_allow(patience.SLACK_SECONDS)
        with contextlib.ExitStack() as stack:
            processes.register(os.getpid())
            # Once the hold is abandoned, the watchdog would kill a listed agent before it has sent its error.
            stack.callback(processes.forget, os.getpid())
            # The controller starts a slice only when it has the earlier ones.
            for fetched in order.files.directory.parent.glob(SLICE_DIRECTORIES):
                shutil.rmtree(fetched)
            order.files.directory.mkdir(parents=True)
            self._readings = self._watch_settings(stack)
            stack.callback(self._readings.conclude, order.numbers[-1] + 1)
            yield
        hold.extend(order.holder, 0)

    def _watch_settings(self, stack: contextlib.ExitStack) -> SettingsWatch:
        order = self._order
        events = stack.enter_context(contextlib.closing(LinkEvents(order.interface, order.address)))
        return SettingsWatch(order, events)

    def on_capture(self) -> contextlib.AbstractContextManager[None]:
        """This step lasts from before the slice's first trial until after its last."""
        return contextlib.nullcontext()

    def on_profile(self, index: int) -> contextlib.AbstractContextManager[None]:
        """This step lasts while one cell's trial is repeated under perf or callgrind."""
        return contextlib.nullcontext()

    @contextlib.contextmanager
    def on_prepare(self, index: int) -> Iterator[None]:
        """This step surrounds a trial, and does the slow things that must not count towards any of its times."""
        self._readings.note(self._order.numbers[index])
        yield

    def on_trial(self, index: int) -> contextlib.AbstractContextManager[bool]:
        """Yield whether this host is ready for the trial."""
        return contextlib.nullcontext(True)

    def on_get_ready(self, seconds: float) -> bool:
        """Go on to the timed connection, in a trial that makes another one first."""
        return True

    def on_mark(self) -> None:
        """The window in which a load is measured begins or ends."""

    def on_stop(self, why: str, after_s: float) -> None:
        """The exchange is over, or will not take place."""


class PeerAgent(Agent):
    """At either end of the connection, the agent runs one peer in each trial, and sends its record when it ends."""

    _probe: ProbeSocket

    def __init__(self, order: Order, channel: Channel) -> None:
        super().__init__(order, channel)
        self._drivers = Drivers(order)
        self._index = 0
        self._peer: RunningPeer | None = None
        self._hook_fault: str | None = None
        self._profiled: list[RunningPeer] | None = None

    @contextlib.contextmanager
    def on_slice(self) -> Iterator[None]:
        # Every slice has the same ports, and the kernel repeats the packets of a trial that hung for minutes.
        if self._order.is_tuned:
            sockets.abort_closing(self._order.address, self._order.ports)
        with super().on_slice(), contextlib.closing(self._drivers):
            yield

    @contextlib.contextmanager
    def on_probe(self) -> Iterator[int]:
        """Yield the port of this host's socket for measuring the link."""
        self._probe = ProbeSocket(self._order)
        with self._probe.socket:
            yield self._probe.socket.getsockname()[1]

    def on_probe_action(self, action: str, values: list[Any]) -> Any:
        return self._probe.act(action, values)

    @contextlib.contextmanager
    def on_profile(self, index: int) -> Iterator[None]:
        self._profiled = []
        with profiles.recording(self._order, index, self._drivers.own(index), self._profiled):
            yield

    @contextlib.contextmanager
    def on_trial(self, index: int) -> Iterator[bool]:
        launch = self._order.launch(index)
        self._index = index
        self._hook_fault = self._run_hooks("before")
        with self._drivers.own(index).run(index, self._drivers.server(index), bool(self._hook_fault)) as peer:
            self._peer = peer
            until = time.monotonic() + launch.startup_s
            yield self._can_go_on(peer, peer.await_waiting(until) if launch.connects_twice else peer.await_ready(until))

    def on_get_ready(self, seconds: float) -> bool:
        if not (peer := self._peer):
            return False
        until = time.monotonic() + seconds
        if peer.waiting:
            peer.go(until)
        return self._can_go_on(peer, peer.await_ready(until))

    def on_mark(self) -> None:
        if self._peer:
            self._peer.mark()

    def on_stop(self, why: str, after_s: float) -> None:
        if self._peer:
            self._peer.linger(after_s)
            self._finish(self._peer, Stop(why))

    def _idle(self, until: float) -> None:
        if self._peer:
            self._peer.wait(until, other=self._channel.fileno())
            self._can_go_on(self._peer, in_time=True)

    def _can_go_on(self, peer: RunningPeer, in_time: bool) -> bool:
        """Return whether the peer still runs and has kept its time. If not, tell the coordinator."""
        if peer.ended:
            self._finish(peer, Stop.PEER)
        elif not in_time:
            self._time_ran_out(peer)
        return in_time and not peer.ended

    def _time_ran_out(self, peer: RunningPeer) -> None:
        self._finish(peer, Stop.DEADLINE)

    def _finish(self, peer: RunningPeer, why: Stop) -> None:
        self._peer = None
        record = replace(peer.finish(why), hook=self._hook_fault or self._run_hooks("after"))
        if self._profiled is not None:
            self._profiled.append(peer)
        self._channel.send(event="ended", record=codec.dump(record))

    def _run_hooks(self, when: str) -> str | None:
        """Return why a hook failed, if one did."""
        order, index = self._order, self._index
        launch = order.launch(index)
        if not (commands := launch.hooks[when]):
            return None
        hold.extend(order.holder, launch.longest_s + patience.SLACK_SECONDS + patience.HOOKS_SECONDS)
        variables = {
            "ROLE": order.side,
            "PREFIX": launch.prefix,
            "IP": order.server_address,
            "INTERFACE": order.interface,
            "TRIAL": str(order.numbers[index]),
            "PORT": str(self._drivers.server(index).port(index)),
            "RESULTS": str(order.files.directory),
        }
        fault = hooks.run(commands, variables)
        return f"{when} the trial, {fault}" if fault else None


class ClientAgent(PeerAgent):
    """The client's agent also captures, arms the injector, and keeps the exchange's deadline."""

    def __init__(self, order: Order, channel: Channel) -> None:
        super().__init__(order, channel)
        self._require_capture: Callable[[], None] = lambda: None
        self._is_late = False

    def _explained(self, cause: str) -> str:
        """The task that shows the error runs on this host, so Ansible names it."""
        return cause

    @contextlib.contextmanager
    def on_capture(self) -> Iterator[None]:
        if not self._order.captures:
            yield
            return
        ports = {self._drivers.server(index).port(index) for index in self._order.startable}
        with capture.capturing(self._order, ports) as self._require_capture:
            yield

    @contextlib.contextmanager
    def on_prepare(self, index: int) -> Iterator[None]:
        self._is_late = False
        with super().on_prepare(index), self._drivers.own(index).own_capture(index):
            yield
        if self._order.injects_faults:
            injector.disarm(self._order)
        self._require_capture()

    def on_warm_up(self, index: int) -> contextlib.AbstractContextManager[bool]:
        """Yield whether the client needs a warm-up. A trial within this step is that warm-up."""
        return self._drivers.own(index).warming_up(index)

    def on_go(self, seconds: float) -> None:
        """This is the timed part. It lasts until the client ends, its time runs out or the coordinator stops it."""
        if not (peer := self._peer):
            return
        # Any connection for a ticket is over by now. The injector knows a browser's warm-up by its port, and spares it.
        if fault := self._order.fault(self._index):
            injector.arm(self._order, self._index, fault, self._drivers.server(self._index).port(self._index))
        deadline = time.monotonic() + seconds
        peer.on_mark = lambda: self._channel.send(event="mark")
        peer.go(deadline)
        while not (in_time := peer.wait(min(deadline, time.monotonic() + 1), other=self._channel.fileno())):
            if time.monotonic() >= deadline:
                break
            peer.note_threads()
        peer.on_mark = None
        self._can_go_on(peer, in_time)

    def _time_ran_out(self, peer: RunningPeer) -> None:
        """The coordinator then stops both sides at once, so that neither records that the other gave up."""
        self._is_late = True
        self._channel.send(event="late")

    def _idle(self, until: float) -> None:
        if not self._is_late:
            super()._idle(until)

    def on_try_port(self, index: int, seconds: float) -> reachability.Outage | None:
        if outage := reachability.try_port(self._order, index, seconds):
            self._readings.note(self._order.numbers[index] + 1, [(Cause.LINK, outage.what)])
        return outage

    def on_refuse_own_clients(self, index: int) -> None:
        listener.refuse_own_clients(self._order, index)

    def on_contact_service(self, index: int) -> contextlib.AbstractContextManager[list[int]]:
        return listener.contacting(self._order, index)


class ServerAgent(PeerAgent):
    """The server's agent also answers on the port of a trial that has failed, and finds a service's processes."""

    _port: socket.socket | None = None

    @contextlib.contextmanager
    def on_open_port(self, index: int) -> Iterator[bool]:
        with reachability.opened(self._order, index) as self._port:
            yield self._port is not None

    def on_echo(self) -> None:
        if not self._port:
            raise AssertionError("self._port is missing")
        reachability.echo(self._port, self._channel.fileno(), self._allowed_s)

    def on_may_translate(self) -> bool:
        return conntrack.is_loaded()

    def on_find_service(self, index: int, client_address: str, client_ports: list[int]) -> None:
        self._drivers.service.find(index, client_address, client_ports)

    def on_refuse_other_clients(self, index: int, client_address: str) -> None:
        listener.refuse_other_clients(self._order, index, self._drivers.service.listeners(index), client_address)
