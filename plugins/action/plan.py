from __future__ import annotations

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from ansible.utils.display import Display

from ..module_utils.host import read_json
from ..plugin_utils import nights, preparation, resume_hint, resumption, run_directory
from ..plugin_utils.action import ControllerAction
from ..plugin_utils.builds import trees
from ..plugin_utils.errors import UserError
from ..plugin_utils.inputs import experiment, extra_vars, hosts, stack_check, stack_file, stacks, variables
from ..plugin_utils.inputs.invocation import Invocation
from ..plugin_utils.plan import describe, needs, planner

Texts = Mapping[str, list[str]]
Request = list[tuple[experiment.Experiment, dict[str, Any]]]
"""Each part with its values."""

_SHORT_NAMES = [*variables.AXES, *variables.SETTINGS]
_NIGHTLY = [*(name for name in _SHORT_NAMES if name not in ("output", "reference")), "experiment", "history"]
_ACCEPTED = {
    "pq": [*_SHORT_NAMES, "resume"],
    "goodput": [*_SHORT_NAMES, "resume"],
    "experiment": [*_SHORT_NAMES, "resume", "experiment"],
    "check_stack": ["stack", "output", "dry_run"],
    "provision": ["stacks", "impl", "kem", "sig", "liboqs", "build", "perf", "link"],
    "nightly": _NIGHTLY,
    "schedule": _NIGHTLY,
    "hosts": [],
    "lab": [],
    "analyze": ["run"],
}


class ActionModule(ControllerAction):
    arguments: ClassVar = {"command": {"type": "str", "required": True, "choices": list(_ACCEPTED)}}

    def act(self, args: dict[str, Any], task_vars: dict[str, Any]) -> dict[str, Any]:
        command, invocation = args["command"], Invocation(self._task, self._loader, task_vars)
        texts = _given(invocation, command)
        if command == "lab":
            return {"plan": {}}
        if command == "analyze":
            return {"plan": {"output": _existing_run(texts)}}

        for path in variables.parse("stacks", texts["stacks"]) if "stacks" in texts else ():
            stack_file.register(Path(path).expanduser())
        invocation.check_inventory_sources()
        clients, servers = invocation.hosts("clients"), invocation.hosts("servers")
        lab = hosts.use_lab(clients, servers, invocation.inventory_named)
        pairs = hosts.lab_pairs(task_vars.get("lab_pairs", 1)) if lab else hosts.pairs(clients, servers)
        plan: dict[str, Any] = {"id": secrets.token_hex(6), "embedded_lab": lab, "pairs": pairs, "dry_run": False}
        plan["peers"] = {host: peer for pair in pairs.values() for host, peer in (pair, pair[::-1])}
        named = "; ".join(f"client {client}, server {server}" for client, server in pairs.values())
        if command not in ("provision", "hosts") and task_vars["ansible_forks"] < len(pairs):
            raise UserError(
                f"--forks: {len(pairs)} pairs measure at the same time, and Ansible would run only "
                f"{task_vars['ansible_forks']} hosts at once. Add --forks {2 * len(pairs)}."
            )
        lines = [f"Hosts: {'the embedded lab' if lab else named}."]
        if command == "provision":
            plan |= _provision(texts)
        elif command == "schedule":
            removing = task_vars.get("nightly_state") == "absent"
            plan |= {"history": str(_history(texts)), "invocation": None if removing else invocation.to_repeat()}
            _plans(_paired(_request("nightly", texts), None), plan)
        elif command != "hosts":
            if task_vars.get("ansible_limit") or task_vars["ansible_check_mode"]:
                raise UserError("A run needs all of its hosts and changes them: leave --limit and --check out.")
            if "resume" in texts:
                plan |= _resume(texts, plan, lines)
            else:
                plan |= _night(texts, plan, lines) if command == "nightly" else _measure(command, texts, plan, lines)
        Display().display("\n".join(lines))
        return {"plan": plan}


def _given(invocation: Invocation, command: str) -> dict[str, list[str]]:
    inventory = invocation.inventory_variables()
    if ignored := sorted({name for each in inventory for name in each if name in _SHORT_NAMES}):
        Display().warning(f"{', '.join(ignored)}: ignored in the inventory. Use -e or an experiment file.")
    others = extra_vars.role_arguments().union(*map(extra_vars.names_in, inventory))
    texts = extra_vars.read(invocation.extra_vars, _ACCEPTED[command], others)
    for name in invocation.extra_vars:
        if way_out := extra_vars.without_effect(name, command):
            raise UserError(f"{name}: {way_out}")
    for name in extra_vars.overridden({name for each in inventory for name in each}, command):
        Display().warning(f"{name}: ignored in the inventory: {extra_vars.without_effect(name, command)}")
    return texts


def _existing_run(texts: Texts) -> str:
    if "run" not in texts:
        raise UserError("run: name the run's directory, as in -e run=results/latest.")
    return str(Path(",".join(texts["run"])).expanduser().absolute())


def _parsed(texts: Texts) -> dict[str, Any]:
    return {name: variables.parse(name, items) for name, items in texts.items() if name in _SHORT_NAMES}


