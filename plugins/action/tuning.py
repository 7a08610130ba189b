from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleConnectionFailure
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.plugins.action import ActionBase
from ansible.utils.display import Display

from ..module_utils.hold import GRACE_SECONDS
from ..module_utils.model import axes, values
from ..module_utils.model.errors import UserError
from ..plugin_utils import controller, heartbeat

_PARSERS: dict[str, values.Parser] = {
    "mtu": axes.MTU_BYTES,
    "offload": values.offloads,
    "rcvbuf": axes.BUFFER_BYTES,
    "sndbuf": axes.BUFFER_BYTES,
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


def _skip_fixed(given: Mapping[str, Any]) -> dict[str, bool]:
    return {"skip_fixed": True} if boolean(given.get("skip_fixed", False)) else {}


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        args = {**self._task.args, "holder": controller.identity()}
        try:
            args["request"] = _parsed(args.get("request", {})) | _skip_fixed(args)
            args["upcoming"] = [
                _parsed({"mtu": block["mtu"], "offload": block["offload"]}) | _skip_fixed(block)
                for block in args.get("upcoming", [])
            ]
        except UserError as error:
            return {"failed": True, "msg": str(error)}
        host = (task_vars or {})["inventory_hostname"]
        heartbeat.stop(host)
        result: dict[str, Any] = self._execute_module(module_args=args, task_vars=task_vars)
        if "holder" in result and controller.has_ended(result["holder"]):
            result = self._execute_module(module_args={**args, "evict": result["holder"]["run"]}, task_vars=task_vars)
        for sentence in result.get("left_out", []):
            Display().warning(f"{host}: tuning_{sentence}")
        result.pop("holder", None)
        if boolean(args.get("keep_renewing", False)) and not result.get("failed") and not self._task.check_mode:
            # The heartbeat must not share this task's temporary directory on the host.
            self.cleanup()
            heartbeat.start(host, int(args.get("seconds", GRACE_SECONDS)) / 3, lambda: self._renew(args, task_vars))
        return result

    def _renew(self, args: dict[str, Any], task_vars: dict[str, Any] | None) -> bool:
        """Return whether to go on. A host that cannot be reached now may be back in time."""
        with contextlib.suppress(AnsibleConnectionFailure):
            result = self._execute_module(module_args={**args, "state": "renewed"}, task_vars=task_vars)
            self.cleanup()
            return not result.get("failed")
        return True
