"""One host's part of a slice, as the controller delivered it."""

from __future__ import annotations

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .. import hold, host, processes
from . import folding, perf
from .endpoint import Endpoint
from .readings import Readings

# What the runner may need beyond an endpoint's own limits: starting it, stopping it, and the messages.
SLACK_SECONDS = 10
FOLDING_SECONDS = 120


@dataclass
class Job:
    run: str
    holder: str
    """The id under which the playbook holds the host. A resumed run keeps its own."""
    secret: str
    slice: int
    first: int
    """The number of the first trial."""
    trials: list[int]
    """The cell of each trial."""
    cells: dict[str, dict[str, Any]]
    """By id: what `launch.command` returns for this side."""
    link: dict[str, Any] | None
    """What the link is to be, as in `emulation.Link`."""
    port: int
    server_address: str
    interface: str
    cpus: list[int]
    capture: bool
    qlog: bool
    perf: dict[str, Any] | None
    """In a slice of profiles, what `perf.describe` returned, and `keep_data`. Each trial then stands for a profile."""
    windows: list[tuple[float, float]] = field(default_factory=list)
    """From `ready` to the end, for each endpoint so far."""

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
            readings = Readings(self.directory, self.interface, self.first, captured)
            try:
                yield readings
            finally:
                processes.forget(os.getpid())
                readings.conclude()
        except BaseException:
            # A fault ends the run, and the controller may be what is gone.
            hold.abandon(self.holder)
            raise
        hold.extend(self.holder, 0)

    @contextlib.contextmanager
    def endpoint(self, index: int, *options: str) -> Iterator[Endpoint]:
        """Start a trial's endpoint in an empty directory. It does not outlive the block."""
        cell = self.cell(index)
        hold.extend(self.holder, cell["startup_s"] + cell["deadline_s"] + SLACK_SECONDS)
        argv = [*cell["argv"], "--port", str(self.ports[index]), *options]
        if self.qlog:
            argv += ["--qlog", str(self.directory / f"{self.first + index}.qlog")]
        with contextlib.ExitStack() as stack:
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trial-", dir=host.VOLATILE)))
            endpoint = stack.enter_context(Endpoint(argv, cell["environment"], self.cpus, self.interface, scratch))
            yield endpoint
        if endpoint.ready_at is not None:
            self.windows.append((endpoint.ready_at, time.monotonic()))

    def hz(self, index: int) -> int:
        assert self.perf
        return int(min(self.cell(index)["hz"], self.perf["most_hz"]))

    @contextlib.contextmanager
    def profiling(self, index: int) -> Iterator[None]:
        """Sample the endpoints of the block, and then write their profile."""
        assert self.perf
        stem = self.directory / f"profile-{self.trials[index]}"
        data, self.windows = stem.with_suffix(".data"), []
        try:
            with perf.recording(self.perf, self.hz(index), data):
                yield
            hold.extend(self.holder, FOLDING_SECONDS)
            folded = folding.fold(folding.script(self.perf["program"], data), self.windows, os.getpid())
            stem.with_suffix(".folded").write_text(folding.text(folded, folding.origins(self.cell(index)["libraries"])))
            counts = {"event": self.perf["event"], "hz": self.hz(index), "samples": folded.samples, "lost": folded.lost}
            host.write_json(stem.with_suffix(".json"), counts)
        finally:
            if self.perf["keep_data"] and data.exists():
                data.chmod(0o644)
            else:
                data.unlink(missing_ok=True)
