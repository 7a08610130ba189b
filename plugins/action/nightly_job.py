from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils.action import ControllerAction
from ..plugin_utils.campaigns import job
from ..plugin_utils.inputs.invocation import Invocation


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        directory, dry = Path(args["directory"]), self._task.check_mode
        if args["state"] == "absent":
            if args["history"]:
                job.adopt_log(directory, Path(args["history"]), dry)
            return {"changed": job.remove(directory, dry)}
        if args["state"] == "checked":
            job.require_room(directory, Path(args["history"]), dry)
            return {}
        variables = Invocation(self._task, self._loader, task_vars).variables_to_store()
        return {"changed": job.write(directory, args["script"], variables, dry)}
