"""Starts one browser with its driver in namespaces of their own, pauses them between trials, and ends them."""

from __future__ import annotations

import contextlib
import os
import select
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ... import memory, processes
from ...host import HostError
from .automation import Automation
from .webdriver import LOOPBACK, AutomationError, Session

_LOG, _KEY_LOG = "driver.log", "keys.log"
_KEPT_LOG = 2000
_EXIT_SECONDS = 10
# A browser is quiet when it uses less than a twentieth of a CPU for this long.
_QUIET_SECONDS, _QUIET_SHARE = 0.04, 0.05


class BrowserProcess:
    """The first process of the PID namespace is the driver. When it ends, the kernel ends all the others."""

    def __init__(self, automation: Automation, user: int, cpus: Sequence[int], until: float) -> None:
        self.automation, self._home = automation, automation.setup.home
        self.warmed_for: set[str] = set()
        """The exchanges that this browser has completed."""
        self.unredirected: set[str] = set()
        """The exchanges whose latest response was no redirect."""
        self._first: int | None = None
        self._secrets_taken = 0
        port, folders = _free_port(), automation.write_files()
        for path in (self._home, *self._home.rglob("*")):
            os.chown(path, user, user, follow_symlinks=False)
        command = confined(automation.driver_command(port), user, self._home, folders)
        self._process = self._spawn(command, cpus)
        try:
            self._await_driver(port, until)
            automation.session = Session(port, automation.capabilities(), max(until - time.monotonic(), 1))
            automation.started()
        except AutomationError as error:
            said = " ".join(self.log().split())
            self.close()
            raise HostError(f"The browser in {automation.setup.prefix} did not start: {error}. {said}") from None
        except BaseException:
            # The pool does not know this browser yet, and would remove the firewall while it runs.
            self.close()
            raise

    def _spawn(self, command: Sequence[str], cpus: Sequence[int]) -> subprocess.Popen[bytes]:
        environment = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self._home),
            "SSLKEYLOGFILE": str(self._home / _KEY_LOG),
            **self.automation.environment(),
        }
        try:
            with (self._home / _LOG).open("wb") as log:
                process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    bufsize=0,
                    cwd="/",
                    env=environment,
                    start_new_session=True,
                    preexec_fn=lambda: os.sched_setaffinity(0, cpus),
                )
        except (OSError, subprocess.SubprocessError) as error:
            raise HostError(f"cannot start {command[0]} on the CPUs {list(cpus)}: {error}") from None
        processes.register(process.pid)
        # The command waits for this line, so that no browser runs that the hold could not end.
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(b"go\n")  # type: ignore[union-attr]
        return process

    def _await_driver(self, port: int, until: float) -> None:
        while self._process.poll() is None and time.monotonic() < until:
            with contextlib.suppress(ConnectionRefusedError), socket.create_connection((LOOPBACK, port)):
                # This process lasts until the namespace is empty, so whoever waits for it waits for them all.
                self._first = processes.with_descendants(self._process.pid)[1]
                processes.register(self._first)
                return
            time.sleep(0.01)
        raise AutomationError("its driver does not listen")

    @property
    def version(self) -> str:
        return str(self.automation.session.capabilities["browserVersion"])

    def log(self) -> str:
        """Return the end of what the driver and the browser have printed."""
        return self.automation.setup.read(_LOG)[-_KEPT_LOG:].decode(errors="replace")

    def new_secrets(self) -> bytes:
        """Return the whole lines that the key log has gained since the last call."""
        logged = self.automation.setup.read(_KEY_LOG)
        taken, self._secrets_taken = self._secrets_taken, logged.rfind(b"\n") + 1
        return logged[taken : self._secrets_taken]

    def await_quiet(self, seconds: float) -> None:
        """Wait until the browser has done what it had put off, so that this work does not fall into a measured time."""
        until = time.monotonic() + seconds
        while time.monotonic() < until:
            pids = self._pids()
            before = _cpu_seconds(pids)
            time.sleep(_QUIET_SECONDS)
            if abs(_cpu_seconds(pids) - before) < _QUIET_SECONDS * _QUIET_SHARE:
                return

    def pause(self) -> None:
        """Stop every process, so that an idle browser takes no CPU time from the trials of other cells."""
        stopped: set[int] = set()
        # A process may start another just before it is stopped.
        while running := set(self._pids()) - stopped:
            _signal(running, signal.SIGSTOP)
            stopped |= running

    def resume(self) -> None:
        _signal(set(self._pids()), signal.SIGCONT)

    def _pids(self) -> list[int]:
        return processes.with_descendants(self._process.pid)[1:]

    def close(self) -> None:
        """Kill the processes, and wait until they are gone."""
        exits = [os.pidfd_open(pid) for pid in self._pids()[:1]]
        if self._process.returncode is None:
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
        for exited in exits:
            select.select([exited], [], [], _EXIT_SECONDS)
            os.close(exited)
        for pid in filter(None, (self._process.pid, self._first)):
            processes.forget(pid)
        self.automation.close()


def confined(command: Sequence[str], user: int, home: Path, folders: Mapping[str, Path]) -> list[str]:
    """Return a command that waits for a line, and then runs `command` as the user, in new namespaces.

    An empty /run hides the sockets of the daemons that would look up a name for the browser, such as nscd's. Whatever
    the browser writes goes into its home, or into memory that ends with it.
    """
    steps = [
        ["read", "-r", "line"],
        ["mount", "--no-mtab", "--bind", str(home), "/tmp"],
        *(["mount", "--no-mtab", "--types=tmpfs", "tmpfs", str(folder)] for folder in ("/run", memory.SHARED)),
        ["mkdir", "--parents", str(home)],
        ["mount", "--no-mtab", "--bind", "/tmp", str(home)],
        *(["mount", "--no-mtab", "--bind", str(own), hidden] for hidden, own in folders.items()),
        ["exec", "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--no-new-privs", "--", *command],
    ]
    script = "\n".join(["umask 022", *map(shlex.join, steps)])
    return ["unshare", "--mount", "--ipc", "--pid", "--fork", "--mount-proc", "sh", "-ec", script]


def _free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as listener:
        return int(listener.getsockname()[1])


def _cpu_seconds(pids: Sequence[int]) -> float:
    return sum(processes.cpu_seconds(pid) or 0 for pid in pids)


def _signal(pids: set[int], number: signal.Signals) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
