"""What the runner does for each kind of peer in model/peers.py. Nothing else in the runner asks for a peer's kind."""

from __future__ import annotations

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import memory
from ..confinement import Admission
from ..model.axis import CLIENT, SERVER
from ..model.peers import Browser, Endpoint, Program, Service
from . import capture, listener, reachability
from .accounting import Reading
from .browsers.pool import BrowserPool
from .browsers.running import RunningBrowser, Visit
from .callgrind import Counted, CountedWithCallers
from .endpoint import KEY_LOG, RunningEndpoint
from .listener import Listener
from .order import BrowserLaunch, Order, PageRequest
from .program import RunningClientProgram, RunningServerProgram
from .running import RunningPeer
from .service import RunningService
from .team import Team

_BROWSERS_CLEARING_SECONDS = 0.5


class Driver:
    """A driver runs one kind of peer. By default that is a process, which the agent starts for each trial."""

    def __init__(self, order: Order) -> None:
        self._order = order
        # A client that a fault has kept from the ServerHello has no secrets, but the server has.
        self._logs_secrets = order.captures or order.injects_faults

    # The agent asks the following of the driver of its own side.

    def run(self, index: int, server: Driver, hook_failed: bool) -> contextlib.AbstractContextManager[RunningPeer]:
        """Start this side of a trial, which lasts for the block of a `with` statement."""
        return self._process(index, server, hook_failed)

    @contextlib.contextmanager
    def _process(self, index: int, server: Driver, hook_failed: bool) -> Iterator[RunningPeer]:
        """Start the process in an empty directory. Neither outlives the block."""
        order = self._order
        with tempfile.TemporaryDirectory(prefix="trial-", dir=memory.scratch()) as name:
            scratch = Path(name)
            if hook_failed:
                # The trial then ends as one whose endpoint did not start.
                process = RunningEndpoint(["false"], {}, order.cpus, order.interface, scratch)
            else:
                process = self._start(index, server, scratch)
            with contextlib.closing(process):
                yield process
            if self._logs_secrets and (scratch / KEY_LOG).exists():
                server.keep_secrets((scratch / KEY_LOG).read_bytes())

    def _start(self, index: int, server: Driver, scratch: Path) -> RunningEndpoint:
        raise NotImplementedError

    def own_capture(self, index: int) -> contextlib.AbstractContextManager[None]:
        """Capture what the slice's capture cannot have of this trial."""
        return contextlib.nullcontext()

    def warming_up(self, index: int) -> contextlib.AbstractContextManager[bool]:
        """Yield whether the peer needs a whole trial as its warm-up, which then runs within the block."""
        return contextlib.nullcontext(False)

    def close(self) -> None:
        """End whatever has lasted from trial to trial."""

    def sampled_pids(self, index: int) -> Sequence[int]:
        """Return the processes for perf, or none for those that the agent starts."""
        return ()

    # The coordinator and the agents ask the following of the server's driver.

    def port(self, index: int) -> int:
        return self._order.ports[index]

    def port_options(self, index: int) -> list[str]:
        return ["--port", str(self.port(index))]

    def locate(self, team: Team, index: int) -> None:
        """Find a server that runs already, before the slice's first trial."""

    def check_port(self, team: Team, index: int) -> reachability.Outage | None:
        """Return why no packet gets to the port of a trial that has failed, if none does."""
        return reachability.check(self._order, team, index)

    def protect(self, path: Path) -> None:
        """Prepare a file in which the client will log what it has exchanged with this server."""

    def keep_secrets(self, logged: bytes) -> None:
        with self._order.files.key_log.open("ab") as key_log:
            key_log.write(logged)


class EndpointDriver(Driver):
    def __init__(self, order: Order) -> None:
        super().__init__(order)
        self._counted_before: set[int] = set()

    def _start(self, index: int, server: Driver, scratch: Path) -> RunningEndpoint:
        order, launch = self._order, self._order.launch(index)
        argv = [*launch.argv, *server.port_options(index)]
        if order.qlog:
            qlog = order.files.qlog(order.numbers[index])
            server.protect(qlog)
            argv += ["--qlog", str(qlog)]
        if self._logs_secrets:
            argv += ["--keylog", str(scratch / KEY_LOG)]
        for name, text in launch.files.items():
            (scratch / name).write_text(text)
        running = RunningEndpoint
        if order.counted_exchanges:
            running = Counted if index in self._counted_before else CountedWithCallers
            self._counted_before.add(index)
        return running(argv, launch.environment, order.cpus[: launch.cores], order.interface, scratch)


class ProgramDriver(Driver):
    def _start(self, index: int, server: Driver, scratch: Path) -> RunningEndpoint:
        order, variables = self._order, {"PORT": str(server.port(index))}
        if order.qlog:
            qlog = order.files.qlog(order.numbers[index])
            qlog.mkdir(exist_ok=True)
            variables["QLOGDIR"] = f"{qlog}/"
        running = RunningClientProgram if order.side == CLIENT else RunningServerProgram
        return running(order.launch(index), variables, order.cpus, order.interface, scratch)

    def own_capture(self, index: int) -> contextlib.AbstractContextManager[None]:
        return _opening_capture(self._order, index)


