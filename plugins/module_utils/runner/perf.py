"""Checks that a host has a perf that works, and records processes with it."""

from __future__ import annotations

import contextlib
import os
import select
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .. import processes
from ..host import HostError, run
from .order import PerfTool

_PATIENCE_SECONDS = 20
_KERNEL = Path("/proc/sys/kernel")


def _program() -> str:
    """Debian 11's `perf` only looks for the version of the running kernel, although any other version serves."""
    for program in filter(None, [shutil.which("perf"), *sorted(Path("/usr/bin").glob("perf_*"), reverse=True)]):
        with contextlib.suppress(HostError):
            run(str(program), "--version")
            return str(program)
    raise HostError("perf: this host has no perf that runs. Install Debian's linux-perf, or leave perf=true out.")


def _setting(name: str) -> str:
    try:
        return (_KERNEL / name).read_text().strip()
    except FileNotFoundError:
        raise HostError("perf: this host's kernel was built without perf events. Boot one of Debian's.") from None


def describe() -> dict[str, Any]:
    """Return what to record with, having checked that it sees the kernel too."""
    if not shutil.which("c++filt"):
        raise HostError("perf: this host lacks binutils, which names the functions. Install it and linux-perf.")
    program, paranoid = _program(), _setting("perf_event_paranoid")
    try:
        counted = run(program, "stat", "--log-fd=1", "--field-separator=,", "--event=cpu-clock:k,cycles", "true")
    except HostError as error:
        raise HostError(
            "perf: this host forbids sampling the kernel, even to root. Set kernel.perf_event_paranoid "
            f"(now {paranoid}) to 1 or less, or give a container CAP_PERFMON and the perf_event_open call. "
            f"{str(error)[:300]}"
        ) from None
    with Path("/proc/kallsyms").open() as symbols:
        if not any(line.split()[0].strip("0") for line in symbols):
            raise HostError(
                "perf: this host hides the kernel's symbols. "
                f"Set kernel.kptr_restrict (now {_setting('kptr_restrict')}) to 1 or less."
            )
    # A virtual machine may have the counter and never advance it.
    cycles = any(row[0].isdigit() and int(row[0]) and "cycles" in row[2] for row in _rows(counted))
    return {
        "program": program,
        "version": run(program, "--version").split()[-1],
        "event": "cycles" if cycles else "cpu-clock",
        "most_hz": most_hz(),
    }


def most_hz() -> int:
    """The kernel lowers this limit by itself when samples take it too long, also in the middle of a recording."""
    return int(_setting("perf_event_max_sample_rate"))


def _rows(counted: str) -> list[list[str]]:
    return [line.split(",") for line in counted.splitlines() if line.count(",") > 2]


@contextlib.contextmanager
def recording(tool: PerfTool, hz: int, data: Path, others: Sequence[int] = ()) -> Iterator[None]:
    """Sample `others`, or else this process, with the children that start meanwhile. Sampling has begun on entry."""
    with contextlib.ExitStack() as stack:
        (orders, order), (answer, answers) = pipes = os.pipe(), os.pipe()
        for end in (end for pipe in pipes for end in pipe):
            stack.callback(os.close, end)
        pids = ",".join(map(str, others or [os.getpid()]))
        argv = [
            *(tool.program, "record", f"--pid={pids}", f"--event={tool.event}", f"--freq={hz}"),
            *("--strict-freq", "--call-graph=fp", "--clockid=monotonic", "--mmap-pages=4M", f"--output={data}"),
            # Without the first two options, perf takes most of a second to stop.
            *("--no-bpf-event", "--no-buildid", f"--control=fd:{orders},{answers}"),
        ]
        log = data.with_suffix(".log")
        with log.open("wb") as said:
            perf = subprocess.Popen(
                argv, stdin=subprocess.DEVNULL, stdout=said, stderr=said, pass_fds=[orders, answers]
            )
        try:
            processes.register(perf.pid)
            ended = os.pidfd_open(perf.pid)
            stack.callback(os.close, ended)
            # perf answers once its events are open.
            os.write(order, b"enable\n")
            if select.select([answer, ended], [], [], _PATIENCE_SECONDS)[0] != [answer]:
                raise HostError(f"perf did not start: {log.read_text()[-500:]}")
            yield
            perf.send_signal(signal.SIGINT)
            if not select.select([ended], [], [], _PATIENCE_SECONDS)[0] or perf.wait() not in (0, -signal.SIGINT):
                raise HostError(f"perf did not finish its recording: {log.read_text()[-500:]}")
        finally:
            perf.kill()
            perf.wait()
            processes.forget(perf.pid)
            log.unlink()
