"""Runs the user's own commands before and after a trial."""

from __future__ import annotations

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Mapping, Sequence

from .. import processes
from .patience import HOOK_SECONDS
from .program import expanded


def run(commands: Sequence[Sequence[str]], variables: Mapping[str, str]) -> str | None:
    """Stop at the first command that fails, and return why it failed."""
    for command in commands:
        argv = expanded(command, variables)
        try:
            code, said = _run(argv, {"PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", **variables})
        except OSError as error:
            return f"`{shlex.join(argv)}` did not start: {error.strerror}"
        if code != 0:
            ending = f"took more than {HOOK_SECONDS} s" if code is None else f"exited with {code}"
            return f"`{shlex.join(argv)}` {ending}" + (f": {said}" if said else "")
    return None


def _run(argv: list[str], environment: Mapping[str, str]) -> tuple[int | None, str]:
    """A process that a hook leaves running stays, so that a later hook can end it."""
    with tempfile.TemporaryFile("w+", errors="replace") as said:
        process = subprocess.Popen(
            argv, stdin=subprocess.DEVNULL, stdout=said, stderr=said, env=environment, cwd="/", start_new_session=True
        )
        processes.register(process.pid)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(HOOK_SECONDS)
        if (code := process.returncode) is None:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        processes.forget(process.pid)
        said.seek(0)
        return code, " ".join(said.read().strip().splitlines()[-2:])
