"""Keeps the browsers of one slice, so that a trial does not have to start one."""

from __future__ import annotations

import base64
import re
import shutil
import tempfile
import time
from pathlib import Path

from ... import confinement, host, memory
from ..order import BrowserLaunch, Order
from .automation import BrowserSetup
from .process import BrowserProcess
from .registry import AUTOMATIONS

# A browser takes up to half of this, and the rest is for the trials.
_MEMORY_FOR_ANOTHER = 1 << 30
_SETTLING_SECONDS = 5
_PEM_CERTIFICATE = re.compile("-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


class BrowserPool:
    def __init__(self, order: Order) -> None:
        self._order = order
        self.firewall = confinement.Confinement(order.server_address)
        # The browser that was used last is at the end.
        self._browsers: dict[BrowserLaunch, BrowserProcess] = {}

    def is_warm(self, wanted: BrowserLaunch, exchange: str) -> bool:
        return wanted in self._browsers and exchange in self._browsers[wanted].warmed_for

    def take(self, wanted: BrowserLaunch, seconds: float) -> BrowserProcess:
        """Return a running browser that reaches only loopback."""
        # The rules are set each time, because a site's firewall may have flushed them while the browser was paused.
        self.firewall.admit(None)
        if browser := self._browsers.pop(wanted, None):
            self._browsers[wanted] = browser
            browser.resume()
            return browser
        while self._browsers and _available_memory() < _MEMORY_FOR_ANOTHER:
            self.discard(next(iter(self._browsers)))
        browser = self._browsers[wanted] = self._start(wanted, time.monotonic() + seconds)
        browser.await_quiet(_SETTLING_SECONDS)
        return browser

    def discard(self, wanted: BrowserLaunch) -> None:
        browser = self._browsers.pop(wanted)
        browser.close()
        shutil.rmtree(browser.automation.setup.home)

    def close(self) -> None:
        for wanted in list(self._browsers):
            self.discard(wanted)
        confinement.remove()

    def _start(self, wanted: BrowserLaunch, until: float) -> BrowserProcess:
        order = self._order
        roots = _certificates(wanted.roots or Path(wanted.roots_file).read_text())
        public_roots = _certificates(Path(wanted.public_roots_file).read_text()) if wanted.public_roots_file else []
        service_ports = {launch.service_port for launch in order.launches.values() if launch.service_port}
        setup = BrowserSetup(
            prefix=Path(wanted.prefix),
            home=Path(tempfile.mkdtemp(prefix="browser-", dir=memory.scratch())),
            roots=roots,
            distrusted_roots=[root for root in public_roots if root not in roots],
            server_name=wanted.server_name,
            server_address=order.server_address,
            ports=sorted({*order.ports, *service_ports}),
            alpn=wanted.alpn,
            sends_early_data=wanted.sends_early_data,
        )
        return BrowserProcess(AUTOMATIONS[wanted.name](setup), self.firewall.user, order.cpus, until)


def _certificates(pem: str) -> list[bytes]:
    return [base64.b64decode(text) for text in _PEM_CERTIFICATE.findall(pem)]


def _available_memory() -> int:
    sizes = dict(line.split()[:2] for line in (host.PROC / "meminfo").read_text().splitlines())
    return int(sizes["MemAvailable:"]) * 1024
