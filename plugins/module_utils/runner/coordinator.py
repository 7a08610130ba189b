"""Steps the agents through a slice's trials, and writes each trial to disk as it ends.

The coordinator runs on the client's host and starts no process itself. The client's agent and the server's each give
a record of their side. Any further agent gets the steps that concern all hosts, and the client's marks.
"""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .. import host
from ..model import codec
from ..model.axis import CLIENT, SERVER
from ..model.causes import Stop
from ..model.files import write_json
from ..model.store import trial_line
from ..model.trials import UNSUPPORTED_EXIT_CODE, Control, Side, Skipped, Trial
from . import capture, patience, probe, profiles, reachability
from .channel import Channel
from .order import Order
from .peers import Drivers
from .team import Team

TIMEOUTS_TO_STOP = 3
# One side may go on for this long after the other has ended.
_AFTER_SUCCESS_SECONDS = 1
_AFTER_FAILURE_SECONDS = 0.2
# The samples are estimated from CPU time, of which a handshake's exit takes up to half.
_WANTED_SAMPLES = 3000
_LONGEST_PROFILE_SECONDS = 12


class Timeouts:
    """Counts each cell's latest timeouts in a row that looked the same, from slice to slice."""

    def __init__(self, order: Order) -> None:
        # A resumed run has another holder, and gives each cell a new chance.
        self._path = order.files.directory.with_name(f"timeouts-{order.holder}.json")
        self._streaks: dict[str, Any] = host.read_json(self._path) or {}

    def have_stopped(self, cell: int) -> bool:
        return str(cell) in self._streaks and self._streaks[str(cell)]["count"] >= TIMEOUTS_TO_STOP

    def note(self, cell: int, trial: Trial) -> None:
        last = self._streaks.pop(str(cell), None)
        if any(side.stopped is Stop.DEADLINE for side in trial.sides):
            look = [[side.ready, side.stopped, side.exit_code] for side in trial.sides]
            count = last["count"] + 1 if last and last["look"] == look else 1
            self._streaks[str(cell)] = {"look": look, "count": count}
        elif not last:
            return
        write_json(self._path, self._streaks)


