"""Keeps a host for one run at a time, which is called a hold.

A detached watchdog keeps a lock for as long as the hold lasts, so a hold without a watchdog is stale. When the
hold's deadline passes, the watchdog ends the run's processes and restores the settings.
"""

from __future__ import annotations

import contextlib
import fcntl
import time
from collections.abc import Iterator, Mapping
from typing import IO, Any

from . import card_clock, confinement, emulation, host, memory, middle_link, processes, snapshots
from .model.files import write_json

GRACE_SECONDS = 30


class HeldError(host.HostError):
    """Another run has the host."""

    def __init__(self, hold: Mapping[str, Any]) -> None:
        self.holder = holder = hold["holder"]
        super().__init__(
            f"This host is held by another run: {holder['user']}, process {holder['pid']}, since {hold['since']}. "
            f"Wait for it to end. If it has died, the hold clears itself in {hold['deadline'] - _now():.0f} s, "
            "or at once with playbooks/restore.yml -e tuning_evict=true."
        )


def _now() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)


def _open(name: str) -> IO[str]:
    host.VOLATILE.mkdir(mode=0o755, parents=True, exist_ok=True)
    return (host.VOLATILE / name).open("a")


@contextlib.contextmanager
def exclusively() -> Iterator[None]:
    """Every change to the hold or the settings happens inside this block."""
    with _open("mutex") as mutex:
        # A watchdog that is forked meanwhile would inherit the lock of flock, but not that of lockf.
        fcntl.lockf(mutex, fcntl.LOCK_EX)
        yield


def _recorded() -> Any:
    return host.read_json(host.VOLATILE / "hold.json")


def current() -> Any:
    """Return the hold, if there is one and its watchdog is alive."""
    with _open("watchdog.lock") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return _recorded()
    return None


def refuse_others(run: str | None, evict: str | None) -> None:
    """Raise if another run holds the host, unless `evict` is that run's id or `any`."""
    hold = current()
    if hold and hold["holder"]["run"] != run and evict not in (hold["holder"]["run"], "any"):
        raise HeldError(hold)


def clear() -> bool:
    """End the hold, whoever has it, and undo what its run did. Return whether any setting had to be restored."""
    processes.end_all()
    memory.clear()
    (host.VOLATILE / "hold.json").unlink(missing_ok=True)
    try:
        removed = end_emulation() | card_clock.restore() | confinement.remove()
    finally:
        restored = snapshots.restore("run")
    return removed or restored


def end_emulation() -> bool:
    """Remove a link that a run emulates. A link that the link role set up on its own stays."""
    removed = False
    for link in (emulation, middle_link):
        if (link.current() or {}).get("run"):
            removed = link.remove()
    return removed


def take(holder: Mapping[str, Any], seconds: float) -> None:
    """Hold the host for this long from now. The caller has refused other runs."""
    hold = current()
    if not hold or hold["holder"]["run"] != holder["run"]:
        clear()
        hold = {"holder": holder, "since": time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime())}
        # The lock gets a new file, because the last watchdog may not have noticed its end yet.
        (host.VOLATILE / "watchdog.lock").unlink(missing_ok=True)
        with _open("watchdog.lock") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            processes.detach(lambda: _watch(holder["run"]), host.VOLATILE / "watchdog.log")
    write_json(host.VOLATILE / "hold.json", {**hold, "deadline": _now() + seconds})


def require(run: str) -> Any:
    """Return the hold, which must be this run's."""
    hold = current()
    if not hold or hold["holder"]["run"] != run:
        raise host.HostError("The run has lost its hold on this host, whose settings may have been restored.")
    return hold


def extend(run: str, seconds: float) -> None:
    """Move the deadline past work that takes at most this long."""
    with exclusively():
        write_json(host.VOLATILE / "hold.json", {**require(run), "deadline": _now() + seconds + GRACE_SECONDS})


def abandon(run: str) -> None:
    """Let the watchdog restore the host now."""
    with contextlib.suppress(host.HostError):
        extend(run, -GRACE_SECONDS)


def _watch(run: str) -> None:
    while True:
        with exclusively():
            hold = _recorded()
            if not hold or hold["holder"]["run"] != run:
                return
            if hold["deadline"] <= _now():
                clear()
                return
        # The watchdog cannot sleep until the deadline, because that can also move closer.
        time.sleep(1)
