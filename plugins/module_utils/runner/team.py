"""The coordinator's channels to all agents of a slice.

A message to an agent names a step, which is one of the agent's `on_` methods, and gives values such as a trial's index.
The agent sends an `answer` if one is wanted. It may also send an `event`, or an `error` that ends the slice.
"""

from __future__ import annotations

import contextlib
import select
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ..host import HostError
from ..model.axis import CLIENT
from . import patience
from .channel import Channel

Answers = dict[str, Any]
"""Each agent's answer, under the name of its side."""


class Team:
    def __init__(
        self, channels: Mapping[str, Channel], controller: int, on_event: Callable[[str, dict[str, Any]], None]
    ) -> None:
        """`controller` is a file that is closed at its other end when the playbook has gone, as after a Ctrl-C."""
        self._channels, self._controller, self._on_event = channels, controller, on_event
        # The client's agent is on this host. It hears everything last, so that all hear it at about the same time.
        self.sides = sorted(channels, key=lambda side: side == CLIENT)
        self._asked: set[str] = set()
        self._answers: Answers = {}
        self._side_of = {channel.fileno(): side for side, channel in channels.items()}
        self._poll = select.poll()
        self._poll.register(controller, select.POLLERR | select.POLLHUP)
        for channel in channels.values():
            self._poll.register(channel, select.POLLIN)

    def others(self, side: str) -> list[str]:
        return [other for other in self.sides if other != side]

    def tell(self, sides: Sequence[str], step: str, **arguments: Any) -> None:
        """Send a step that has no answer."""
        for side in sides:
            self._channels[side].send(step=step, arguments=arguments, wants_answer=False)

    def allow(self, seconds: float) -> None:
        """Make every agent keep its host for work that takes this long, even if it has no part in that work."""
        self.tell(self.sides, "allow", seconds=seconds)

    def request(self, side: str, step: str, **arguments: Any) -> None:
        """Send a step, whose answer `answers` will return."""
        self._channels[side].send(step=step, arguments=arguments, wants_answer=True)
        self._asked.add(side)

    def answers(self, limit: float) -> Answers:
        self.wait(lambda: not self._asked, limit)
        answers, self._answers = self._answers, {}
        return answers

    def ask(self, sides: Sequence[str], step: str, limit: float, **arguments: Any) -> Answers:
        """Let these agents take a step at the same time, and wait up to `limit` seconds for their answers."""
        for side in sides:
            self.request(side, step, **arguments)
        return self.answers(limit)

    @contextlib.contextmanager
    def during(self, sides: Sequence[str], step: str, limit: float, **arguments: Any) -> Iterator[Answers]:
        """Ask for a step that lasts until the block ends. After an error, hanging up ends it."""
        yield self.ask(sides, step, limit, **arguments)
        self.ask(sides, "leave", limit)

    def wait(self, is_done: Callable[[], bool], limit: float) -> None:
        """Take in messages until the condition holds. With no answer outstanding, that is up to the client."""
        until = time.monotonic() + limit
        while not is_done():
            readable = [file for file, __ in self._poll.poll(max(until - time.monotonic(), 0) * 1000)]
            if self._controller in readable:
                raise HostError("The controller has closed its connection.")
            if not readable:
                silent = " or ".join(self._channels[side].other_end for side in sorted(self._asked) or [CLIENT])
                raise HostError(f"No message came from {silent} for {limit:g} s.")
            self._receive(self._side_of[readable[0]])

    def _receive(self, side: str) -> None:
        message = self._channels[side].receive(patience.SLACK_SECONDS)
        if "event" in message:
            self._on_event(side, message)
        elif "answer" in message and side in self._asked:
            self._asked.remove(side)
            self._answers[side] = message["answer"]
        else:
            raise HostError(f"A message from {self._channels[side].other_end} came out of turn.")
