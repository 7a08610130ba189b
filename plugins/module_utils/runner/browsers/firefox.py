"""Drives Firefox through geckodriver.

WebDriver has no command for roots, connections or network errors. Those go through the scripts of firefox_scripts.py,
which run with the privileges of Firefox's own window.
"""

from __future__ import annotations

import base64
import socket
import time
from typing import Any
from urllib.parse import urlsplit

from . import firefox_scripts
from .automation import Automation
from .webdriver import LOOPBACK

_LONGEST_TIMER_MS = 2**31 - 1
# A probe timeout is at most three round trips and the delay of an ACK.
_ROUND_TRIPS_FOR_A_TICKET, _SLACK_FOR_A_TICKET_SECONDS = 9, 1
_CALLS_NOBODY = {
    # `started` allows names only after it has blocked the requests to all but the server's.
    "network.dns.disabled": True,
    "network.dns.native_https_query": False,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "security.OCSP.enabled": 0,
    "browser.chrome.site_icons": False,
}
_ONE_CONNECTION = {
    "network.http.max-persistent-connections-per-server": 1,
    "network.http.speculative-parallel-limit": 0,
    # Firefox otherwise races a slow connection against a second one, and tries again after a failure.
    "network.http.connection-retry-timeout": 0,
    "network.http.request.max-attempts": 1,
}
_IGNORES_THE_TESTBED = {
    # A host without a default route would count as offline, and a change of the link would end the connection.
    "network.manage-offline-status": False,
    "network.notify.changed": False,
    # The blank page has no address, so Firefox would ask its user before the page may reach a private one.
    "network.lna.enabled": False,
}
_KEEPS_NOTHING = {
    "network.cookie.cookieBehavior": 2,
    "places.history.enabled": False,
    "browser.sessionhistory.max_total_viewers": 0,
}
# Spare processes and animations would take CPU time from the handshake.
_RESTS = {
    "dom.ipc.processPrelaunch.enabled": False,
    "browser.newtab.preload": False,
    "ui.prefersReducedMotion": 1,
    "ui.caretBlinkTime": 0,
}
_EXACT_TIMERS = {"privacy.reduceTimerPrecision": False, "privacy.reduceTimerPrecision.unconditional": False}
_ONLY_HTTP3 = {
    # A transfer keeps the offloads on, and its capture could not read a ClientHello that is sent as one batch.
    "network.http.http3.max_gso_segments": 1,
    "network.http.http3.force-use-alt-svc-mapping-for-testing": True,
    "network.http.http3.disable_when_third_party_roots_found": False,
    "network.http.http3.backup_timer_delay": 0,
    "network.http.http3.fallback_to_h2_on_error": False,
}


class Firefox(Automation):
    _has_failed_connection = False

    def driver_command(self, port: int) -> list[str]:
        options = [f"--host={LOOPBACK}", f"--port={port}", "--websocket-port=0", "--allow-system-access"]
        return [str(self.setup.prefix / "driver"), *options]

    def environment(self) -> dict[str, str]:
        return {
            # Without this, a release of Firefox ignores that its automation has turned Remote Settings off.
            "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",
            # A headless Firefox still paints its window, which takes less CPU time on a small screen.
            "MOZ_HEADLESS_WIDTH": "200",
            "MOZ_HEADLESS_HEIGHT": "200",
        }

    def capabilities(self) -> dict[str, object]:
        binary = (self.setup.prefix / "browser").resolve()
        options = {"binary": str(binary), "args": ["-headless"], "prefs": self._preferences()}
        # Without any limit, Firefox answers at once with null, and does not wait for the script.
        return {"moz:firefoxOptions": options, "timeouts": {"script": _LONGEST_TIMER_MS}}

    def _preferences(self) -> dict[str, object]:
        setup = self.setup
        preferences: dict[str, object] = {
            **_CALLS_NOBODY,
            **_ONE_CONNECTION,
            **_IGNORES_THE_TESTBED,
            **_KEEPS_NOTHING,
            **_RESTS,
            **_EXACT_TIMERS,
            "network.dns.forceResolve": setup.server_address,
            "network.security.ports.banned.override": f"{min(setup.ports)}-{max(setup.ports)}",
            "network.http.http2.enabled": setup.alpn != "http/1.1",
            "network.http.http3.enable": setup.alpn == "h3",
            # This is only for TCP. The preference for QUIC would turn resumption off as well.
            "security.tls.enable_0rtt_data": setup.sends_early_data,
        }
        if setup.alpn == "h3":
            preferences |= _ONLY_HTTP3
        return preferences

    def started(self) -> None:
        roots = [base64.b64encode(root).decode() for root in self.setup.roots]
        self._privileged(firefox_scripts.SET_UP, self.setup.server_name, roots)

    def open_page(self, origin: str) -> None:
        if self._has_failed_connection:
            # When a failed connection has drained, Firefox once more bars the server from HTTP/3.
            self._privileged(firefox_scripts.AWAIT_CLOSED_SOCKETS, LOOPBACK)
        self._privileged(firefox_scripts.FORGET)
        if self.setup.alpn == "h3":
            self._privileged(firefox_scripts.ANNOUNCE_HTTP3, self.setup.server_name, urlsplit(origin).port or 443)
        # Firefox keeps the announcement that it finds at its first request to an origin, so the page is last.
        self.session.call("POST", "/url", {"url": f"{origin}/"})

    def close_connections(self, port: int | None) -> None:
        if self.setup.alpn == "h3" and port:
            self._await_quic_ticket(port)
        self._privileged(firefox_scripts.CLOSE_CONNECTIONS)

    def _await_quic_ticket(self, port: int) -> None:
        """Unless the server also sends an address token, Firefox holds a ticket back for three probe timeouts.

        It sets no timer for that, and loses the ticket if no datagram arrives afterwards. Any datagram will do, so
        this sends it some over loopback. The wait has a limit, because a server may send no ticket at all.
        """
        handshake_s = self._privileged(firefox_scripts.HANDSHAKE_SECONDS)
        until = time.monotonic() + _ROUND_TRIPS_FOR_A_TICKET * handshake_s + _SLACK_FOR_A_TICKET_SECONDS
        while not self._privileged(firefox_scripts.HAS_TICKET) and time.monotonic() < until:
            self._wake_quic_socket(port)
            time.sleep(0.02)

    def _wake_quic_socket(self, port: int) -> None:
        is_ipv6 = ":" in self.setup.server_address
        family, loopback = (socket.AF_INET6, "::1") if is_ipv6 else (socket.AF_INET, LOOPBACK)
        with socket.socket(family, socket.SOCK_DGRAM) as waker:
            waker.sendto(b"\0", (loopback, port))

    def observations(self) -> dict[str, object]:
        error = self._privileged(firefox_scripts.WHY_FAILED)
        return {"error": error} if error else {}

    def close_page(self) -> None:
        self._has_failed_connection = self._privileged(firefox_scripts.CLOSE_CONNECTIONS)

    def _privileged(self, script: str, *arguments: object) -> Any:
        self.session.call("POST", "/moz/context", {"context": "chrome"})
        try:
            return self.session.script(script, *arguments)
        finally:
            self.session.call("POST", "/moz/context", {"context": "content"})
