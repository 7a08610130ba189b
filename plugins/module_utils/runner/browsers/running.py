"""Takes a browser through one trial, with the steps and the result that an endpoint has."""

from __future__ import annotations

import contextlib
import select
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ...confinement import Admission, Confinement
from ...model.causes import Stop
from ...model.trials import Side
from .. import sockets
from ..order import PageRequest
from ..running import RunningPeer
from . import page
from .process import BrowserProcess
from .webdriver import AutomationError, PendingCommand

_QUIET_WITHIN_SECONDS = 1
_CLOSING_SECONDS = 1
# A browser takes longer than an endpoint to notice a failure and to name it.
_LINGER_FACTOR = 5


@dataclass(frozen=True)
class Visit:
    """What a browser does in one trial."""

    origin: str
    request: PageRequest
    admission: Admission
    ticket_port: int
    """Any connection for a ticket has this port."""
    round_trip_s: float


class RunningBrowser(RunningPeer):
    def __init__(self, browser: BrowserProcess, firewall: Confinement, visit: Visit, interface: str) -> None:
        super().__init__(interface)
        self._browser, self._automation, self._firewall, self._visit = browser, browser.automation, firewall, visit
        self._script: PendingCommand | None = None
        self._is_open = False
        self._report: dict[str, object] = {
            "browser_version": browser.version,
            "warmed": visit.request.exchange in browser.warmed_for,
        }
        self.is_reusable = False
        """Whether the trial has left the browser without a page or a connection."""

    @contextlib.contextmanager
    def _driving(self) -> Iterator[None]:
        """A browser that crashes or does not obey fails its trial, and not the run."""
        try:
            yield
        except AutomationError as error:
            self._report.setdefault("error", f"the browser could not be driven: {error}")
            self.ended, self._is_open = True, False

    def _open_page(self) -> None:
        self._automation.open_page(self._visit.origin)
        self._is_open = True
        request = self._visit.request
        is_service = request.size is None
        if is_service and request.exchange not in self._browser.unredirected:
            self._automation.expect_redirects()

    def await_waiting(self, until: float) -> bool:
        with self._driving():
            self._open_page()
            self._firewall.admit(replace(self._visit.admission, client_port=self._visit.ticket_port))
            self.waiting = True
        return True

    def await_ready(self, until: float) -> bool:
        if self.waiting and not self._await_script(until):
            return False
        with self._driving():
            if self.waiting:
                self._keep_only_the_ticket()
            else:
                self._open_page()
            if not self.ended:
                self._firewall.admit(self._visit.admission)
                self._browser.await_quiet(_QUIET_WITHIN_SECONDS)
                super().await_ready(until)
        return True

    def _keep_only_the_ticket(self) -> None:
        if error := self._take_result().get("error"):
            self._report["error"] = f"the connection for the ticket failed: {error}"
            self.ended = True
        else:
            self._automation.close_connections(self._firewall.admitted_port())
            self._await_closed()

    def go(self, until: float) -> None:
        request = self._visit.request
        # A server expects one request on the connection for the ticket.
        arguments = page.arguments(
            self._visit.origin + request.path, request.objects if self.ready else 1, request.size
        )
        with self._driving():
            self._script = self._automation.session.begin_script(page.SCRIPT, *arguments)

    def _await_script(self, until: float, others: Sequence[int] = ()) -> bool:
        files = [*others, self._script.fileno()] if self._script else others
        return self.ended or bool(select.select(files, [], [], max(until - time.monotonic(), 0))[0])

    def wait(self, until: float, *, other: int | None = None) -> bool:
        in_time = self._await_script(until, [] if other is None else [other])
        if self.ready and self._script and self._await_script(0):
            with self._driving():
                self._report |= self._take_result()
                self._report["withheld_connections"] = self._firewall.withheld_connections()
                self.ended = True
        return in_time

    def linger(self, seconds: float) -> None:
        self.wait(time.monotonic() + seconds * _LINGER_FACTOR)

    def _take_result(self) -> dict[str, object]:
        script, self._script = self._script, None
        if not script:
            raise AutomationError("the script did not start")
        outcome = script.value()
        if page.is_redirected(outcome):
            self._browser.unredirected.discard(self._visit.request.exchange)
            outcome = page.with_timings(outcome, self._automation.redirect_timings(outcome["time_origin"]))
        elif "failure" not in outcome:
            self._browser.unredirected.add(self._visit.request.exchange)
        seen_by_page, observed = page.result(outcome, self._visit.request.size), self._automation.observations()
        # A page is never told why its request failed. It knows best what is wrong with a response.
        return seen_by_page | observed if "failure" in outcome else observed | seen_by_page

    def _await_closed(self) -> None:
        """Wait for the connection's last packets, which must still pass the firewall."""
        port, transport = self._firewall.admitted_port(), self._visit.admission.transport
        until = time.monotonic() + _CLOSING_SECONDS + 2 * self._visit.round_trip_s
        while port and sockets.is_open(transport, port) and time.monotonic() < until:
            time.sleep(0.005)

    def _end(self, why: Stop) -> Side:
        stopped = None if self.ended else why
        if stopped:
            self._report["error"] = "stopped before the exchange had finished"
        if self._script:
            # The driver would take no other command until the script ends.
            self._script.close()
        elif self._is_open:
            with self._driving():
                self._automation.close_page()
                self._await_closed()
                self.is_reusable = True
        has_failed = "error" in self._report
        if not has_failed:
            self._browser.warmed_for.add(self._visit.request.exchange)
        said = "" if self.is_reusable else self._browser.log()
        # The CPU time is left out, because most of it goes into the automation.
        return Side(self.ready, int(has_failed), stopped, self._report, said, None, None)
