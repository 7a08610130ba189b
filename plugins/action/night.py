from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils import faults
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.campaigns import history


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        tonight = Path(args["plan"]["output"])
        if args["state"] == "ended":
            history.end(tonight, faults.merge(args["faults"], args["plan"]["pairs"]))
        else:
            history.release(tonight.parent)
        return {}
