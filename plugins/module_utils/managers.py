"""The services that change a test interface's settings behind a run's back."""

from __future__ import annotations

import contextlib

from . import host, settings

IRQBALANCE, NETWORK_MANAGER = "irqbalance", "NetworkManager"


def _running() -> set[str]:
    names = set()
    for path in host.PROC.glob("[0-9]*/comm"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            names.add(path.read_text(errors="replace").strip())
    return names


def of(interface: str) -> list[str]:
    """Return those that run, and have a say over this interface."""
    index = host.read_text(host.SYS / "class/net" / interface / "ifindex")
    has_say = {
        IRQBALANCE: bool(settings.interrupts(interface)),
        NETWORK_MANAGER: "managed=true" in host.read_text(host.RUN / "NetworkManager/devices" / index).splitlines(),
    }
    running = _running() if any(has_say.values()) else set()
    return [name for name, has in has_say.items() if has and name in running]
