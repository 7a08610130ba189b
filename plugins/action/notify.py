from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils.model.errors import UserError
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.notifications import Mail, Webhook


class ActionModule(ControllerAction):
    arguments: ClassVar = {
        "verdict": {"type": "dict"},
        "mail": {
            "type": "dict",
            "required": True,
            "options": {
                "to": {"type": "list", "elements": "str", "required": True},
                "port": {"type": "int", "required": True},
                **{name: {"type": "str", "default": ""} for name in ("sender", "host", "username", "password")},
            },
        },
        "webhook": {"type": "str", "default": ""},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        channels: dict[str, Mail | Webhook] = {}
        if any(args["mail"]["to"]):
            channels["The mail was not sent"] = Mail(**args["mail"])
        if args["webhook"]:
            channels["The webhook did not take the verdict"] = Webhook(args["webhook"])
        failures = []
        # One that fails must not keep the other back.
        for failure, channel in channels.items():
            try:
                if args["verdict"]:
                    channel.send(args["verdict"])
                else:
                    channel.check()
            except UserError as error:
                failures.append(f"{failure if args['verdict'] else 'A night could not notify'}: {error}")
        return {"failures": failures}