def _provision(texts: Texts) -> dict[str, Any]:
    """Provide for every stack and algorithm, or for those that were named."""
    everything = {name: variables.parse(name, ["all"]) for name in ("impl", "kem", "sig")}
    sweeps = [{}] if {"kem", "sig"} & set(texts) else [{kind: everything[kind]} for kind in ("kem", "sig")]
    defaults = {"impl": everything["impl"], "sweeps": sweeps}
    wanted = experiment.Experiment("provision", "handshake", values=defaults)
    values = planner.merge(wanted, {**_parsed(texts), "reps": 1})
    plan = planner.plan(wanted, values, classical=True)
    return preparation.provisions([{**plan, "sources": trees.resolve(plan["sources"])}])


def _request(command: str, texts: Texts) -> Request:
    if command in ("pq", "goodput"):
        parts = [experiment.Experiment(command, "handshake" if command == "pq" else "goodput")]
    elif command == "check_stack":
        if "stack" not in texts:
            raise UserError("stack: name the stack's file, as in -e stack=quinn.yml.")
        parts = stack_check.parts(stack_file.register(Path(",".join(texts["stack"])).expanduser()))
    else:
        parts = experiment.load(
            experiment.locate(",".join(texts.get("experiment", [command] * (command == "nightly"))))
        )
    given = _parsed(texts)
    return [(part, planner.merge(part, given)) for part in parts]


def _plans(request: Request, run: Mapping[str, Any], classical: bool = False) -> list[dict[str, Any]]:
    return [planner.plan(part, values, classical, list(run["pairs"])) for part, values in request]


def _describe(plans: list[dict[str, Any]], run: Mapping[str, Any], dry_run: bool, lines: list[str]) -> None:
    for plan in plans:
        lines.append(describe.headline(plan))
        if dry_run:
            lines.append(describe.details(plan, needs.builds(plan["cells"], plan["stacks"])))
    # The lab installs these itself.
    if not dry_run and not run["embedded_lab"]:
        preparation.check_controller(plans)


def _measure(command: str, texts: Texts, run: Mapping[str, Any], lines: list[str]) -> dict[str, Any]:
    request = _request(command, texts)
    plans, values = _plans(request, run, classical=command == "pq"), request[0][1]
    output = run_directory.choose(values.get("output"), plans[0]["name"])
    _describe(plans, run, values["dry_run"], lines)
    if values["dry_run"]:
        return {"dry_run": True}
    latest, parts = None if "output" in values else output, []
    for plan in plans:
        plan["sources"] = trees.resolve(plan["sources"])
        parts.append(preparation.part(run, plan, output / plan["measure"] if len(plans) > 1 else output, latest))
    manifests = {Path(part["output"]): read_json(Path(part["staged"], "manifest.json")) for part in parts}
    resumption.remember_unbegun(output, manifests)
    resume_hint.prepare(output, list(manifests), resumed=False)
    return {**preparation.provisions(plans), "output": str(output), "parts": parts}


def _resume(texts: Texts, run: Mapping[str, Any], lines: list[str]) -> dict[str, Any]:
    output = Path(",".join(texts["resume"])).expanduser().resolve()
    if others := [name for name in texts if name != "resume"]:
        lines.append(f"Not used, because the run has its own plan: {', '.join(others)}.")
        if "dry_run" in others:
            raise UserError("dry_run: a resumed run has none. analyze.yml says how many trials it lacks.")
    manifests = resumption.load(output, run)
    plans = [manifest["plan"] for manifest in manifests.values()]
    _describe(plans, run, False, lines)
    # The hosts may still have a part's last slice, under its id.
    parts = [preparation.part(run, each["plan"], path, known_id=each["id"]) for path, each in manifests.items()]
    resume_hint.prepare(output, list(manifests), resumed=True)
    return {**preparation.provisions(plans), "output": str(output), "parts": parts}


def _history(texts: Texts) -> Path:
    if "history" not in texts:
        raise UserError("history: name the directory that keeps the nights, as in -e history=~/quiclab-history.")
    return nights.directory(",".join(texts["history"]))


def _paired(request: Request, sources: Mapping[str, nights.Components] | None) -> Request:
    """Without `sources`, as a night that has a baseline would be."""
    candidates = [nights.candidate(values) for _, values in request]
    if any(each != candidates[0] for each in candidates):
        raise UserError("sources: the parts of a nightly experiment must have the same. Give them once, with -e.")
    sources = sources or {nights.BASELINE: {}, nights.CANDIDATE: candidates[0]}
    return [(part, nights.paired(values, sources)) for part, values in request]


def _night(texts: Texts, run: Mapping[str, Any], lines: list[str]) -> dict[str, Any]:
    """Bad input ends the playbook here. What goes wrong after that is a broken night, which is reported."""
    history, request = _history(texts), _request("nightly", texts)
    dry_run = request[0][1]["dry_run"]
    _describe(_plans(_paired(request, None), run), run, dry_run, lines if dry_run else [])
    if dry_run:
        return {"dry_run": True}
    night = nights.begin(history)
    try:
        sources = trees.resolve({nights.CANDIDATE: nights.candidate(request[0][1])})
        nights.keep(history, sources[nights.CANDIDATE])
        if (accepted := nights.baseline(history)) is not None:
            # A stack that is new tonight is its own baseline.
            own = {name: sources[nights.CANDIDATE][name] for name in stacks.trees()}
            sources = {nights.BASELINE: own | accepted, **sources}
    except (UserError, OSError) as error:
        return {"output": str(night), "parts": [], "error": str(error)}
    plans = _plans(_paired(request, sources), run)
    lines += map(describe.headline, plans)
    parts = [preparation.part(run, plan, night / plan["measure"]) for plan in plans]
    return {**preparation.provisions(plans), "output": str(night), "parts": parts, "error": None}
