"""Keeps a host's hold alive from the controller, while Ansible runs no task there.

One host compiles for many minutes and the other waits, and neither can tell a slow playbook from a dead one.
"""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from pathlib import Path

from ansible import constants

from ..module_utils import processes
from . import controller


def _marker(host: str) -> Path:
    """The heartbeat goes on while this file exists. Ansible removes its temporary directory when it ends."""
    return Path(constants.DEFAULT_LOCAL_TMP, f"heartbeat-{host.encode().hex()[:200]}")


def start(host: str, seconds: float, beat: Callable[[], bool]) -> None:
    """Call `beat` at this interval in the background until it returns False, `stop` is called or the play ends."""
    playbook, marker = controller.identity(), _marker(host)
    marker.touch()

    def work() -> None:
        due = time.monotonic() + seconds
        while marker.exists() and not controller.has_ended(playbook):
            if time.monotonic() >= due:
                due = time.monotonic() + seconds
                if not beat():
                    return
            time.sleep(0.5)

    processes.detach(work, Path(os.devnull))


def stop(host: str) -> None:
    _marker(host).unlink(missing_ok=True)
