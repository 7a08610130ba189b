from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ..module_utils.model import codec
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.campaigns import history, night
from ..plugin_utils.inputs.call import Testbed


class ActionModule(ControllerAction):
    arguments: ClassVar = {
        "state": {"type": "str", "required": True, "choices": ["repeated", "ended", "released"]},
        "plan": {"type": "dict", "required": True},
        "suspects": {"type": "dict", "default": {}},
        "errors": {"type": "list", "elements": "str", "default": []},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        tonight = Path(args["plan"]["output"])
        if args["state"] == "repeated":
            return {"parts": codec.dump(night.again(codec.load(Testbed, args["plan"]), tonight, args["suspects"]))}
        if args["state"] == "ended":
            history.end(tonight, args["errors"])
        else:
            history.release(tonight.parent)
        return {"parts": []}
