"""The base of the collection's action plugins."""

from __future__ import annotations

import importlib
from typing import Any, ClassVar

import yaml
from ansible.plugins.action import ActionBase

from ..module_utils.model import redaction
from ..module_utils.model.errors import UserError


class Action(ActionBase):
    """Validates the arguments, calls `act`, and turns a UserError into a plain failure."""

    arguments: ClassVar[dict[str, dict[str, Any]]] = {}
    """An action needs this only if it takes other arguments than the options that its module documents."""

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        __, args = self.validate_argument_spec(self.arguments or self._documented_options())
        try:
            return {"changed": False, **self.act(args, task_vars or {})}
        except UserError as error:
            return {"failed": True, "msg": redaction.in_text(str(error))}
        except OSError as error:
            return {"failed": True, "msg": f"On the controller: {error}"}

    def _documented_options(self) -> Any:
        module = importlib.import_module(type(self).__module__.replace(".action.", ".modules."))
        return yaml.load(module.DOCUMENTATION, getattr(yaml, "CSafeLoader", yaml.SafeLoader))["options"]


class ControllerAction(Action):
    """An action that never contacts its host."""

    _requires_connection = False
