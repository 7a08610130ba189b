"""Speaks Chromium's DevTools protocol, for what WebDriver has no command for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from .webdriver import AutomationError
from .websocket import WebSocket


class DevTools:
    """A `tab` is the id of a session with one tab. A command without one goes to the browser itself."""

    def __init__(self, port: int, path: str) -> None:
        self._socket = WebSocket(port, path)
        self._last_id = 0
        self._events: list[Mapping[str, Any]] = []

    def close(self) -> None:
        self._socket.close()

    def send(self, method: str, tab: str | None = None, **parameters: object) -> None:
        """Send a command whose answer is not needed."""
        self._last_id += 1
        command = {"id": self._last_id, "method": method, "params": parameters}
        if tab:
            command["sessionId"] = tab
        self._socket.send(json.dumps(command))

    def call(self, method: str, tab: str | None = None, **parameters: object) -> Any:
        self.send(method, tab, **parameters)
        while (message := self._receive()).get("id") != self._last_id:
            pass
        if "error" in message:
            raise AutomationError(f"{method}: {message['error'].get('message')}")
        return message["result"]

    def take_events(self, method: str) -> list[Any]:
        """Return the parameters of these events since the last call, and forget all events."""
        events, self._events = self._events, []
        return [event["params"] for event in events if event["method"] == method]

    def await_event(self, method: str) -> Any:
        while not (found := self.take_events(method)):
            self._receive()
        return found[0]

    def _receive(self) -> Any:
        message = json.loads(self._socket.receive())
        if "method" in message:
            self._events.append(message)
        return message
