"""Speaks WebDriver, which is JSON over HTTP, to a browser's driver on loopback."""

from __future__ import annotations

import http.client
import json
from collections.abc import Mapping
from typing import Any

LOOPBACK = "127.0.0.1"
COMMAND_SECONDS = 30
"""A browser on a busy host answers any command within this time."""


class AutomationError(Exception):
    """A browser or its driver has refused a command, or has not answered it."""


class PendingCommand:
    """A command that has been sent. Its file is readable once the driver begins to answer."""

    def __init__(self, port: int, method: str, path: str, body: Mapping[str, object] | None, seconds: float) -> None:
        self._connection = http.client.HTTPConnection(LOOPBACK, port, timeout=seconds)
        text = None if body is None else json.dumps(body).encode()
        try:
            self._connection.request(method, path, text, {"Content-Type": "application/json"})
        except OSError as error:
            self.close()
            raise AutomationError(f"the driver takes no command: {error}") from None

    def fileno(self) -> int:
        return int(self._connection.sock.fileno())

    def close(self) -> None:
        self._connection.close()

    def value(self) -> Any:
        """Wait for the answer, and return its value."""
        try:
            response = self._connection.getresponse()
            value = json.load(response)["value"]
        except (OSError, http.client.HTTPException, ValueError, KeyError) as error:
            raise AutomationError(f"the driver gave no answer: {error}") from None
        finally:
            self.close()
        if response.status != http.HTTPStatus.OK:
            raise AutomationError(" ".join(str(value.get("message") or value.get("error")).split()))
        return value


class Session:
    """One browser, which the driver starts. The paths of its commands begin after /session/ID."""

    def __init__(self, port: int, capabilities: Mapping[str, object], seconds: float) -> None:
        # The runner keeps a trial's deadline itself, so a script has none.
        wanted = {"acceptInsecureCerts": False, "timeouts": {"script": None}, **capabilities}
        begun = PendingCommand(port, "POST", "/session", {"capabilities": {"alwaysMatch": wanted}}, seconds).value()
        self._port, self._path = port, f"/session/{begun['sessionId']}"
        self.capabilities: Mapping[str, Any] = begun["capabilities"]

    def send(self, method: str, path: str, body: Mapping[str, object] | None = None) -> PendingCommand:
        return PendingCommand(self._port, method, self._path + path, body, COMMAND_SECONDS)

    def call(self, method: str, path: str, body: Mapping[str, object] | None = None) -> Any:
        return self.send(method, path, body).value()

    def begin_script(self, script: str, *arguments: object) -> PendingCommand:
        """Run a function's body in the current window. A promise that it returns is awaited."""
        return self.send("POST", "/execute/sync", {"script": script, "args": arguments})

    def script(self, script: str, *arguments: object) -> Any:
        return self.begin_script(script, *arguments).value()
