"""From an experiment and the -e variables to the plan that docs/run-format.md describes."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils import emulation
from ...module_utils.settings import offload_settings
from ..errors import UserError, suggestion
from ..inputs import links, sources, stacks, variables
from ..inputs.experiment import Experiment
from ..inputs.hosts import DEFAULT_PAIR
from . import cells, schedule


def merge(experiment: Experiment, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return every value in effect, with `sweeps` complete. -e wins over a sweep, a sweep over the rest of the file."""
    values = {**variables.defaults(experiment.measure), **experiment.values}
    if "impl" not in experiment.values:
        values["impl"] = values["impl"] + [name for name in stacks.KNOWN if name not in stacks.BUILT_IN]
    scaled = experiment.scales.get(given.get("scale", values["scale"]), {})
    values = {**values, **scaled, **given}
    if "variant" not in {**experiment.values, **scaled, **given}:
        values["variant"] = [sources.PINNED, *values.get("sources", {})]
    sweeps = values.get("sweeps") or [{}]
    named = [*experiment.values, *(axis for sweep in sweeps for axis in sweep), *scaled, *given]
    return {**values, "named": named, "sweeps": [{**values, **sweep, **given} for sweep in sweeps]}


def plan(
    experiment: Experiment, values: Mapping[str, Any], classical: bool = False, pairs: Sequence[str] = (DEFAULT_PAIR,)
) -> dict[str, Any]:
    asked = cells.combinations(values["sweeps"], values.get("exclude", []))
    expanded = cells.expand(asked, values.get("reference"), classical, experiment.measure)
    repeats = pairs if values["pairs"] == "repeat" and len(pairs) > 1 else []
    count = len(expanded.cells) * values["reps"] * (len(repeats) or 1)
    if count > variables.MAX_TRIALS:
        raise UserError(
            f"reps: {values['reps']} for each of {len(expanded.cells)} cells make {count} trials, "
            f"and the limit is {variables.MAX_TRIALS}. Split the experiment."
        )

    moved = {sources.PINNED: {}, **values.get("sources", {})}
    used = dict.fromkeys(axes["variant"] for axes in expanded.asked)
    for name in (name for name in used if name not in moved):
        raise UserError(f"variant: `sources` has no {name!r}.{suggestion(name, moved)} All values: {', '.join(moved)}")

    named = {cell[side]: stacks.KNOWN[cell[side]] for cell in expanded.cells for side in ("client", "server")}
    own = {name: tree for name, tree in stacks.trees().items() if name in named}
    blocks: dict[str, dict[str, Any]] = {}
    for axes, cell in zip(expanded.asked, expanded.cells):
        block = _block(cell["axes"], values["capture"])
        cell["block"] = blocks.setdefault(repr(block), {"id": len(blocks), **block})["id"]
        cell["expect_failure"] = cells.matches(axes, values.get("expect_failure", []))
        lossy = (block["link"] or {}).get("loss")
        cell["min_ok"] = values.get("min_ok", 1 / values["reps"] if lossy else 0.9)
        cell["deadline_s"] = values.get("deadline") or schedule.deadline(cell["axes"]) * max(
            named[cell[side]].get("patience", 1) for side in ("client", "server")
        )
        if cell["deadline_s"] <= schedule.duration(cell["axes"]):
            raise UserError(f"deadline: {cell['deadline_s']:g}s would cut off a duration of {axes['duration']}.")
        if experiment.measure != "handshake" and axes["duration"] != "default":
            raise UserError("duration: it repeats handshakes. The length of a transfer is its size.")

    seed = values.get("seed", secrets.randbits(32))
    switches = {name: values[name] for name in ("warmup", "capture", "qlog", "perf")}
    made = cells.on_each(expanded.cells, repeats) if repeats else expanded.cells
    trials, slices = schedule.arrange(made, values["reps"], seed, switches, pairs)
    return {
        "name": experiment.name,
        "measure": experiment.measure,
        **{key: experiment.texts.get(key) for key in ("title", "description", "beside")},
        "seed": seed,
        "reps": values["reps"],
        "scale": values["scale"],
        "switches": switches,
        "reference": values.get("reference"),
        "departures": _departures(experiment.measure, values, asked),
        "pairs": list(pairs),
        "swept": expanded.swept(values["named"]) + ["pair"] * bool(repeats),
        "sources": {name: own | moved[name] for name in used if own or name != sources.PINNED},
        "stacks": named,
        "cells": made,
        "blocks": list(blocks.values()),
        "trials": trials,
        "slices": slices,
    }


def _departures(measure: str, values: Mapping[str, Any], asked: Sequence[cells.Axes]) -> dict[str, list[str]]:
    """Return each axis and setting that is not at its default, as it was understood."""
    usual = variables.defaults(measure)
    given = {axis: list(dict.fromkeys(axes[axis] for axes in asked)) for axis in variables.AXES}
    for name in variables.SETTINGS:
        if name in values and name not in ("seed", "dry_run", "sources", "stacks", "output"):
            given[name], usual[name] = [values[name]], [usual.get(name)]
    return {name: [variables.spelled(name, v) for v in each] for name, each in given.items() if each != usual[name]}


def _block(axes: Mapping[str, Any], capture: bool) -> dict[str, Any]:
    """Return a cell's host settings. A capture would count an offloaded batch as one packet, and a link lose it so."""
    link, offload = links.target(axes), axes["offload"]
    if offload not in ("default", "none"):
        if link:
            raise UserError(f"offload: an emulated link handles single packets, and cannot have {offload} on.")
        if capture:
            raise UserError(f"offload: a capture cannot count packets with {offload} on. Add capture=false.")
    if link and (seconds := emulation.LossProbe.of(link, axes["mtu"]).seconds) > emulation.LONGEST_PROBE_SECONDS:
        raise UserError(
            f"loss: telling {axes['loss']} from none on this link would take {seconds:.0f} s before each slice, and "
            f"the limit is {emulation.LONGEST_PROBE_SECONDS} s. Give a higher loss or rate, or a shorter rtt."
        )
    offload = "none" if capture or link else offload
    settings = {"mtu": axes["mtu"], **offload_settings(offload), "initcwnd": axes["initcwnd"]}
    request = {part: axes[part] for part in links.PARTS} if link else {}
    if axes["initcwnd"] != "default":
        request["initcwnd"] = axes["initcwnd"]
    if not link:
        settings["link"] = "direct"
    return {"mtu": axes["mtu"], "offload": offload, "link": link, "link_request": request, "settings": settings}


def again(plan: Mapping[str, Any], chosen: Sequence[int]) -> dict[str, Any]:
    """Return a plan that measures some of a plan's cells once more, in another order."""
    ids = {old: new for new, old in enumerate(sorted(chosen))}
    blocks = {old: new for new, old in enumerate(sorted({plan["cells"][cell]["block"] for cell in ids}))}
    kept = [
        {**cell, "id": ids[cell["id"]], "block": blocks[cell["block"]], "reference": ids.get(cell["reference"])}
        for cell in plan["cells"]
        if cell["id"] in ids
    ]
    seed, switches = plan["seed"] + 1, {**plan["switches"], "perf": False}
    own = {cell["axes"].get("pair") for cell in kept}
    pairs = [pair for pair in plan["pairs"] if own == {None} or pair in own]
    trials, slices = schedule.arrange(kept, plan["reps"], seed, switches, pairs)
    return {
        **plan,
        "seed": seed,
        "departures": {},
        "switches": switches,
        "cells": kept,
        "blocks": [{**plan["blocks"][old], "id": new} for old, new in blocks.items()],
        "trials": trials,
        "slices": slices,
    }