class Coordinator:
    def __init__(self, order: Order, channels: Mapping[str, Channel], controller: int) -> None:
        self._order, self._drivers = order, Drivers(order)
        self._team = Team(channels, controller, self._on_event)
        self._records: dict[str, Side] = {}
        self._client_is_late = False

    def run(self, control: Control) -> None:
        """Measure the slice. After an error, the caller hangs up, which makes the agents clean their hosts."""
        order, team = self._order, self._team
        with team.during(team.sides, "slice", capture.LONGEST_SECONDS):
            order.files.control.write(control)
            if order.link:
                order.files.probe.write(probe.measure(order, team))
            for index in order.startable:
                self._drivers.server(index).locate(team, index)
            with team.during(team.sides, "capture", capture.LONGEST_SECONDS):
                if order.perf or order.counted_exchanges:
                    self._profiles()
                else:
                    self._timed_trials()

    def _timed_trials(self) -> None:
        order, timeouts = self._order, Timeouts(self._order)
        with order.files.trials.open("a", buffering=1) as log:
            for index, (number, cell) in enumerate(zip(order.numbers, order.trials)):
                why_skipped = order.why_skipped(index)
                if timeouts.have_stopped(cell):
                    why_skipped = f"the cell stopped after {TIMEOUTS_TO_STOP} identical timeouts"
                if why_skipped:
                    log.write(trial_line(Skipped(number, why_skipped)))
                    continue
                self._warm_up(index)
                trial = replace(self._trial(index), trial=number)
                outage = None
                # Under loss a timeout is chance, and after a fault it is a finding. Neither puts the link in doubt.
                if not order.is_lossy and cell not in order.may_hang:
                    if _failed_without_a_reason(trial):
                        outage = self._drivers.server(index).check_port(self._team, index)
                    if not outage:
                        timeouts.note(cell, trial)
                log.write(trial_line(trial))
                if outage and outage.lasts:
                    raise reachability.explain(order, outage)

    def _warm_up(self, index: int) -> None:
        """Run a trial that is neither recorded nor captured, if the client needs one before this one."""
        if self._order.launch(index).warms_up_by_trial:
            with self._team.during([CLIENT], "warm_up", patience.SLACK_SECONDS, index=index) as is_cold:
                if is_cold[CLIENT]:
                    self._trial(index)

    def _profiles(self) -> None:
        """Repeat each cell's trial under perf or callgrind."""
        order, team = self._order, self._team
        for index in order.startable:
            with team.during(team.sides, "profile", patience.FOLDING_SECONDS, index=index):
                if order.perf:
                    self._sample(index)
                else:
                    self._count(index)
                team.allow(patience.FOLDING_SECONDS)

    def _sample(self, index: int) -> None:
        """Go on until both sides have worked long enough, or a trial fails."""
        busy_s, until = [0.0, 0.0], time.monotonic() + _LONGEST_PROFILE_SECONDS
        with self._order.files.profile(self._order.trials[index]).trials.open("a", buffering=1) as log:
            while min(busy_s) * profiles.hz(self._order, index) < _WANTED_SAMPLES and time.monotonic() < until:
                trial = self._trial(index)
                log.write(trial_line(trial))
                worked_s = [side.usage.cpu_s for side in trial.sides if side.exit_code == 0 and side.usage]
                if len(worked_s) < len(busy_s):
                    break
                busy_s = [before + seconds for before, seconds in zip(busy_s, worked_s)]

    def _count(self, index: int) -> None:
        with self._order.files.counted(self._order.trials[index]).trials.open("a", buffering=1) as log:
            for __ in range(self._order.counted_exchanges):
                trial = self._trial(index)
                log.write(trial_line(trial))
                if any(side.instructions is None for side in trial.sides):
                    break

    def _trial(self, index: int) -> Trial:
        self._team.allow(self._order.launch(index).longest_s + patience.SLACK_SECONDS)
        with self._team.during(self._team.sides, "prepare", capture.LONGEST_SECONDS, index=index):
            return self._prepared_trial(index)

    def _prepared_trial(self, index: int) -> Trial:
        team, launch = self._team, self._order.launch(index)
        self._records, self._client_is_late = {}, False
        started, begun = time.time(), time.monotonic()
        # An agent whose process ends early runs its hooks for after the trial before it answers.
        margin = patience.SLACK_SECONDS + 2 * patience.HOOKS_SECONDS
        with team.during(team.sides, "trial", launch.startup_s + margin, index=index) as started_up:
            for side in started_up.keys() - {CLIENT, SERVER}:
                # A trial's record has no place for the reason, so the trial would fail without one.
                if not started_up[side]:
                    raise host.HostError(f"The {side}'s runner did not get ready for a trial.")
            are_ready = all(started_up.values())
            if are_ready and launch.connects_twice:
                # The client first makes a connection for its ticket, and only then does the server get ready.
                are_ready = self._get_ready([CLIENT], launch.deadline_s, margin) and self._get_ready(
                    team.others(CLIENT), launch.startup_s, margin
                )
            if are_ready:
                team.tell([CLIENT], "go", seconds=launch.deadline_s)
                team.wait(self._exchange_is_over, launch.deadline_s + margin)
            self._stop(are_ready)
            elapsed_s = round(time.monotonic() - begun, 6)
        return Trial(self._order.ports[index], started, self._records[CLIENT], self._records[SERVER], elapsed_s)

    def _get_ready(self, sides: list[str], seconds: float, margin: float) -> bool:
        return all(self._team.ask(sides, "get_ready", seconds + margin, seconds=seconds).values())

    def _exchange_is_over(self) -> bool:
        """A server that has ended well has sent everything, so the client keeps its time."""
        has_failed = any(record.exit_code != 0 for record in self._records.values())
        return CLIENT in self._records or self._client_is_late or has_failed

    def _stop(self, has_begun: bool) -> None:
        """End whatever still runs, once it has had the time to notice that the other side has ended."""
        client = self._records.get(CLIENT)
        if self._client_is_late or not (client or has_begun):
            after_s = 0.0
        # The server of a load, whose client has marked a window, never ends by itself.
        elif client and client.exit_code == 0 and not client.window:
            after_s = _AFTER_SUCCESS_SECONDS + self._order.one_way_s
        else:
            after_s = _AFTER_FAILURE_SECONDS + self._order.one_way_s
        why = Stop.DEADLINE if self._client_is_late else Stop.PEER
        limit = patience.SLACK_SECONDS + patience.HOOKS_SECONDS + 2 * patience.SLOW_EXIT_SECONDS
        self._team.ask(self._team.sides, "stop", limit, why=why, after_s=after_s)

    def _on_event(self, side: str, message: dict[str, Any]) -> None:
        if message["event"] == "mark":
            self._team.tell(self._team.others(side), "mark")
        elif message["event"] == "late":
            self._client_is_late = True
        elif message["event"] == "ended":
            self._records[side] = codec.load(Side, message["record"])
        else:
            raise host.HostError(f"The {side}'s runner sent the unknown event {message['event']!r}.")


def _failed_without_a_reason(trial: Trial) -> bool:
    """A hook that failed and a stack that declined are their own explanation."""
    is_explained = any(side.hook or side.exit_code == UNSUPPORTED_EXIT_CODE for side in trial.sides)
    return not is_explained and any(side.exit_code != 0 or side.stopped is Stop.DEADLINE for side in trial.sides)
