from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from ..module_utils.model import codec
from ..module_utils.model.axes import CLIENT, SERVER, SIDES
from ..module_utils.model.errors import UserError
from ..module_utils.model.measures import MEASURES
from ..module_utils.model.stacks import Command
from ..module_utils.runner.order import Order, PerfTool
from ..plugin_utils import controller, launch
from ..plugin_utils.action import Action
from ..plugin_utils.campaigns.staging import Staging
from ..plugin_utils.inputs.commands import two_readings
from ..plugin_utils.plan.schedule import SLICE_TRIALS


@dataclass(frozen=True)
class _Host:
    """This is the argument `host`."""

    side: str
    address: str
    server: str
    server_address: str
    port: int | str
    runner_port: int | str
    interface: str
    cpus: Sequence[int]
    hooks: Mapping[str, object]
    perf: Mapping[str, object]
    builds: Mapping[str, launch.Installed]
    certificates: Mapping[str, str]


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
        given, staged = codec.load(_Host, args["host"]), Staging(args["staged"]).slice(args["number"]).read()
        if given.side == CLIENT and not args["listening"]:
            raise UserError(f"The runner on {given.server} did not start. Is that host reachable?")
        port, runner_port = _ports(given)
        hooks = {when: _commands(f"measure_{when}_trial", hook) for when, hook in given.hooks.items()}
        host = launch.Host(given.side, given.server_address.partition("/")[0], given.builds, given.certificates, hooks)

        # What the server cannot start, the client must not ask for.
        launches, skipped = {}, dict(args["skipped"])
        for cell in (cell for cell in staged.cells if str(cell.id) not in args["skipped"]):
            stack = staged.stacks[cell.stack_name(host.side)]
            if why := launch.why_not(cell, stack, host, staged.switches.perf):
                skipped[str(cell.id)] = why
            else:
                usual = launch.of(cell, stack, host, MEASURES[staged.measure], staged.switches.warmup)
                launches[str(cell.id)] = launch.under_valgrind(usual) if staged.counted_exchanges else usual

        for taken in {started.service_port for started in launches.values()} & set(range(port, port + SLICE_TRIALS)):
            raise UserError(f"measure_port: the trials' ports take in the service's {taken}. Move them.")
        programs = any(staged.stacks[cell.stack_name(side)].is_program for cell in staged.cells for side in SIDES)
        timed = not staged.profiles and not staged.counted_exchanges

        def kind(cell: Any, side: str) -> str:
            if cell.service and side == SERVER:
                return "service"
            return "program" if staged.stacks[cell.stack_name(side)].is_program else "endpoint"

        order = Order(
            run=args["run"],
            holder=args["hold"],
            side=given.side,
            secret=staged.secret,
            slice=args["number"],
            numbers=staged.numbers,
            trials=staged.trials,
            launches=launches,
            peer_kinds={str(cell.id): {side: kind(cell, side) for side in SIDES} for cell in staged.cells},
            skipped=skipped,
            link=staged.link,
            port=port,
            runner_port=runner_port,
            address=given.address.partition("/")[0],
            server_address=host.server_address,
            interface=given.interface,
            cpus=given.cpus,
            # The cost of a capture or a qlog does not belong in a profile or a count.
            capture=staged.switches.capture and timed,
            qlog=staged.switches.qlog and timed,
            handshakes_only=not staged.switches.capture and programs and timed,
            perf=codec.load(PerfTool, given.perf) if staged.profiles else None,
            counted_exchanges=staged.counted_exchanges,
            is_tuned=given.side != SERVER or not all(cell.service for cell in staged.cells),
        )
        controller.end_with_playbook()
        arguments = {"job": codec.dump(order), "listening": args["listening"]}
        return {**self._execute_module(module_args=arguments, task_vars=task_vars), "skipped_cells": skipped}


def _ports(host: _Host) -> tuple[int, int]:
    port, runner_port = int(host.port), int(host.runner_port)
    if not 1024 <= port <= 65536 - SLICE_TRIALS:
        raise UserError(f"measure_port: {port} is not from 1024 to {65536 - SLICE_TRIALS}.")
    if runner_port not in range(65536) or runner_port in range(port, port + SLICE_TRIALS):
        raise UserError(
            f"measure_runner_port: {runner_port} must be a port outside the trials' {port} to "
            f"{port + SLICE_TRIALS - 1}, or 0 for any."
        )
    return port, runner_port


def _commands(name: str, hook: Any) -> list[Command]:
    """A hook is one command or a list of them."""
    several = isinstance(hook, list) and all(isinstance(command, list) for command in hook)
    commands = hook if several else [hook]
    for command in commands:
        if not isinstance(command, list) or not command or not all(isinstance(word, str) for word in command):
            raise UserError(f"{name}: give a list of arguments, each as text, or a list of such lists, not {hook!r}.")
    if not several and (why := two_readings(hook)):
        raise UserError(f"{name}: {why}")
    return list(commands)
