"""Runs one endpoint's process, from its start to the record of what it did. See docs/endpoint-contract.md."""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .. import processes
from ..host import HostError
from ..model.causes import Stop
from ..model.trials import Side
from . import counters
from .running import RunningPeer
from .window import Threads, threads_of, waited_seconds

KEY_LOG = "keys.log"
"""An endpoint writes this file into its working directory."""
_KEPT_STDERR = 2000
_LONGEST_LINE = 1 << 20


class RunningEndpoint(RunningPeer):
    seconds_to_report = 1

    def __init__(
        self, argv: Sequence[str], environment: Mapping[str, str], cpus: Sequence[int], interface: str, cwd: Path
    ) -> None:
        super().__init__(interface)
        self._report: Mapping[str, object] | None = None
        self._line = self._stderr = b""
        self._start: counters.Start | None = None
        self._threads_at_start: Threads = {}
        self._threads: Threads = {}
        try:
            self._process = subprocess.Popen(
                argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=cwd,
                env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", **environment},
                start_new_session=True,
                preexec_fn=lambda: os.sched_setaffinity(0, cpus),
            )
        except (OSError, subprocess.SubprocessError) as error:
            raise HostError(f"cannot start {argv[0]} on the CPUs {list(cpus)}: {error}") from None
        self.pid = self._process.pid
        processes.register(self.pid)
        pipes: Any = self._process.stdin, self._process.stdout, self._process.stderr
        stdin, stdout, stderr = pipes
        self._stdin, self._pipes = stdin, (stdout, stderr)
        self._readers = {stdout.fileno(): self._read_events, stderr.fileno(): self._read_stderr}
        self._exit = os.pidfd_open(self.pid)

    def close(self) -> None:
        """End the process if an error has cut its trial short."""
        if self._process.returncode is None:
            self.finish(Stop.PEER)

    def _read_stderr(self, data: bytes) -> None:
        self._stderr = (self._stderr + data)[-_KEPT_STDERR:]

    def _read_events(self, data: bytes) -> None:
        *lines, rest = (self._line + data).split(b"\n")
        self._line = rest[:_LONGEST_LINE]
        for line in lines:
            try:
                event = json.loads(line)
                kind = event.pop("event")
            except (ValueError, KeyError, TypeError, AttributeError):
                self._read_stderr(line + b"\n")
                continue
            if kind == "ready":
                self.ready = True
            elif kind == "waiting":
                self.waiting = True
            elif kind == "result":
                self._report = event
            elif kind in ("measuring", "measured") and self.on_mark:
                self.on_mark()
                self.mark()

    def _pids(self) -> Sequence[int]:
        return processes.of_session(self.pid)

    def _pump(self, timeout: float, others: Sequence[int]) -> list[int]:
        readable = select.select([*self._readers, *others], [], [], max(timeout, 0))[0]
        for pipe in set(readable) & set(self._readers):
            if data := os.read(pipe, 65536):
                self._readers[pipe](data)
            else:
                del self._readers[pipe]
        return readable

    def wait(self, until: float, done: Callable[[], bool] = lambda: False, *, other: int | None = None) -> bool:
        """Wait until the process ends, `done` holds or `other` is readable. Return False if the time came first."""
        while not self.ended and not done():
            if time.monotonic() >= until:
                return False
            readable = self._pump(until - time.monotonic(), [self._exit] if other is None else [self._exit, other])
            self.ended = self._exit in readable
            if other in readable:
                break
        return True

    def await_waiting(self, until: float) -> bool:
        return self.wait(until, lambda: self.waiting or self.ready)

    def await_ready(self, until: float) -> bool:
        in_time = self.wait(until, lambda: self.ready)
        if self.ready and not self.ended:
            self._ready_at = time.monotonic()
            self._start = counters.Start(self.pid, self._interface)
            self._threads_at_start = threads_of(processes.with_descendants(self.pid))
        return in_time

    def note_threads(self) -> None:
        self._threads |= threads_of(processes.with_descendants(self.pid))

    def go(self, until: float) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._stdin.write(b"go\n")

    def linger(self, seconds: float) -> None:
        self.wait(time.monotonic() + seconds * self.seconds_to_report)

    def _ask_to_end(self) -> None:
        self._stdin.close()

    def _conclude(self, side: Side) -> Side:
        return side

    def _end(self, why: Stop) -> Side:
        """End the process together with its group."""
        stopped = None if self.ended else why
        self.note_threads()
        self._ask_to_end()
        self.wait(time.monotonic() + self.seconds_to_report)
        # Until the process is reaped, the group's id cannot belong to anything else.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        __, status, resources = os.wait4(self.pid, 0)
        self._process.returncode = os.waitstatus_to_exitcode(status)
        processes.forget(self.pid)
        waited_s = waited_seconds(self._threads_at_start, self._threads)
        usage, rises = self._start.since(resources, waited_s) if self._start else (None, None)
        # The reading has a limit, because a child that left the group may go on writing.
        patience = time.monotonic() + self.seconds_to_report
        while self._pump(0, []) and time.monotonic() < patience:
            pass
        if self._line:
            self._read_events(b"\n")
        for pipe in self._pipes:
            pipe.close()
        os.close(self._exit)
        stderr = self._stderr.decode(errors="replace")
        code = self._process.returncode
        return self._conclude(Side(self.ready, code, stopped, self._report, stderr, usage, rises, window=self._window))
