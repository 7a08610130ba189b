"""A browser for the mock hosts: a driver that answers the page's script by exchanging one datagram with the server.

The namespaces and the firewall need root, so they are left out here, and tests/browsers has them. What the firewall is
told goes into a journal, in order with what the browser is told.
"""

import os
import shlex
import sys

from ansible_collections.quiclab.testbed.plugins.module_utils import confinement
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers import process, registry
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.browsers.automation import Automation
from ansible_collections.quiclab.testbed.plugins.module_utils.runner.order import BrowserLaunch, PageRequest
from mock_hosts import ADDRESSES, GOOD_SERVER, cell

DRIVER = f"""
import http.server, json, os, signal, socket, sys, urllib.parse
open(sys.argv[2], "a").write(f"{{os.getpid()}}\\n")
TIMING = dict(connectStart=10, secureConnectionStart=10, connectEnd=13, requestStart=13, responseStart=15,
              responseEnd=16, nextHopProtocol="h3", responseStatus=200, encodedBodySize=1)

def fetch(url, objects, pattern):
    url = urllib.parse.urlsplit(url)
    if url.path == "/hang": signal.pause()
    if url.path == "/crash": os._exit(1)
    if url.path == "/refuse": return {{"failure": "TypeError: Failed to fetch"}}
    udp = socket.socket(type=socket.SOCK_DGRAM)
    udp.sendto(b"?", ({ADDRESSES["server"]!r}, url.port)); udp.recv(1)
    open(os.environ["SSLKEYLOGFILE"], "a").write(f"SECRET {{url.port}}\\n")
    response = dict(redirects=url.path == "/moved", status=200, bytes=1, wrong_byte=None, crc32=0, declared=None,
                    encoding=None)
    return dict(time_origin=0, timings=[TIMING] * objects, responses=[response] * objects)

class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        session = {{"sessionId": "1", "capabilities": {{"browserVersion": str(os.getpid())}}}}
        value = session if self.path == "/session" else fetch(*asked["args"])
        self.send_response(200); self.end_headers(); self.wfile.write(json.dumps({{"value": value}}).encode())

server = http.server.socketserver.TCPServer(("127.0.0.1", int(sys.argv[1])), Handler)
server.serve_forever()
"""


class MockBrowsers:
    """Makes `mock` a browser that the runner knows."""

    def __init__(self, testbed, monkeypatch):
        self._testbed, self._journal = testbed, testbed.directory / "journal"
        self._journal.touch()
        self.driver, browsers = DRIVER, self

        class MockAutomation(Automation):
            def driver_command(self, port):
                return [sys.executable, "-IS", "-c", browsers.driver, str(port), str(testbed.directory / "browsers")]

            def capabilities(self):
                return {}

            def open_page(self, origin):
                browsers.note("open")

            def expect_redirects(self):
                browsers.note("expect redirects")

            def close_connections(self, port):
                browsers.note("close connections")

            def observations(self):
                return {}

            def close_page(self):
                browsers.note("close")

        def admit(__, admission):
            self.note(f"admit {admission.server_port} from {admission.client_port}" if admission else "admit nothing")

        monkeypatch.setitem(registry.AUTOMATIONS, "mock", MockAutomation)
        monkeypatch.setattr(process, "confined", lambda command, *_: ["sh", "-c", f"{shlex.join(command)} & wait"])
        monkeypatch.setattr(os, "chown", lambda *_, **__: None)
        monkeypatch.setattr(confinement.Confinement, "admit", admit)
        monkeypatch.setattr(confinement.Confinement, "admitted_port", lambda _: None)
        monkeypatch.setattr(confinement.Confinement, "withheld_connections", lambda _: 0)

    def note(self, line):
        with self._journal.open("a") as journal:
            journal.write(f"{line}\n")

    @property
    def journal(self):
        return self._journal.read_text().splitlines()

    @property
    def started(self):
        """The process id of each driver."""
        return list(map(int, (self._testbed.directory / "browsers").read_text().split()))

    def plan(self, cells, trials=None, **fields):
        kinds = {
            str(number): {"client": "Browser" if launches["client"].browser else "Endpoint", "server": "Endpoint"}
            for number, launches in enumerate(cells)
        }
        self._testbed.plan(cells, trials, peer_kinds=kinds, **fields)

    def measure(self, cells, trials=None, **fields):
        self.plan(cells, trials, **fields)
        self._testbed.start()
        assert self._testbed.finish() == ""
        return self._testbed.written()


def browser_cell(path="/1", server=GOOD_SERVER, exchange="usual", roots="none", objects=1, size=1, **on_both):
    browser = BrowserLaunch("mock", "/", "h3", "quiclab.test", roots=roots)
    on_client = {"browser": browser, "page": PageRequest(path, objects, size, exchange)}
    return cell(server=server, on_client=on_client, **{"warms_up_by_trial": True, **on_both})
