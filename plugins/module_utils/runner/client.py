"""The timed loop, which runs on the client."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import carrier, host, processes
from . import capture, channel, probe, reachability
from .job import FOLDING_SECONDS, HOOKS_SECONDS, SLACK_SECONDS, Job
from .link_events import LINK
from .readings import Readings

TIMEOUTS_TO_STOP = 3
_UNSUPPORTED = 127
# How long one side may go on after the other has ended: well, and badly.
_AFTER_SUCCESS_SECONDS = 1
_AFTER_FAILURE_SECONDS = 0.2
# Going by CPU time, of which a handshake's exit takes up to half.
_WANTED_SAMPLES = 3000
_LONGEST_PROFILE_SECONDS = 12


class Timeouts:
    """Each cell's latest timeouts in a row that looked the same, kept from slice to slice."""

    def __init__(self, job: Job) -> None:
        # A resumed run has another holder, and gives each cell a new chance.
        self._path = job.directory.with_name(f"timeouts-{job.holder}.json")
        self._streaks: dict[str, Any] = host.read_json(self._path) or {}

    def have_stopped(self, cell: int) -> bool:
        return bool(self._streaks.get(str(cell), {"count": 0})["count"] >= TIMEOUTS_TO_STOP)

    def note(self, cell: int, record: Mapping[str, Any]) -> None:
        sides = [record["client"], record["server"]]
        last = self._streaks.pop(str(cell), None)
        if any(side["stopped"] == "deadline" for side in sides):
            look = [[side["ready"], side["stopped"], side["exit_code"]] for side in sides]
            self._streaks[str(cell)] = {
                "look": look,
                "count": last["count"] + 1 if last and last["look"] == look else 1,
            }
        elif not last:
            return
        host.write_json(self._path, self._streaks)


def run(job: Job, listening: Sequence[Mapping[str, Any]]) -> None:
    try:
        _slice(job, listening)
    except (host.HostError, OSError):
        # Much fails without a carrier, and none of it says so.
        carrier.require(job.interface)
        raise


def _slice(job: Job, listening: Sequence[Mapping[str, Any]]) -> None:
    with job.working(job.captures) as readings, contextlib.ExitStack() as stack:
        server, address = channel.connect(listening, job.secret)
        stack.callback(server.close)
        host.write_json(job.directory / "control.json", {"on_test_link": address == job.server_address})
        if job.link:
            if address == job.server_address:
                raise host.HostError(
                    "link: the runner's messages would be delayed and lost too, because the client cannot reach the "
                    "server's management address. Let TCP through to it."
                )
            host.write_json(job.directory / "link.json", probe.measure(job, server))
        require_capture = stack.enter_context(capture.capturing(job)) if job.captures else lambda: None
        if job.perf:
            _profiles(job, server)
        else:
            _trials(job, server, readings, require_capture)
        server.send()
        server.receive(SLACK_SECONDS)


def _line(record: Mapping[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":")) + "\n"


def _trials(job: Job, server: channel.Channel, readings: Readings, require_capture: Callable[[], None]) -> None:
    timeouts = Timeouts(job)
    with (job.directory / "trials.jsonl").open("a", buffering=1) as log:
        for index, (number, cell) in enumerate(zip(job.numbers, job.trials)):
            unreachable, reachable_now = None, True
            if why := job.cell(index)["skip"]:
                record: dict[str, Any] = {"skipped": why}
            elif timeouts.have_stopped(cell):
                record = {"skipped": f"the cell stopped after {TIMEOUTS_TO_STOP} identical timeouts"}
            else:
                record = _trial(job, index, server)
                # Under loss, a timeout is chance.
                if not (job.link or {}).get("loss"):
                    if _did_not_finish(record):
                        unreachable, reachable_now = reachability.check(job, index, server, readings.mtu)
                    if not unreachable:
                        timeouts.note(cell, record)
            require_capture()
            log.write(_line({"trial": number, **record}))
            readings.note(number + 1, [(LINK, unreachable)] if unreachable else [])
            if unreachable and not reachable_now:
                raise reachability.explain(job, unreachable)


def _did_not_finish(record: Mapping[str, Any]) -> bool:
    """A hook that failed and a stack that declined are their own explanation."""
    sides = [record["client"], record["server"]]
    explained = any(side.get("hook") or side["exit_code"] == _UNSUPPORTED for side in sides)
    return not explained and any(side["exit_code"] != 0 or side["stopped"] == "deadline" for side in sides)


def _profiles(job: Job, server: channel.Channel) -> None:
    """Repeat each cell's trial under perf until both sides have worked long enough, or a trial fails."""
    for index, cell in enumerate(job.trials):
        if job.cell(index)["skip"]:
            continue
        server.send(profile=index)
        server.receive(FOLDING_SECONDS)
        with job.profiling(index), (job.directory / f"profile-{cell}.jsonl").open("a", buffering=1) as log:
            busy, until = {"client": 0.0, "server": 0.0}, time.monotonic() + _LONGEST_PROFILE_SECONDS
            while min(busy.values()) * job.hz(index) < _WANTED_SAMPLES and time.monotonic() < until:
                record = _trial(job, index, server)
                log.write(_line(record))
                if not all(record[side]["exit_code"] == 0 and record[side]["usage"] for side in busy):
                    break
                for side in busy:
                    busy[side] += record[side]["usage"]["user_s"] + record[side]["usage"]["system_s"]
            server.send()
        server.receive(FOLDING_SECONDS)


def _trial(job: Job, index: int, server: channel.Channel) -> dict[str, Any]:
    if processes.controller_has_left():
        raise host.HostError("The controller has closed its connection.")
    cell, started, begun = job.cell(index), time.time(), time.monotonic()
    one_way = ((job.link or {}).get("rtt_ms") or 0) / 2000
    server.send(start=index)
    with job.endpoint(index) as client:
        in_time = client.await_ready(time.monotonic() + cell["startup_s"])
        theirs = None
        if server.receive(cell["startup_s"] + SLACK_SECONDS + HOOKS_SECONDS)["ready"] and client.ready:
            deadline = time.monotonic() + cell["deadline_s"]
            client.go(deadline)
            in_time = client.wait(deadline, other=server.fileno())
            if in_time and not client.ended:
                theirs = server.receive(SLACK_SECONDS)["side"]
                if theirs["exit_code"] == 0:
                    in_time = client.wait(deadline)
                else:
                    client.wait(time.monotonic() + _AFTER_FAILURE_SECONDS + one_way)
        why = "peer" if in_time else "deadline"
        # Told first, so that at a deadline neither side sees the other give up.
        if not client.ended:
            server.send(stop=why, after_s=0)
            ours = job.finish(index, client, why)
        else:
            ours = job.finish(index, client, why)
            patience = _AFTER_FAILURE_SECONDS if ours["exit_code"] else _AFTER_SUCCESS_SECONDS
            server.send(stop=why, after_s=patience + one_way)
    theirs = theirs or server.receive(SLACK_SECONDS + HOOKS_SECONDS)["side"]
    elapsed = round(time.monotonic() - begun, 6)
    return {"port": job.ports[index], "started": started, "elapsed_s": elapsed, "client": ours, "server": theirs}
