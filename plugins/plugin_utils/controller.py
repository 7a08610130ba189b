"""Who is running the playbook, so that a host can say who holds it."""

from __future__ import annotations

import getpass
import os
import signal
import socket
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def _machine() -> str:
    """Return something that is equal exactly where process ids mean the same."""
    boot, namespace = Path("/proc/sys/kernel/random/boot_id"), Path("/proc/self/ns/pid")
    linux = [boot.read_text().strip(), str(namespace.readlink())] if boot.exists() else []
    return " ".join([socket.gethostname(), *linux])


def identity() -> dict[str, Any]:
    # An action runs in a worker, whose parent is ansible-playbook.
    return {"user": f"{getpass.getuser()}@{socket.gethostname()}", "machine": _machine(), "pid": os.getppid()}


def has_ended(holder: Mapping[str, Any]) -> bool:
    """Return whether that playbook is known to be gone. Nothing is known of a playbook on another machine."""
    if holder["machine"] != _machine():
        return False
    try:
        os.kill(holder["pid"], 0)
    except ProcessLookupError:
        return True
    except PermissionError:
        pass
    return False


def is_running(holder: Mapping[str, Any]) -> bool:
    """Return whether that playbook is known to be alive."""
    return bool(holder["machine"] == _machine() and not has_ended(holder))


def end_with_playbook() -> None:
    """Kill this worker when the playbook ends. A worker has a session of its own, and would survive a SIGKILL."""
    playbook = os.getppid()

    def watch() -> None:
        while os.getppid() == playbook:
            time.sleep(0.5)
        os.killpg(os.getpid(), signal.SIGKILL)

    if os.getpgrp() == os.getpid():
        threading.Thread(target=watch, daemon=True).start()
