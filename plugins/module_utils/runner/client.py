"""The timed loop, which runs on the client."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from .. import carrier, hold, host, processes
from ..model import codec
from ..model.causes import Cause, Stop
from ..model.files import write_json
from ..model.store import trial_line
from ..model.trials import UNSUPPORTED_EXIT_CODE, Control, Recorded, Side, Skipped, Trial
from . import capture, channel, listener, probe, reachability
from .endpoint import Endpoint
from .job import FOLDING_SECONDS, HOOKS_SECONDS, SLACK_SECONDS, Job
from .order import Launch
from .readings import SettingsWatch

TIMEOUTS_TO_STOP = 3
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
        self._path = job.files.directory.with_name(f"timeouts-{job.holder}.json")
        self._streaks: dict[str, Any] = host.read_json(self._path) or {}

    def have_stopped(self, cell: int) -> bool:
        return bool(self._streaks.get(str(cell), {"count": 0})["count"] >= TIMEOUTS_TO_STOP)

    def note(self, cell: int, trial: Trial) -> None:
        last = self._streaks.pop(str(cell), None)
        if any(side.stopped is Stop.DEADLINE for side in trial.sides):
            look = [[side.ready, side.stopped, side.exit_code] for side in trial.sides]
            self._streaks[str(cell)] = {
                "look": look,
                "count": last["count"] + 1 if last and last["look"] == look else 1,
            }
        elif not last:
            return
        write_json(self._path, self._streaks)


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
        job.files.control.write(Control(on_test_link=address == job.server_address))
        if job.link:
            if address == job.server_address:
                raise host.HostError(
                    "link: the runner's messages would be delayed and lost too, because the client cannot reach the "
                    "server's management address. Let TCP through to it."
                )
            job.files.probe.write(probe.measure(job, server))
        for index in job.first_of_each_service():
            hold.extend(job.holder, listener.LONGEST_SECONDS)
            listener.introduce(job, index, server)
        require_capture = stack.enter_context(capture.capturing(job)) if job.captures else lambda: None
        if job.perf:
            _profiles(job, server)
        elif job.counted_exchanges:
            _counts(job, server)
        else:
            _trials(job, server, readings, require_capture)
        server.send()
        server.receive(SLACK_SECONDS)


def _trials(job: Job, server: channel.Channel, readings: SettingsWatch, require_capture: Callable[[], None]) -> None:
    timeouts = Timeouts(job)
    with job.files.trials.open("a", buffering=1) as log:
        for index, (number, cell) in enumerate(zip(job.numbers, job.trials)):
            unreachable, reachable_now = None, True
            if why := job.why_skipped(index):
                recorded: Recorded = Skipped(number, why)
            elif timeouts.have_stopped(cell):
                recorded = Skipped(number, f"the cell stopped after {TIMEOUTS_TO_STOP} identical timeouts")
            else:
                with capture.opening(job, index):
                    recorded = trial = replace(_trial(job, index, server), trial=number)
                # Under loss, a timeout is chance.
                if not job.is_lossy:
                    # A service's host may let nothing but its port through.
                    if _did_not_finish(trial) and not job.launch(index).service_port:
                        unreachable, reachable_now = reachability.check(job, index, server, readings.mtu)
                    if not unreachable:
                        timeouts.note(cell, trial)
            require_capture()
            log.write(trial_line(recorded))
            readings.note(number + 1, [(Cause.LINK, unreachable)] if unreachable else [])
            if unreachable and not reachable_now:
                raise reachability.explain(job, unreachable)


def _did_not_finish(trial: Trial) -> bool:
    """A hook that failed and a stack that declined are their own explanation."""
    explained = any(side.hook or side.exit_code == UNSUPPORTED_EXIT_CODE for side in trial.sides)
    return not explained and any(side.exit_code != 0 or side.stopped is Stop.DEADLINE for side in trial.sides)


def _profiles(job: Job, server: channel.Channel) -> None:
    """Repeat each cell's trial under perf until both sides have worked long enough, or a trial fails."""
    for index, cell in enumerate(job.trials):
        if job.why_skipped(index):
            continue
        server.send(profile=index)
        server.receive(FOLDING_SECONDS)
        with job.profiling(index), job.files.profile(cell).trials.open("a", buffering=1) as log:
            busy, until = [0.0, 0.0], time.monotonic() + _LONGEST_PROFILE_SECONDS
            while min(busy) * job.hz(index) < _WANTED_SAMPLES and time.monotonic() < until:
                trial = _trial(job, index, server)
                log.write(trial_line(trial))
                worked = [side.usage.cpu_s for side in trial.sides if side.exit_code == 0 and side.usage]
                if len(worked) < len(busy):
                    break
                busy = [before + seconds for before, seconds in zip(busy, worked)]
            server.send()
        server.receive(FOLDING_SECONDS)


