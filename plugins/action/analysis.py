from __future__ import annotations

from typing import Any

from ..plugin_utils import analysis
from ..plugin_utils.action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        options = []
        for name, value in args["options"].items():
            if value is True:
                options.append(f"--{name}")
            elif value not in (None, ""):
                options.append(f"--{name}={value}")
        return {"changed": True, "answer": analysis.ask(args["command"], *options, "--", args["directory"])}
