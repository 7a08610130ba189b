from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase


class ActionModule(ActionBase):
    TRANSFERS_FILES = True

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        shell = self._connection._shell
        copy = shell.join_path(shell.tmpdir, "archive")
        self._transfer_file(self._task.args["src"], copy)
        self._fixup_perms2((shell.tmpdir, copy))
        return dict(self._execute_module(module_args={**self._task.args, "src": copy}, task_vars=task_vars))