def _counts(job: Job, server: channel.Channel) -> None:
    """Repeat each cell's trial under callgrind, unless it fails."""
    for index, cell in enumerate(job.trials):
        if job.why_skipped(index):
            continue
        server.send(profile=index)
        server.receive(FOLDING_SECONDS)
        with job.counting(index), job.files.counted(cell).trials.open("a", buffering=1) as log:
            for _ in range(job.counted_exchanges):
                trial = _trial(job, index, server)
                log.write(trial_line(trial))
                if any(side.instructions is None for side in trial.sides):
                    break
            server.send()
        server.receive(FOLDING_SECONDS)


def _servers_side(server: channel.Channel, seconds: float) -> Side:
    return codec.load(Side, server.receive(seconds)["side"])


def _get_ready(client: Endpoint, launch: Launch, server: channel.Channel) -> bool:
    """Return False if its time ran out. A client that resumes first makes a connection for its ticket."""
    if not launch.resumes:
        return client.await_ready(time.monotonic() + launch.startup_s)
    in_time = client.await_waiting(time.monotonic() + launch.startup_s)
    if server.receive(launch.startup_s + SLACK_SECONDS + HOOKS_SECONDS)["waiting"] and (client.waiting or client.ready):
        deadline = time.monotonic() + launch.deadline_s
        if client.waiting:
            client.go(deadline)
        in_time = client.await_ready(deadline)
    server.send(ticket=client.ready and not client.ended)
    return in_time


def _require_controller() -> None:
    if processes.controller_has_left():
        raise host.HostError("The controller has closed its connection.")


def _exchange(client: Endpoint, deadline: float, server: channel.Channel) -> bool:
    """Let the client work until either side ends. Return False if the time came first."""
    client.on_mark = lambda: server.send(mark=True)
    client.go(deadline)
    while not (in_time := client.wait(min(deadline, time.monotonic() + 1), other=server.fileno())):
        if time.monotonic() >= deadline:
            break
        _require_controller()
        client.note_threads()
    client.on_mark = None
    return in_time


def _trial(job: Job, index: int, server: channel.Channel) -> Trial:
    _require_controller()
    launch, started, begun = job.launch(index), time.time(), time.monotonic()
    one_way = (job.link.rtt_ms or 0) / 2000 if job.link else 0
    server.send(start=index)
    with job.endpoint(index) as client:
        in_time = _get_ready(client, launch, server)
        theirs = None
        if server.receive(launch.startup_s + SLACK_SECONDS + HOOKS_SECONDS)["ready"] and client.ready:
            deadline = time.monotonic() + launch.deadline_s
            in_time = _exchange(client, deadline, server)
            if in_time and not client.ended:
                theirs = _servers_side(server, SLACK_SECONDS)
                if theirs.exit_code == 0:
                    in_time = client.wait(deadline)
                else:
                    client.wait(time.monotonic() + _AFTER_FAILURE_SECONDS + one_way)
        why = Stop.PEER if in_time else Stop.DEADLINE
        # Told first, so that at a deadline neither side sees the other give up.
        if not client.ended:
            server.send(stop=why, after_s=0)
            ours = job.finish(index, client, why)
        else:
            ours = job.finish(index, client, why)
            # The server of a load never ends by itself.
            patience = _AFTER_FAILURE_SECONDS if ours.exit_code or ours.window else _AFTER_SUCCESS_SECONDS
            server.send(stop=why, after_s=patience * client.seconds_to_report + one_way)
    theirs = theirs or _servers_side(server, SLACK_SECONDS + HOOKS_SECONDS + 2 * client.seconds_to_report)
    return Trial(job.ports[index], started, ours, theirs, elapsed_s=round(time.monotonic() - begun, 6))
