"""A stack's own client or server, which knows nothing of the contract. See docs/own-stack.md."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import socket
import string
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..model.causes import Stop
from ..model.trials import Side
from . import payload, sockets
from .endpoint import KEY_LOG, Endpoint
from .order import Launch, ProgramLaunch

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
    """Return the words but for those that name QLOGDIR, and the option before each. A shell's script stays whole."""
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


class Program(Endpoint):
    def __init__(
        self, launch: Launch, given: Mapping[str, str], cpus: Sequence[int], interface: str, scratch: Path
    ) -> None:
        """`given` has PORT, and QLOGDIR if the program is to log, which slows it down."""
        program = launch.program
        assert program
        self._variables = variables = _lay_out(program, scratch) | dict(given)
        self._is_client, self._rcvbuf = variables["ROLE"] == "client", program.rcvbuf
        self._sockets: list[socket.socket] = []
        variables["REQUESTS"] = "https://{SERVERNAME}:{PORT}/{FILE}".format(**variables) if self._is_client else ""
        self._transport = launch.transport
        self._cc_names = program.cc_names
        self._cc: str | None = None
        logs = "QLOGDIR" in given
        own = {
            name: string.Template(value).safe_substitute(variables)
            for name, value in launch.environment.items()
            if logs or not _QLOGDIR.search(value)
        }
        argv = [
            *((*_CLIENT, str(scratch / "hosts")) if self._is_client else _SERVER),
            *expanded(launch.argv if logs else without_qlog(launch.argv), variables),
        ]
        super().__init__(
            argv, {"HOME": str(scratch), **variables, **own}, cpus, interface, Path(program.directory or scratch)
        )

    def _read_stderr(self, data: bytes) -> None:
        text, self._stderr = self._stderr + data, b""
        for word in (each.decode(errors="replace") for each in _SAYS_CC.findall(text)):
            self._cc = self._cc_names.get(word, word)
        super()._read_stderr(_SAYS_CC.sub(b"", text))

    def await_ready(self, until: float) -> bool:
        if not self._is_client:
            port = int(self._variables["PORT"])
            while not self.ready and not self.ended and time.monotonic() < until:
                inodes = [each.inode for each in sockets.bound(self._transport) if each.port == port]
                self.ready = bool(inodes) and self._size_buffers(inodes)
                self.wait(time.monotonic() + _POLL_SECONDS, lambda: self.ready)
        return super().await_ready(until)

    def go(self, until: float) -> None:
        known = {each.inode for each in sockets.bound("udp")}
        super().go(until)
        while self._rcvbuf and not self._sockets and not self.wait(min(time.monotonic() + _POLL_SECONDS, until)):
            if time.monotonic() >= until:
                return
            if fresh := {each.inode for each in sockets.bound("udp")} - known:
                known |= fresh
                self._size_buffers(list(fresh))

    def _size_buffers(self, inodes: list[str]) -> bool:
        """Return whether one of the sockets is this program's."""
        self._sockets = sockets.borrow(self.pid, inodes)
        if self._rcvbuf and self._sockets:
            for pause in (_SETTLING_SECONDS, 0):
                for each in self._sockets:
                    # The kernel doubles a request, and the axis is the doubled limit.
                    each.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, self._rcvbuf // 2)
                self.wait(time.monotonic() + pause)
        return bool(self._sockets)

    def linger(self, seconds: float) -> None:
        """A server would go on serving."""

    def _ask_to_end(self) -> None:
        super()._ask_to_end()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGTERM if self._is_client else signal.SIGKILL)

    def _conclude(self, side: Side) -> Side:
        limits = [each.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF) for each in self._sockets]
        for each in self._sockets:
            each.close()
        report: dict[str, object] = {"rcvbuf": min(limits, default=None), **({"cc": self._cc} if self._cc else {})}
        if not self._is_client and side.stopped is Stop.PEER:
            side = replace(side, exit_code=0)
        if self._is_client and side.exit_code == 0:
            download, size = Path(self._variables["DOWNLOADS"], self._variables["FILE"]), int(self._variables["FILE"])
            if fault := payload.fault(download, size):
                said = " ".join(side.stderr.strip().splitlines()[-1:])
                report["error"] = f"{fault}, though it exited with 0" + (f" after saying: {said}" if said else "")
            else:
                report |= {"payload_bytes": size, "payload_verified": True, "last_byte_at": download.stat().st_mtime}
        return replace(side, report=report)


def _lay_out(program: ProgramLaunch, scratch: Path) -> dict[str, str]:
    """Make the program's directories, and return its variables."""
    variables = dict(program.variables)
    for name in ("CERTS", "DOWNLOADS", "LOGS"):
        (scratch / name.lower()).mkdir()
        variables[name] = f"{scratch}/{name.lower()}/"
    for name, theirs in (("ca.pem", "ca.pem"), ("cert.pem", "cert.pem"), ("key.pem", "priv.key")):
        (scratch / "certs" / theirs).symlink_to(Path(program.certificate, name))
    if variables["ROLE"] == "server":
        variables["WWW"] = f"{payload.serve(int(variables['FILE']))}/"
    else:
        payload.require_room(int(variables["FILE"]))
        (scratch / "hosts").write_text(f"127.0.0.1 localhost\n{variables['IP']} {variables['SERVERNAME']}\n")
    return variables | {"SSLKEYLOGFILE": str(scratch / KEY_LOG)}
