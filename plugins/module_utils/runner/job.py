"""One host's part of a slice: its files, its endpoints and its hooks."""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from .. import hold, host, memory, processes
from ..model.axes import CLIENT, SERVER
from ..model.causes import Stop
from ..model.store import SLICE_DIRECTORIES, SliceFiles
from ..model.trials import ProfileCounts, Side
from . import counters, folding, hooks, perf
from .accounting import Reading
from .callgrind import Counted, CountedWithCallers, Stacks, condensed, summed
from .endpoint import KEY_LOG, Endpoint
from .link_events import LinkEvents
from .listener import Listener
from .order import Launch, Order
from .program import Program
from .readings import SettingsWatch
from .service import Service

# What the runner may need beyond an endpoint's own limits: starting it, stopping it, and the messages.
SLACK_SECONDS = 10
FOLDING_SECONDS = 120
# Those of the stack and of the site.
HOOKS_SECONDS = 2 * hooks.LONGEST_SECONDS


class Job(Order):
    @functools.cached_property
    def files(self) -> SliceFiles:
        return SliceFiles(host.STATE / "runs" / self.run, self.slice)

    @functools.cached_property
    def _windows(self) -> list[tuple[float, float]]:
        """For each endpoint so far, from `ready` to the end, or between its marks."""
        return []

    @functools.cached_property
    def _counted(self) -> list[Stacks]:
        """The instructions of a cell's exchanges so far."""
        return []

    @functools.cached_property
    def listeners(self) -> dict[tuple[str, int | None], list[Listener]]:
        """On the server, by a service's transport and port, where that has been found to lead."""
        return {}

    def first_of_each_service(self) -> list[int]:
        """Return the index of one trial for each transport and port."""
        found: dict[tuple[str, int], int] = {}
        for index in range(len(self.trials)):
            if not self.why_skipped(index) and (port := self.launch(index).service_port):
                found.setdefault((self.launch(index).transport, port), index)
        return list(found.values())

    @property
    def ports(self) -> range:
        """A port for each trial, so that a late packet of one never counts for the next."""
        return range(self.port, self.port + len(self.trials))

    @property
    def is_lossy(self) -> bool:
        return bool(self.link and self.link.loss)

    def why_skipped(self, index: int) -> str | None:
        return self.skipped.get(str(self.trials[index]))

    def launch(self, index: int) -> Launch:
        return self.launches[str(self.trials[index])]

    @contextlib.contextmanager
    def working(self, captured: bool = False) -> Iterator[SettingsWatch]:
        """List this process as the run's, and record the settings around the work."""
        # The slices are fetched without privileges.
        os.umask(0o022)
        hold.extend(self.holder, SLACK_SECONDS)
        processes.register(os.getpid())
        # The controller starts a slice only when it has the earlier ones.
        for fetched in self.files.directory.parent.glob(SLICE_DIRECTORIES):
            shutil.rmtree(fetched)
        self.files.directory.mkdir(parents=True)
        try:
            with contextlib.closing(LinkEvents(self.interface, self.address)) as events:
                is_spared = self.spares_server and self.side == SERVER
                readings = SettingsWatch(self.files, self.interface, events, self.numbers[0], captured, is_spared)
                try:
                    yield readings
                finally:
                    processes.forget(os.getpid())
                    readings.conclude(self.numbers[-1] + 1)
        except BaseException:
            # A fault ends the run, and the controller may be what is gone.
            hold.abandon(self.holder)
            raise
        hold.extend(self.holder, 0)

    @property
    def captures(self) -> bool:
        return self.capture or self.handshakes_only

    @contextlib.contextmanager
    def endpoint(self, index: int) -> Iterator[Endpoint]:
        """Start a trial's endpoint in an empty directory. It does not outlive the block."""
        launch = self.launch(index)
        hold.extend(self.holder, launch.longest_s + SLACK_SECONDS)
        hook_fault = self._hook(index, "before")
        with tempfile.TemporaryDirectory(prefix="trial-", dir=memory.scratch()) as name:
            scratch = Path(name)
            with self._stand_in(scratch) if hook_fault else self._start(index, scratch) as endpoint:
                endpoint.hook_fault = hook_fault
                yield endpoint
                if self._logs_keys and (scratch / KEY_LOG).exists():
                    self._keep_secrets((scratch / KEY_LOG).read_bytes())

    def _keep_secrets(self, logged: bytes) -> None:
        """The analysis reads only the handshake. What follows it may hold a service's cookies and the URL's token."""
        if self.spares_server:
            logged = b"".join(line for line in logged.splitlines(True) if b"_HANDSHAKE_TRAFFIC_SECRET " in line)
            self.files.key_log.touch(mode=0o600)
        with self.files.key_log.open("ab") as keys:
            keys.write(logged)

    def serving(self, index: int) -> contextlib.AbstractContextManager[Endpoint | Service]:
        launch = self.launch(index)
        if not launch.service_port:
            return self.endpoint(index)
        hold.extend(self.holder, launch.longest_s + SLACK_SECONDS)
        hook_fault = self._hook(index, "before")
        public = Listener(launch.transport, self.server_address, launch.service_port)
        found = Service(self.listeners[launch.transport, launch.service_port], public, self.interface)
        found.hook_fault = hook_fault
        return found

    @property
    def _logs_keys(self) -> bool:
        return self.captures and self.side == CLIENT

    def _stand_in(self, scratch: Path) -> Endpoint:
        """After a hook has failed, the trial ends as one whose endpoint did not start."""
        return Endpoint(["false"], {}, self.cpus, self.interface, scratch)

    def _start(self, index: int, scratch: Path) -> Endpoint:
        launch, port = self.launch(index), str(self.ports[index])
        qlog = self.files.qlog(self.numbers[index])
        if launch.program:
            if self.qlog:
                qlog.mkdir()
            given = {"PORT": port, **({"QLOGDIR": f"{qlog}/"} if self.qlog else {})}
            return Program(launch, given, self.cpus, self.interface, scratch)
        if self.qlog and launch.service_port:
            # It has the headers of the request and the response.
            qlog.touch(mode=0o600)
        ports = [str(launch.service_port), "--client-port", port] if launch.service_port else [port]
        argv = [*launch.argv, "--port", *ports, *(["--qlog", str(qlog)] if self.qlog else [])]
        for name, text in launch.files.items():
            (scratch / name).write_text(text)
        if self._logs_keys:
            argv += ["--keylog", str(scratch / KEY_LOG)]
        kind = Endpoint if not self.counted_exchanges else Counted if self._counted else CountedWithCallers
        return kind(argv, launch.environment, self.cpus[: launch.cores], self.interface, scratch)

    def finish(self, index: int, endpoint: Endpoint | Service, why: Stop) -> Side:
        side = endpoint.finish(why)
        if isinstance(endpoint, Counted):
            self._counted.append(endpoint.stacks)
        if endpoint.stopwatch and side.window:
            self._windows.append((endpoint.stopwatch.began, endpoint.stopwatch.began + side.window.wall_s))
        elif endpoint.ready_at is not None and side.usage:
            self._windows.append((endpoint.ready_at, endpoint.ready_at + side.usage.wall_s))
        return replace(side, hook=endpoint.hook_fault or self._hook(index, "after"))

    def _hook(self, index: int, when: str) -> str | None:
        launch = self.launch(index)
        if not (commands := launch.hooks[when]):
            return None
        hold.extend(self.holder, launch.longest_s + SLACK_SECONDS + HOOKS_SECONDS)
        variables = {
            "ROLE": self.side,
            "PREFIX": launch.prefix,
            "IP": self.server_address,
            "INTERFACE": self.interface,
            "TRIAL": str(self.numbers[index]),
            "PORT": str(launch.service_port or self.ports[index]),
            "RESULTS": str(self.files.directory),
        }
        fault = hooks.run(commands, variables)
        return fault and f"{when} the trial, {fault}"

    def hz(self, index: int) -> int:
        return min(self.launch(index).hz, perf.most_hz())

    @contextlib.contextmanager
    def counting(self, index: int) -> Iterator[None]:
        """Write the instructions of the block's endpoints by stack."""
        self._counted.clear()
        yield
        hold.extend(self.holder, FOLDING_SECONDS)
        stacks = condensed(summed(self._counted))
        text = folding.text(folding.Folded(stacks), folding.origins(self.launch(index).libraries))
        self.files.counted(self.trials[index]).stacks.write_text(text)

    @contextlib.contextmanager
    def profiling(self, index: int) -> Iterator[None]:
        """Sample the endpoints of the block, and then write their profile."""
        assert self.perf
        files = self.files.profile(self.trials[index])
        self._windows.clear()
        try:
            hz, interrupts = self.hz(index), counters.Interrupts(self.interface, self.cpus)
            launch, owners = self.launch(index), []
            if self.side == SERVER and launch.service_port:
                owners = list(Reading(self.listeners[launch.transport, launch.service_port][0].owners).processes)
            with perf.recording(self.perf, hz, files.recording, owners):
                yield
                interrupt_s, granted_hz = interrupts.seconds_elsewhere(), min(hz, perf.most_hz())
            hold.extend(self.holder, FOLDING_SECONDS)
            folded = folding.fold(folding.script(self.perf.program, files.recording), self._windows, os.getpid())
            files.stacks.write_text(folding.text(folded, folding.origins(launch.libraries)))
            counts = ProfileCounts(
                event=self.perf.event,
                hz=hz,
                samples=folded.samples,
                lost=folded.lost,
                weight=sum(folded.weights.values()),
                trials=len(self._windows),
                granted_hz=granted_hz,
                interrupt_s=interrupt_s,
            )
            files.counts.write(counts)
        finally:
            if self.perf.keep_data and files.recording.exists():
                files.recording.chmod(0o644)
            else:
                files.recording.unlink(missing_ok=True)
