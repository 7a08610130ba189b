from __future__ import annotations

from typing import Any

from ansible.utils.display import Display

from ..plugin_utils.action import ControllerAction


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        Display().display(args["text"])
        return {"text": args["text"]}
