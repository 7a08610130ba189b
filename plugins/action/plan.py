from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils.action import ControllerAction
from ..plugin_utils.commands import COMMANDS
from ..plugin_utils.inputs.call import Call
from ..plugin_utils.inputs.invocation import Invocation


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        command = COMMANDS[args["command"]]
        call = Call(args["command"], command.accepts, Invocation(self._task, self._loader, task_vars), task_vars)
        result = command.enter(call)
        if call.lines:
            Display().display("\n".join(call.lines))
        return result
