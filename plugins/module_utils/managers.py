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
    """Return the services that are running and may change this interface."""
    index = host.read_text(host.SYS / "class/net" / interface / "ifindex")
    applies = {
        IRQBALANCE: bool(settings.interrupts(interface)),
        NETWORK_MANAGER: "managed=true" in host.read_text(host.RUN / "NetworkManager/devices" / index).splitlines(),
    }
    running = _running() if any(applies.values()) else set()
    return [name for name in applies if applies[name] and name in running]
