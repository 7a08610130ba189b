from __future__ import annotations

import time
from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..plugin_utils import run_directory
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.plan import describe


class ActionModule(ControllerAction):
    arguments: ClassVar = {
        "plan": {"type": "dict", "required": True},
        "steps": {"type": "list", "elements": "dict", "required": True},
        "number": {"type": "int", "required": True},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        steps, output = args["steps"], Path(args["plan"]["output"])
        for pair, part in steps[args["number"]].items():
            for host, side in zip(args["plan"]["pairs"][pair], ("client", "server")):
                run_directory.check_arrival(output, host, side, part)
        # The manifest is written just before the first slice.
        elapsed = time.time() - (output / "manifest.json").stat().st_mtime
        Display().display(describe.progress(steps, args["number"] + 1, elapsed))
        return {}
