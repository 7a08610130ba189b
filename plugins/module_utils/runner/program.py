"""Runs a stack's own client or server, which knows nothing of the contract. See docs/own-stack.md."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import string
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..model.causes import Stop
from ..model.trials import Side
from . import payload, sockets
from .endpoint import KEY_LOG, RunningEndpoint
from .order import Launch

_POLL_SECONDS = 0.002
# Some libraries size their buffer themselves, just after they have made the socket.
_SETTLING_SECONDS = 0.02
_SO_RCVBUFFORCE = 33
# A client starts when it is told to, in a mount namespace where the certificate's name is the server's address.
_CLIENT = (
    *("unshare", "--mount", "sh", "-c"),
    """mount --bind "$0" /etc/hosts && echo '{"event": "ready"}' && read -r go && exec "$@" >&2 </dev/null""",
)
_SERVER = ("sh", "-c", 'exec "$@" >&2 </dev/null', "sh")
_SAYS_CC = re.compile(rb"(?m)^quiclab: cc=(\S+)\r?\n")
_QLOGDIR = re.compile(r"\$(QLOGDIR\b|\{QLOGDIR\})")


def without_qlog(words: Sequence[str]) -> list[str]:
    """Drop each word that names QLOGDIR, together with the option before it. A shell's script stays whole."""
    kept: list[str] = []
    for word in words:
        if " " in word or not _QLOGDIR.search(word):
            kept.append(word)
        elif not word.startswith("-") and kept and kept[-1].startswith("-") and "=" not in kept[-1]:
            kept.pop()
    return kept


def expanded(words: Sequence[str], variables: Mapping[str, str]) -> list[str]:
    """A word that its variables leave empty is dropped, so that a variable can stand for a flag."""
    pairs = ((word, string.Template(word).safe_substitute(variables)) for word in words)
    return [result for word, result in pairs if result or not word]


class RunningProgram(RunningEndpoint):
    ending_signal: signal.Signals

    def __init__(
        self, launch: Launch, given: Mapping[str, str], cpus: Sequence[int], interface: str, scratch: Path
    ) -> None:
        """`given` has PORT, and QLOGDIR if the program is to log, which slows it down."""
        program = launch.program
        if not program:
            raise AssertionError("program is missing")
        self._variables = {**program.variables, **_make_directories(scratch, Path(program.certificate)), **given}
        self._transport, self._rcvbuf, self._cc_names = launch.transport, program.rcvbuf, program.cc_names
        self._sockets: list[socket.socket] = []
        self._cc: str | None = None
        wrapper = self._prepare(scratch)
        writes_qlog = "QLOGDIR" in given
        own_environment = {
            name: string.Template(value).safe_substitute(self._variables)
            for name, value in launch.environment.items()
            if writes_qlog or not _QLOGDIR.search(value)
        }
        argv = [*wrapper, *expanded(launch.argv if writes_qlog else without_qlog(launch.argv), self._variables)]
        environment = {"HOME": str(scratch), **self._variables, **own_environment}
        super().__init__(argv, environment, cpus, interface, Path(program.directory or scratch))

    def _prepare(self, scratch: Path) -> Sequence[str]:
        """Add the side's own files and variables, and return the words that go before its command."""
        raise NotImplementedError

    def _read_stderr(self, data: bytes) -> None:
        text, self._stderr = self._stderr + data, b""
        for said in _SAYS_CC.findall(text):
            word = said.decode(errors="replace")
            self._cc = self._cc_names.get(word, word)
        super()._read_stderr(_SAYS_CC.sub(b"", text))

    def _size_buffers(self, inodes: Collection[str]) -> bool:
        """Return whether one of the sockets is this program's."""
        self._sockets = sockets.borrow(self.pid, inodes)
        if self._rcvbuf and self._sockets:
            for pause in (_SETTLING_SECONDS, 0):
                for borrowed in self._sockets:
                    # The kernel doubles a request, and the axis is the doubled limit.
                    borrowed.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, self._rcvbuf // 2)
                self.wait(time.monotonic() + pause)
        return bool(self._sockets)

    def _ask_to_end(self) -> None:
        super()._ask_to_end()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, self.ending_signal)

    def _findings(self) -> dict[str, object]:
        """Return what the runner has seen of the program, which stands in place of an endpoint's report."""
        limits = []
        for borrowed in self._sockets:
            with borrowed:
                limits.append(borrowed.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF))
        findings: dict[str, object] = {"rcvbuf": min(limits, default=None)}
        if self._cc:
            findings["cc"] = self._cc
        return findings


