from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..plugin_utils import controller
from ..plugin_utils.errors import UserError
from ..plugin_utils.plan import values, variables

_PARSERS: dict[str, values.Parser] = {
    "mtu": variables.AXES["mtu"].parse,
    "offload": variables.AXES["offload"].parse,
    "rcvbuf": variables.BUFFER,
    "sndbuf": variables.BUFFER,
    "governor": values.choice(["performance", "powersave", "schedutil", "ondemand", "conservative", "userspace"]),
    "irq_cpus": values.cpus,
}


def _parsed(request: Mapping[str, Any]) -> dict[str, Any]:
    parsed = {}
    for name, value in request.items():
        try:
            if str(value) != "default":
                parsed[name] = _PARSERS[name](str(value))
        except UserError as error:
            raise UserError(f"tuning_{name}: {error}") from None
    return parsed


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = {**self._task.args, "holder": controller.identity()}
        try:
            args["request"] = _parsed(args.get("request", {}))
            args["upcoming"] = [
                _parsed({name: each[name] for name in ("mtu", "offload")}) for each in args.get("upcoming", [])
            ]
        except UserError as error:
            return {"failed": True, "msg": str(error)}
        result: dict[str, Any] = self._execute_module(module_args=args, task_vars=task_vars)
        if "holder" in result and controller.has_ended(result["holder"]):
            result = self._execute_module(module_args={**args, "evict": result["holder"]["run"]}, task_vars=task_vars)
        for sentence in result.get("left_out", []):
            Display().warning(f"{(task_vars or {})['inventory_hostname']}: tuning_{sentence}")
        result.pop("holder", None)
        return result
