from __future__ import annotations

from pathlib import Path
from typing import Any, ClassVar

from ..module_utils.host import read_json
from ..plugin_utils import controller, launch
from ..plugin_utils.action import Action
from ..plugin_utils.errors import UserError
from ..plugin_utils.inputs.commands import two_readings
from ..plugin_utils.inputs.stacks import is_program
from ..plugin_utils.plan.schedule import SLICE_TRIALS


class ActionModule(Action):
    arguments: ClassVar = {
        "run": {"type": "str", "required": True},
        "hold": {"type": "str", "required": True},
        "staged": {"type": "path", "required": True},
        "number": {"type": "int", "required": True},
        "host": {"type": "dict", "required": True},
        "listening": {"type": "list", "elements": "dict"},
        "skipped": {"type": "dict", "default": {}},
    }

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        given, part = args["host"], read_json(Path(args["staged"], f"slice-{args['number']}.json"))
        if given["side"] == "client" and not args["listening"]:
            raise UserError(f"The runner on {given['server']} did not start. Is that host reachable?")
        if not 1024 <= (port := int(given["port"])) <= 65536 - SLICE_TRIALS:
            raise UserError(f"measure_port: {port} is not from 1024 to {65536 - SLICE_TRIALS}.")
        runner_port = int(given["runner_port"])
        if runner_port not in range(65536) or runner_port in range(port, port + SLICE_TRIALS):
            raise UserError(
                f"measure_runner_port: {runner_port} must be a port outside the trials' {port} to "
                f"{port + SLICE_TRIALS - 1}, or 0 for any."
            )
        for when, hook in given["hooks"].items():
            _check_hook(f"measure_{when}_trial", hook)
        address = given["server_address"].partition("/")[0]
        host = launch.Host(given["side"], address, given["builds"], given["certificates"], given["hooks"])
        cells = {str(cell["id"]): launch.command(cell, part, host) for cell in part["cells"]}
        programs = any(
            is_program(part["stacks"][cell[side]]) for cell in part["cells"] for side in ("client", "server")
        )
        job = {
            "run": args["run"],
            "holder": args["hold"],
            "side": given["side"],
            "slice": part["id"],
            **{key: part[key] for key in ("secret", "numbers", "trials", "link")},
            "cells": cells,
            "port": port,
            "runner_port": runner_port,
            "address": given["address"].partition("/")[0],
            "server_address": address,
            "interface": given["interface"],
            "cpus": given["cpus"],
            # Their cost does not belong in a profile.
            **{switch: part["switches"][switch] and not part["profiles"] for switch in ("capture", "qlog")},
            "handshakes_only": not part["switches"]["capture"] and programs and not part["profiles"],
            "perf": given["perf"] if part["profiles"] else None,
        }
        # What the server cannot start, the client must not ask for.
        for cell, why in args["skipped"].items():
            cells[cell] = {"skip": why}
        controller.end_with_playbook()
        result = self._execute_module(module_args={"job": job, "listening": args["listening"]}, task_vars=task_vars)
        return {**result, "skipped_cells": {cell: each["skip"] for cell, each in cells.items() if each["skip"]}}


def _check_hook(name: str, hook: Any) -> None:
    several = isinstance(hook, list) and all(isinstance(each, list) for each in hook)
    for command in hook if several else [hook]:
        if not isinstance(command, list) or not command or not all(isinstance(word, str) for word in command):
            raise UserError(f"{name}: give a list of arguments, each as text, or a list of such lists, not {hook!r}.")
    if not several and (why := two_readings(hook)):
        raise UserError(f"{name}: {why}")
