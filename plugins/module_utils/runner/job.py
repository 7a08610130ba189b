"""One host's part of a slice, as the controller delivered it."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import hold, host, processes
from . import counters, folding, hooks, perf
from .endpoint import Endpoint
from .link_events import LinkEvents
from .program import Program
from .readings import Readings

# What the runner may need beyond an endpoint's own limits: starting it, stopping it, and the messages.
SLACK_SECONDS = 10
FOLDING_SECONDS = 120
# Those of the stack and of the site.
HOOKS_SECONDS = 2 * hooks.LONGEST_SECONDS


@dataclass
class Job:
    run: str
    holder: str
    """The id under which the playbook holds the host. A resumed run keeps its own."""
    side: str
    secret: str
    slice: int
    numbers: list[int]
    """The number of each trial, rising. A resumed slice may skip some, and profiles all have the same."""
    trials: list[int]
    """The cell of each trial."""
    cells: dict[str, dict[str, Any]]
    """By id: what `launch.command` returns for this side."""
    link: dict[str, Any] | None
    """What the link is to be, as in `emulation.Link`."""
    port: int
    runner_port: int
    """Where the server's runner listens, or 0 for any free port."""
    address: str
    server_address: str
    interface: str
    cpus: list[int]
    capture: bool
    handshakes_only: bool
    """Without `capture`, whether to capture QUIC's handshakes for a program that cannot describe its own."""
    qlog: bool
    perf: dict[str, Any] | None
    """In a slice of profiles, what `perf.describe` returned, and `keep_data`. Each trial then stands for a profile."""
    windows: list[tuple[float, float]] = field(default_factory=list)
    """From `ready` to the end, for each endpoint so far."""
    _hook_fault: str | None = None

    @property
    def directory(self) -> Path:
        return host.STATE / "runs" / self.run / f"slice-{self.slice:04d}"

    @property
    def ports(self) -> range:
        """A port for each trial, so that a late packet of one never counts for the next."""
        return range(self.port, self.port + len(self.trials))

    def cell(self, index: int) -> dict[str, Any]:
        return self.cells[str(self.trials[index])]

    @contextlib.contextmanager
    def working(self, captured: bool = False) -> Iterator[Readings]:
        """List this process as the run's, and record the settings around the work."""
        # The slices are fetched without privileges.
        os.umask(0o022)
        hold.extend(self.holder, SLACK_SECONDS)
        processes.register(os.getpid())
        # The controller starts a slice only when it has the earlier ones.
        for fetched in self.directory.parent.glob("slice-*"):
            shutil.rmtree(fetched)
        self.directory.mkdir(parents=True)
        try:
            with contextlib.closing(LinkEvents(self.interface, self.address)) as events:
                readings = Readings(self.directory, self.interface, events, self.numbers[0], captured)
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
        cell = self.cell(index)
        hold.extend(self.holder, cell["startup_s"] + cell["deadline_s"] + SLACK_SECONDS)
        self._hook_fault = self._hook(index, "before")
        host.SCRATCH.mkdir(mode=0o700, exist_ok=True)
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trial-", dir=host.SCRATCH)))
            endpoint = stack.enter_context(self._start(index, scratch))
            yield endpoint
            if self.captures and self.side == "client" and (scratch / "keys.log").exists():
                with (self.directory / "keys.log").open("ab") as keys:
                    keys.write((scratch / "keys.log").read_bytes())

    def _start(self, index: int, scratch: Path) -> Endpoint:
        cell, port = self.cell(index), str(self.ports[index])
        qlog = self.directory / f"{self.numbers[index]}.qlog"
        if self._hook_fault:
            return Endpoint(["false"], {}, self.cpus, self.interface, scratch)
        if cell["program"]:
            if self.qlog:
                qlog.mkdir()
            given = {"PORT": port, **({"QLOGDIR": f"{qlog}/"} if self.qlog else {})}
            return Program(cell, given, self.cpus, self.interface, scratch)
        argv = [*cell["argv"], "--port", port, *(["--qlog", str(qlog)] if self.qlog else [])]
        if self.captures and self.side == "client":
            argv += ["--keylog", str(scratch / "keys.log")]
        return Endpoint(argv, cell["environment"], self.cpus, self.interface, scratch)

    def finish(self, index: int, endpoint: Endpoint, why: str) -> dict[str, Any]:
        """Return this side's record."""
        record = endpoint.finish(why)
        if endpoint.ready_at is not None and record["usage"]:
            self.windows.append((endpoint.ready_at, endpoint.ready_at + record["usage"]["wall_s"]))
        fault = self._hook_fault or self._hook(index, "after")
        return {**record, "hook": fault} if fault else record

    def _hook(self, index: int, when: str) -> str | None:
        cell = self.cell(index)
        if not (commands := cell["hooks"][when]):
            return None
        hold.extend(self.holder, cell["startup_s"] + cell["deadline_s"] + SLACK_SECONDS + HOOKS_SECONDS)
        variables = {
            "ROLE": self.side,
            "PREFIX": cell["prefix"],
            "IP": self.server_address,
            "INTERFACE": self.interface,
        }
        variables |= {"TRIAL": str(self.numbers[index]), "PORT": str(self.ports[index]), "RESULTS": str(self.directory)}
        fault = hooks.run(commands, variables)
        return fault and f"{when} the trial, {fault}"

    def hz(self, index: int) -> int:
        return min(int(self.cell(index)["hz"]), perf.most_hz())

    @contextlib.contextmanager
    def profiling(self, index: int) -> Iterator[None]:
        """Sample the endpoints of the block, and then write their profile."""
        assert self.perf
        stem = self.directory / f"profile-{self.trials[index]}"
        data, self.windows = stem.with_suffix(".data"), []
        try:
            hz, interrupts = self.hz(index), counters.Interrupts(self.interface, self.cpus)
            with perf.recording(self.perf, hz, data):
                yield
                unseen = {"interrupt_s": interrupts.seconds_elsewhere(), "granted_hz": min(hz, perf.most_hz())}
            hold.extend(self.holder, FOLDING_SECONDS)
            folded = folding.fold(folding.script(self.perf["program"], data), self.windows, os.getpid())
            stem.with_suffix(".folded").write_text(folding.text(folded, folding.origins(self.cell(index)["libraries"])))
            counts = {"event": self.perf["event"], "hz": hz, "samples": folded.samples, "lost": folded.lost}
            counts |= {"weight": sum(folded.weights.values()), "trials": len(self.windows), **unseen}
            host.write_json(stem.with_suffix(".json"), counts)
        finally:
            if self.perf["keep_data"] and data.exists():
                data.chmod(0o644)
            else:
                data.unlink(missing_ok=True)
