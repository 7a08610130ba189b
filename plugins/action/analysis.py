from __future__ import annotations

from typing import Any

from ..module_utils.model.errors import UserError
from ..plugin_utils import analysis
from ..plugin_utils.action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        if self._task.check_mode:
            raise UserError("--check: the analysis always writes its report. Leave --check out.")
        options = []
        for name, value in args["options"].items():
            if value is True:
                options.append(f"--{name}")
            elif value not in (None, ""):
                options.append(f"--{name}={value}")
        return {"changed": True, "answer": analysis.ask(args["command"], *options, "--", args["directory"])}
