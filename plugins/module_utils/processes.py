"""The list of a run's processes, by which they can be ended after whoever started them is gone."""

from __future__ import annotations

import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path

from . import host

_SESSION, _STARTED = 3, 19


def status(pid: int) -> list[str]:
    """Return the fields of /proc/PID/stat from the state on, or none if the process is gone."""
    try:
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except (FileNotFoundError, ProcessLookupError):
        return []


def cpu_seconds(pid: int) -> float | None:
    """Return the CPU time of all threads that a process has had, or None if it is gone."""
    try:
        # The id of the process's CPU clock, as clock_getcpuclockid(3) makes it. /proc counts only whole ticks.
        return time.clock_gettime(~pid << 3 | 2)
    except OSError:
        return None


def of_session(session: int) -> list[int]:
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    return [pid for pid in pids if status(pid)[_SESSION : _SESSION + 1] == [str(session)]]


def with_descendants(pid: int) -> list[int]:
    """Return the process and its descendants. `of_session` is slower, because it reads every process of the host."""
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            for child in children.read_text().split():
                found += with_descendants(int(child))
    return found


def register(pid: int) -> None:
    """List the process with its start time, because the kernel reuses process ids."""
    (host.VOLATILE / "processes").mkdir(parents=True, exist_ok=True)
    (host.VOLATILE / "processes" / str(pid)).write_text(status(pid)[_STARTED])


def forget(pid: int) -> None:
    (host.VOLATILE / "processes" / str(pid)).unlink(missing_ok=True)


def _is_running(pid: int, started: str) -> bool:
    fields = status(pid)
    return bool(fields) and fields[0] != "Z" and fields[_STARTED] == started


def end_all() -> None:
    """Kill every listed process with its group, and wait until it is gone."""
    # A process may list another one just before it is killed.
    while entries := list(host.VOLATILE.glob("processes/*")):
        for entry in entries:
            pid, patience = int(entry.name), time.monotonic() + 5
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                started = entry.read_text()
                if _is_running(pid, started):
                    kill = os.killpg if os.getpgid(pid) == pid else os.kill
                    kill(pid, signal.SIGKILL)
                while _is_running(pid, started) and time.monotonic() < patience:
                    time.sleep(0.01)
            forget(pid)


def controller_has_left() -> bool:
    """Return whether the ssh session has ended, as after a Ctrl-C. sshd then closes the module's standard output."""
    output = select.poll()
    output.register(1, select.POLLERR | select.POLLHUP)
    return bool(output.poll(0))


def detach(work: Callable[[], None], log: Path) -> None:
    """Do the work in a process that outlives the module and its ssh session. It inherits the open files."""
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            os.chdir("/")
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for output in (1, 2):
                os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), output)
            work()
    except BaseException:
        os.write(2, traceback.format_exc().encode())
    finally:
        # sys.exit would run the module's clean-up, which belongs to the first process.
        os._exit(0)


def run_for_controller(argv: list[str], directory: Path, stdin: str, log: Path) -> int:
    """Run a command, and kill it if the playbook ends, or it would write into the next one's work directory."""
    with log.open("wb") as output, tempfile.TemporaryFile("w+") as input_file:
        input_file.write(stdin)
        input_file.seek(0)
        process = subprocess.Popen(
            argv, cwd=directory, stdin=input_file, stdout=output, stderr=output, start_new_session=True
        )
    while True:
        try:
            return process.wait(0.5)
        except subprocess.TimeoutExpired:
            if controller_has_left():
                os.killpg(process.pid, signal.SIGKILL)