class RunningClientProgram(RunningProgram):
    ending_signal = signal.SIGTERM

    def _prepare(self, scratch: Path) -> Sequence[str]:
        variables = self._variables
        payload.require_room(int(variables["FILE"]))
        variables["REQUESTS"] = "https://{SERVERNAME}:{PORT}/{FILE}".format(**variables)
        (scratch / "hosts").write_text(f"127.0.0.1 localhost\n{variables['IP']} {variables['SERVERNAME']}\n")
        return (*_CLIENT, str(scratch / "hosts"))

    def go(self, until: float) -> None:
        known = {found.inode for found in sockets.bound("udp")}
        super().go(until)
        while self._rcvbuf and not self._sockets and not self.wait(min(time.monotonic() + _POLL_SECONDS, until)):
            if time.monotonic() >= until:
                return
            if fresh := {found.inode for found in sockets.bound("udp")} - known:
                known |= fresh
                self._size_buffers(fresh)

    def _conclude(self, side: Side) -> Side:
        report = self._findings()
        if side.exit_code == 0:
            download, size = Path(self._variables["DOWNLOADS"], self._variables["FILE"]), int(self._variables["FILE"])
            if fault := payload.fault(download, size):
                said = " ".join(side.stderr.strip().splitlines()[-1:])
                report["error"] = f"{fault}, though it exited with 0" + (f" after saying: {said}" if said else "")
            else:
                report |= {"payload_bytes": size, "payload_verified": True, "last_byte_at": download.stat().st_mtime}
        return replace(side, report=report)


class RunningServerProgram(RunningProgram):
    ending_signal = signal.SIGKILL

    def _prepare(self, scratch: Path) -> Sequence[str]:
        self._variables |= {"WWW": f"{payload.serve(int(self._variables['FILE']))}/", "REQUESTS": ""}
        return _SERVER

    def await_ready(self, until: float) -> bool:
        """A server is ready when it has opened its port."""
        port = int(self._variables["PORT"])
        while not self.ready and not self.ended and time.monotonic() < until:
            inodes = [found.inode for found in sockets.bound(self._transport) if found.port == port]
            self.ready = bool(inodes) and self._size_buffers(inodes)
            self.wait(time.monotonic() + _POLL_SECONDS, lambda: self.ready)
        return super().await_ready(until)

    def linger(self, seconds: float) -> None:
        """A server would go on serving, so waiting for its end is of no use."""

    def _conclude(self, side: Side) -> Side:
        """Being killed after the client's end is how a server ends well."""
        return replace(side, report=self._findings(), exit_code=0 if side.stopped is Stop.PEER else side.exit_code)


def _make_directories(scratch: Path, certificate: Path) -> dict[str, str]:
    """Return the variables that name a program's files."""
    variables = {"SSLKEYLOGFILE": str(scratch / KEY_LOG)}
    for name in ("CERTS", "DOWNLOADS", "LOGS"):
        (scratch / name.lower()).mkdir()
        variables[name] = f"{scratch}/{name.lower()}/"
    for ours, theirs in (("ca.pem", "ca.pem"), ("cert.pem", "cert.pem"), ("key.pem", "priv.key")):
        (scratch / "certs" / theirs).symlink_to(certificate / ours)
    return variables
