from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils.action import ControllerAction
from ..plugin_utils.campaigns import job
from ..plugin_utils.inputs.invocation import Invocation


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        directory, check_mode = Path(args["directory"]), self._task.check_mode
        if args["state"] == "absent":
            if args["history"]:
                job.adopt_log(directory, Path(args["history"]), check_mode)
            return {"changed": job.remove(directory, check_mode)}
        if args["state"] == "checked":
            job.require_room(directory, Path(args["history"]), check_mode)
            return {}
        variables = Invocation(self._task, self._loader, task_vars).variables_to_store()
        return {"changed": job.write(directory, args["script"], variables, check_mode)}
