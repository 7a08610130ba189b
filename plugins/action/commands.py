from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..plugin_utils import controller


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        controller.end_with_playbook()
        return dict(self._execute_module(task_vars=task_vars))
