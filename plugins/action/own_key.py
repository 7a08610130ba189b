from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils.action import Action
from ..plugin_utils.inputs import cert_dir


class ActionModule(Action):
    arguments: ClassVar = {"cert_dir": {"type": "str", "required": True}}

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # Read here, so that the key is in no variable and no task's arguments.
        chain = cert_dir.load(args["cert_dir"])
        return dict(self._execute_module(module_args={"name": chain.name, "key": chain.key.pem}, task_vars=task_vars))
