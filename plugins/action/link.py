from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils.model import codec
from ..module_utils.model.axes import LINK_PARAMETERS
from ..module_utils.model.errors import UserError
from ..module_utils.model.links import link_of
from ..plugin_utils.inputs import links, variables


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        given = self._task.args.get("request", {})
        try:
            axes = {name: variables.one(name, given.get(name)) for name in ("link", *LINK_PARAMETERS, "initcwnd")}
        except UserError as error:
            return {"failed": True, "msg": f"link_{str(error).replace('link:', 'profile:', 1)}"}
        window = None if axes["initcwnd"] == "default" else axes["initcwnd"]
        request = {"link": codec.dump(link_of(links.spelled_out(axes))), "initcwnd": window}
        return dict(self._execute_module(module_args={**self._task.args, "request": request}, task_vars=task_vars))
