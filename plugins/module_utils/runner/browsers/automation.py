"""What differs from one browser to another. Each browser has a subclass, which registry.py lists."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .webdriver import Session


@dataclass(frozen=True)
class BrowserSetup:
    """What stays the same for as long as one browser process lives."""

    prefix: Path
    """This directory has the programs `browser` and `driver`."""
    home: Path
    """The browser's HOME, which is empty at first and is removed at the end. The browser also sees it as /tmp."""
    roots: Sequence[bytes]
    """The certificates that the browser must trust, in DER."""
    distrusted_roots: Sequence[bytes]
    """The public roots that are not among `roots`. A chain that ends in one of these must fail the trial."""
    server_name: str
    server_address: str
    """The browser must take this for the address of `server_name`, since it can ask no resolver."""
    ports: Sequence[int]
    """Each trial's server has one of these ports."""
    alpn: str
    sends_early_data: bool

    def read(self, name: str) -> bytes:
        """Return a file that the browser writes into its home, where a link must not make root read another file."""
        try:
            with os.fdopen(os.open(self.home / name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return b""


class Automation:
    """The runner calls these methods in their order here, and those from `open_page` on once for each trial.

    A method raises AutomationError if the browser does not do what it asks. The runner starts, confines, pauses and
    ends the processes, sets SSLKEYLOGFILE, and runs page.py's script in the session's current window.
    """

    session: Session
    """The runner sets this before it calls `started`."""

    def __init__(self, setup: BrowserSetup) -> None:
        self.setup = setup

    def write_files(self) -> Mapping[str, Path]:
        """Write what the browser needs into its home, which is then given to the browser's user.

        Return the folders that the browser is to see in place of existing ones of the host, by the path of the latter.
        """
        return {}

    def driver_command(self, port: int) -> list[str]:
        """Return the command of a driver that listens on this port of loopback."""
        raise NotImplementedError

    def environment(self) -> dict[str, str]:
        return {}

    def capabilities(self) -> dict[str, object]:
        """Return the WebDriver capabilities with which the driver starts the browser."""
        raise NotImplementedError

    def started(self) -> None:
        """Do whatever the new session needs once."""

    def open_page(self, origin: str) -> None:
        """Make the current window a page that may read the origin's responses and their timings.

        The browser must then remember nothing of an earlier trial. It cannot reach the server meanwhile.
        """
        raise NotImplementedError

    def expect_redirects(self) -> None:
        """Prepare for `redirect_timings`. This may slow the browser, so the runner asks only where it may need them."""

    def redirect_timings(self, time_origin_ms: float) -> list[dict[str, Any]]:
        """Return the Resource Timing of each request that was redirected, if the browser hides those from the page."""
        return []

    def close_connections(self, port: int | None) -> None:
        """Close the connection that has fetched a session ticket, and keep the ticket. Its socket has this port."""
        raise NotImplementedError

    def observations(self) -> dict[str, object]:
        """Return the result's keys that the page cannot know. After a failure, `error` is the browser's name for it."""
        return {}

    def close_page(self) -> None:
        """Close the trial's connection, so that the server ends."""
        raise NotImplementedError

    def close(self) -> None:
        """Close what this object has opened. The browser's processes are gone by now."""