class BrowserDriver(Driver):
    """A browser lasts for a slice, and is paused between its trials. See docs/browser-hosts.md."""

    def __init__(self, order: Order) -> None:
        super().__init__(order)
        self._pool: BrowserPool | None = None
        self._is_warming_up = False
        self._failed_warm_ups: set[tuple[BrowserLaunch, str]] = set()

    def _wanted(self, index: int) -> tuple[BrowserLaunch, PageRequest]:
        launch = self._order.launch(index)
        if not launch.browser or not launch.page:
            raise AssertionError("launch.browser or launch.page is missing")
        return launch.browser, launch.page

    @contextlib.contextmanager
    def warming_up(self, index: int) -> Iterator[bool]:
        wanted, request = self._wanted(index)
        is_warm = self._pool is not None and self._pool.is_warm(wanted, request.exchange)
        # A warm-up that has failed would most likely fail again, and could take a whole deadline each time.
        self._is_warming_up = not is_warm and (wanted, request.exchange) not in self._failed_warm_ups
        yield self._is_warming_up
        self._is_warming_up = False

    def run(self, index: int, server: Driver, hook_failed: bool) -> contextlib.AbstractContextManager[RunningPeer]:
        if hook_failed:
            return super().run(index, server, hook_failed)
        return self._visit(index, server)

    @contextlib.contextmanager
    def _visit(self, index: int, server: Driver) -> Iterator[RunningPeer]:
        launch, (wanted, request) = self._order.launch(index), self._wanted(index)
        pool = self._pool = self._pool or BrowserPool(self._order)
        browser = pool.take(wanted, launch.startup_s)
        origin = f"https://{wanted.server_name}:{server.port(index)}"
        ticket_port = capture.WARM_UPS_TICKET_PORT if self._is_warming_up else capture.TICKET_PORT
        visit = Visit(origin, request, self._admission(index, server), ticket_port, 2 * self._order.one_way_s)
        running = RunningBrowser(browser, pool.firewall, visit, self._order.interface)
        yield running
        # The browser writes its key log in the background.
        browser.await_quiet(_BROWSERS_CLEARING_SECONDS)
        browser.pause()
        if self._logs_secrets:
            server.keep_secrets(browser.new_secrets())
        if request.exchange in browser.warmed_for:
            self._failed_warm_ups.discard((wanted, request.exchange))
        elif self._is_warming_up:
            self._failed_warm_ups.add((wanted, request.exchange))
        # Without a warm-up, each trial is the first of a process, as an endpoint's is.
        if not running.is_reusable or not launch.warms_up_by_trial:
            pool.discard(wanted)
        pool.firewall.admit(None)

    def _admission(self, index: int, server: Driver) -> Admission:
        """The connection gets the port that an endpoint would connect from."""
        server_port, trial_port = server.port(index), self._order.ports[index]
        client_port = None if server_port == trial_port else trial_port
        if self._is_warming_up:
            client_port = capture.TICKET_PORT
        return Admission(self._order.launch(index).transport, server_port, client_port)

    def own_capture(self, index: int) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext() if self._is_warming_up else _opening_capture(self._order, index)

    def close(self) -> None:
        if self._pool:
            self._pool.close()


def _opening_capture(order: Order, index: int) -> contextlib.AbstractContextManager[None]:
    if order.handshakes_only and order.launch(index).transport == "tcp":
        return capture.opening(order, index)
    return contextlib.nullcontext()


class ServiceDriver(Driver):
    """A service runs already, so its agent only looks at it. See docs/services.md."""

    def __init__(self, order: Order) -> None:
        super().__init__(order)
        self._located: set[Listener] = set()
        self._leads_to: dict[Listener, list[Listener]] = {}

    @contextlib.contextmanager
    def run(self, index: int, server: Driver, hook_failed: bool) -> Iterator[RunningPeer]:
        yield RunningService(self.listeners(index), listener.public(self._order, index), self._order.interface)

    def sampled_pids(self, index: int) -> Sequence[int]:
        return list(Reading(self.listeners(index)[0].owners).processes)

    def port(self, index: int) -> int:
        return listener.public(self._order, index).port

    def port_options(self, index: int) -> list[str]:
        """The trial's own port is the client's, so that the capture can still tell the trials apart."""
        return [*super().port_options(index), "--client-port", str(self._order.ports[index])]

    def locate(self, team: Team, index: int) -> None:
        if (public := listener.public(self._order, index)) not in self._located:
            self._located.add(public)
            listener.locate(self._order, team, index)

    def find(self, index: int, client_address: str, client_ports: Sequence[int]) -> None:
        public = listener.public(self._order, index)
        self._leads_to[public] = listener.find(public, client_address, client_ports)

    def listeners(self, index: int) -> list[Listener]:
        return self._leads_to[listener.public(self._order, index)]

    def check_port(self, team: Team, index: int) -> None:
        """A service's host may let nothing but the service's own port through, so there is no port to try."""

    def protect(self, path: Path) -> None:
        """The logs can reveal the service's cookies and the URL's token."""
        path.touch(mode=0o600)

    def keep_secrets(self, logged: bytes) -> None:
        """The analysis reads only the handshake, so the secrets of the request and the response are dropped."""
        self.protect(self._order.files.key_log)
        lines = logged.splitlines(keepends=True)
        super().keep_secrets(b"".join(line for line in lines if b"_HANDSHAKE_TRAFFIC_SECRET " in line))


class Drivers:
    """Chooses the driver of each side of a trial."""

    def __init__(self, order: Order) -> None:
        self._order, self.service = order, ServiceDriver(order)
        drivers = {
            Endpoint: EndpointDriver(order),
            Program: ProgramDriver(order),
            Browser: BrowserDriver(order),
            Service: self.service,
        }
        self._by_kind = {kind.__name__: driver for kind, driver in drivers.items()}

    def close(self) -> None:
        for driver in self._by_kind.values():
            driver.close()

    def own(self, index: int) -> Driver:
        return self._by_kind[self._order.peer_kind(index, self._order.side)]

    def server(self, index: int) -> Driver:
        return self._by_kind[self._order.peer_kind(index, SERVER)]
