from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.model import redaction
from ..module_utils.model.errors import UserError
from ..plugin_utils import analysis, faults
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.campaigns import change, history


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        plan, directory = args["plan"], Path(args["plan"]["output"])
        history.end(directory, faults.merge(args["faults"], plan["pairs"]))
        if plan["campaign"] == change.NAME:
            return {"changed": True, "verdict": analysis.ask("verdict", "--", str(directory))}
        try:
            verdict = analysis.ask("night", f"--keep={args['keep']}", "--", str(directory))
        except (UserError, OSError) as error:
            # Somebody must still be notified when the analysis crashes.
            text = f"Could not judge: {redaction.in_text(str(error))}"
            verdict = {"exit_code": 2, "headline": "Could not judge.", "text": text}
        finally:
            history.release(directory.parent)
        return {"changed": True, "verdict": verdict}
