from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..module_utils.host import read_json
from ..plugin_utils import resumption, run_directory
from ..plugin_utils.action import ControllerAction


class ActionModule(ControllerAction):
    arguments: ClassVar = {
        "state": {"type": "str", "required": True, "choices": ["begun", "ended"]},
        "plan": {"type": "dict", "required": True},
        "hosts": {"type": "dict", "default": {}},
        "certificates": {"type": "dict", "default": {}},
        "parts": {"type": "list", "elements": "dict", "default": []},
        "pending": {"type": "dict"},
        "errors": {"type": "list", "elements": "str", "default": []},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, output = args["plan"], Path(args["plan"]["output"])
        if args["state"] == "ended":
            run_directory.conclude(output, " ".join(args["errors"]) or None)
            return {"changed": True}
        if plan["resumed"]:
            steps = resumption.go_on(output, Path(plan["staged"]), args["hosts"], args["pending"])
            Display().display(
                f"Resuming {output}: {sum(each['count'] for step in steps for each in step.values())} trials are left."
            )
            return {"changed": True, "steps": steps}
        known = read_json(Path(plan["staged"], "manifest.json"))
        manifest = {**known, "hosts": args["hosts"], "certificates": args["certificates"]}
        run_directory.create(output, manifest, plan["latest"], plan["planned_earlier"])
        for part in args["parts"]:
            resumption.remember(Path(part["output"]), read_json(Path(part["staged"], "manifest.json")))
        resumption.forget_unbegun(output.parent if len(args["parts"]) > 1 else output)
        return {"changed": True, "steps": plan["steps"]}
