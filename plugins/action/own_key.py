from __future__ import annotations

from pathlib import PurePosixPath
from typing import Any

from ..plugin_utils.action import Action
from ..plugin_utils.inputs import cert_dir
from ..plugin_utils.plan import certificates


class ActionModule(Action):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        # The key is read here, so that it is in no variable and no task's arguments.
        chain = cert_dir.load(args["cert_dir"])
        if chain.name not in (PurePosixPath(path).name for path in task_vars["certs_directories"].values()):
            raise certificates.changed(args["cert_dir"])
        named = {"cert_dir": args["cert_dir"], "name": chain.name}
        offered = self._execute_module(module_args=named, task_vars=task_vars)
        if "recipient" not in offered:
            return dict(offered)
        sealed = {**named, "envelope": chain.key.sealed_for(offered["recipient"])}
        return dict(self._execute_module(module_args=sealed, task_vars=task_vars))
