from __future__ import annotations

from typing import Any

from ..module_utils.model.errors import UserError
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.notifications import Mail, Webhook


class ActionModule(ControllerAction):
    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        channels: dict[str, Mail | Webhook] = {}
        if any(args["to"]):
            # YAML may have made a number of a password, or None of an empty value.
            texts = {name: "" if value is None else str(value) for name, value in args["mail"].items()}
            channels["The mail was not sent"] = Mail(to=args["to"], port=args["port"], **texts)
        if args["webhook"]:
            channels["The webhook did not take the verdict"] = Webhook(args["webhook"])
        failures = []
        # A channel that fails must not keep the other from sending.
        for failure, channel in channels.items():
            try:
                if args["verdict"]:
                    channel.send(args["verdict"])
                else:
                    channel.check()
            except UserError as error:
                failures.append(f"{failure if args['verdict'] else 'A night could not notify'}: {error}")
        return {"failures": failures}
