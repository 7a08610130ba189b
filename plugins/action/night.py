from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..module_utils.host import read_json
from ..plugin_utils import nights, preparation
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.plan import describe, planner


class ActionModule(ControllerAction):
    arguments: ClassVar = {
        "state": {"type": "str", "required": True, "choices": ["repeated", "ended", "released"]},
        "plan": {"type": "dict", "required": True},
        "suspects": {"type": "dict", "default": {}},
        "errors": {"type": "list", "elements": "str", "default": []},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        night = Path(args["plan"]["output"])
        if args["state"] == "ended":
            nights.end(night, args["errors"])
        elif args["state"] == "released":
            nights.release(night.parent)
        parts = []
        for name, cells in args["suspects"].items():
            plan = planner.again(read_json(night / name / "manifest.json")["plan"], cells)
            Display().display(f"Measuring the suspect {name} cells again. {describe.headline(plan)}")
            parts.append(preparation.part(args["plan"], plan, night / f"{name}-again"))
        return {"parts": parts}
