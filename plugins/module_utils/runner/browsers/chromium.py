"""Drives Chromium through chromedriver, with the DevTools protocol beside it.

Each trial has a new browser context, as an incognito window has. A context has its own connections, tickets, QUIC
tokens, round-trip estimates, caches and results of certificate verification.
"""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...model.protocols import H1, H3
from .automation import Automation
from .devtools import DevTools

# These features call out or keep a CPU busy. None of them has a part in a connection.
_UNWANTED_FEATURES = (
    *("MediaRouter", "DialMediaRouteProvider", "OptimizationHints", "NetworkTimeServiceQuerying", "Translate"),
    *("AutofillServerCommunication", "SpareRendererForSitePerProcess", "PreloadTopChromeWebUI"),
    *("WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "InitialWebUI", "WebUIReloadButton"),
)
_ARGUMENTS = (
    "--headless",
    # The sandbox is for processes that render a site's content, and the page only counts a response's bytes.
    "--no-sandbox",
    "--disable-gpu",
    "--disable-software-rasterizer",
    "--disable-field-trial-config",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-extensions",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    # The estimate of the network's quality is all that the contexts share.
    "--force-effective-connection-type=4G",
    # This gives a page the function that closes connections.
    "--enable-net-benchmarking",
)
_EARLY_DATA_OVER_TCP = "EnableTLS13EarlyData"
_WITHOUT_EARLY_DATA_OVER_QUIC = (
    "--force-fieldtrials=QUIC/quiclab",
    "--force-fieldtrial-params=QUIC.quiclab:disable_tls_zero_rtt/true",
)
_LOG = "errors.log"
# After these errors in a handshake over TCP, Chromium connects once more. Its log has the first error's number.
_RETRIED_ERRORS = {
    "-100": "net::ERR_CONNECTION_CLOSED",
    "-101": "net::ERR_CONNECTION_RESET",
    "-107": "net::ERR_SSL_PROTOCOL_ERROR",
    "-113": "net::ERR_SSL_VERSION_OR_CIPHER_MISMATCH",
}
_NEVER_PREDICT = 2
_POLICIES = {
    "NetworkPredictionOptions": _NEVER_PREDICT,
    "DnsOverHttpsMode": "off",
    "SafeBrowsingProtectionLevel": 0,
    "MetricsReportingEnabled": False,
    "BrowserSignin": 0,
}
_PAGE_PATH = "/quiclab-page"
# Without an icon of its own, the page would ask the server for one.
_PAGE = b'<!doctype html><link rel="icon" href="data:,">'
# Only a page that is isolated from other origins gets timings in steps of 5 microseconds.
_PAGE_HEADERS = {
    "Content-Type": "text/html",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Embedder-Policy": "require-corp",
}
# Each moment of Resource Timing has this name in the DevTools protocol. Chromium never reads a redirect's body.
_MOMENTS = {
    "connectStart": "connectStart",
    "secureConnectionStart": "sslStart",
    "connectEnd": "connectEnd",
    "requestStart": "sendStart",
    "responseStart": "receiveHeadersStart",
    "responseEnd": "receiveHeadersEnd",
}


class Chromium(Automation):
    _devtools: DevTools
    _is_connected = False
    _context = _tab = ""
    _logged_bytes = 0

    def write_files(self) -> Mapping[str, Path]:
        """The policies are in a folder of their own, so that those of the host do not apply."""
        settings = self.setup.home / "settings"
        policies = settings / "policies/managed/quiclab.json"
        policies.parent.mkdir(parents=True)
        trust = {
            "CACertificates": _in_base64(self.setup.roots),
            "CADistrustedCertificates": _in_base64(self.setup.distrusted_roots),
        }
        policies.write_text(json.dumps({**_POLICIES, **trust}))
        return {"/etc/chromium": settings}

    def driver_command(self, port: int) -> list[str]:
        return [str(self.setup.prefix / "driver"), f"--port={port}"]

    def capabilities(self) -> dict[str, object]:
        setup = self.setup
        address = f"[{setup.server_address}]" if ":" in setup.server_address else setup.server_address
        arguments = [
            *_ARGUMENTS,
            f"--user-data-dir={setup.home / 'profile'}",
            *("--enable-logging", "--log-level=2", f"--log-file={setup.home / _LOG}"),
            f"--host-resolver-rules=MAP {setup.server_name} {address}, MAP * ~NOTFOUND",
            f"--explicitly-allowed-ports={','.join(map(str, setup.ports))}",
        ]
        if setup.alpn == H3.alpn:
            # Chromium then never tries TCP, and takes a root over QUIC that is not a public one.
            origins = ",".join(f"{setup.server_name}:{port}" for port in setup.ports)
            arguments.append(f"--origin-to-force-quic-on={origins}")
        else:
            arguments.append("--disable-quic")
        if setup.alpn == H1.alpn:
            arguments.append("--disable-http2")
        disabled_features = list(_UNWANTED_FEATURES)
        if not setup.sends_early_data:
            disabled_features.append(_EARLY_DATA_OVER_TCP)
            arguments += _WITHOUT_EARLY_DATA_OVER_QUIC
        arguments.append(f"--disable-features={','.join(disabled_features)}")
        return {"goog:chromeOptions": {"binary": str((setup.prefix / "browser").resolve()), "args": arguments}}

    def started(self) -> None:
        port, path = self.setup.read("profile/DevToolsActivePort").decode().split()
        self._devtools, self._is_connected = DevTools(int(port), path), True

    def open_page(self, origin: str) -> None:
        """The page has the server's origin, and comes from here. So the server need not allow it anything."""
        devtools = self._devtools
        self._context = devtools.call("Target.createBrowserContext")["browserContextId"]
        target = devtools.call("Target.createTarget", url="about:blank", browserContextId=self._context)["targetId"]
        self._tab = tab = devtools.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        devtools.call("Page.enable", tab)
        devtools.call("Fetch.enable", tab)
        devtools.send("Page.navigate", tab, url=origin + _PAGE_PATH)
        devtools.call(
            "Fetch.fulfillRequest",
            tab,
            requestId=devtools.await_event("Fetch.requestPaused")["requestId"],
            responseCode=200,
            responseHeaders=[{"name": name, "value": value} for name, value in _PAGE_HEADERS.items()],
            body=base64.b64encode(_PAGE).decode(),
        )
        devtools.await_event("Page.loadEventFired")
        devtools.call("Fetch.disable", tab)
        self.session.call("POST", "/window", {"handle": target})

    def expect_redirects(self) -> None:
        # Chromium would otherwise keep a copy of each body for its developer tools.
        self._devtools.call("Network.enable", self._tab, maxTotalBufferSize=1, maxResourceBufferSize=1)

    def redirect_timings(self, time_origin_ms: float) -> list[dict[str, Any]]:
        # The tab's earlier events arrive before its answer to any command.
        self._devtools.call("Page.getFrameTree", self._tab)
        requests = self._devtools.take_events("Network.requestWillBeSent")
        return [redirect_timing(request, time_origin_ms) for request in requests if "redirectResponse" in request]

    def close_connections(self, port: int | None) -> None:
        self.session.script("chrome.benchmarking.closeConnections()")

    def observations(self) -> dict[str, object]:
        """The console has a network error's name. Watching the requests themselves would slow the handshake."""
        self._devtools.call("Log.enable", self._tab)
        said = " ".join(event["entry"]["text"] for event in self._devtools.take_events("Log.entryAdded"))
        error, first_error = re.search(r"net::ERR_[\w.]+", said), self._retried_error()
        return {"error": first_error or error[0]} if error else {}

    def _retried_error(self) -> str | None:
        """The firewall refuses a second attempt, and the console would name only that refusal."""
        logged = self.setup.read(_LOG)
        new, self._logged_bytes = logged[self._logged_bytes :], len(logged)
        failed = re.search(r"handshake failed;.* net_error (-\d+)", new.decode(errors="replace"))
        return _RETRIED_ERRORS.get(failed[1]) if failed else None

    def close_page(self) -> None:
        self._devtools.call("Target.disposeBrowserContext", browserContextId=self._context)

    def close(self) -> None:
        if self._is_connected:
            self._devtools.close()


def redirect_timing(request: Mapping[str, Any], time_origin_ms: float) -> dict[str, Any]:
    """Return a redirect's Resource Timing, from the event that announces the request that would follow it."""
    response = request["redirectResponse"]
    # The event has its own time on both the monotonic clock and the Unix clock.
    began_s = response["timing"]["requestTime"] - request["timestamp"] + request["wallTime"]
    began_ms = began_s * 1000 - time_origin_ms
    moments = {name: began_ms + response["timing"][own_name] for name, own_name in _MOMENTS.items()}
    return {
        **moments,
        "nextHopProtocol": response["protocol"],
        "responseStatus": response["status"],
        "encodedBodySize": 0,
    }


def _in_base64(certificates: Sequence[bytes]) -> list[str]:
    return [base64.b64encode(certificate).decode() for certificate in certificates]
