"""From an experiment and the -e variables to the plan that docs/run-format.md describes."""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import Any

from ...module_utils.settings import offload_settings
from ..errors import UserError, suggestion
from . import cells, schedule, sources, variables
from .experiment import Experiment
from .hosts import DEFAULT_PAIR


def merge(experiment: Experiment, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return every value in effect, with `sweeps` complete. -e wins over a sweep, a sweep over the rest of the file."""
    values = {**variables.defaults(experiment.measure), **experiment.values}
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
    expanded = cells.expand(asked, values.get("reference"), classical)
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

    blocks: dict[tuple[int, str], int] = {}
    for axes, cell in zip(expanded.asked, expanded.cells):
        host_settings = (axes["mtu"], _offload(axes["offload"], values["capture"]))
        cell["block"] = blocks.setdefault(host_settings, len(blocks))
        cell["expect_failure"] = cells.matches(axes, values.get("expect_failure", []))
        cell["min_ok"] = values["min_ok"]
        cell["deadline_s"] = values.get("deadline") or schedule.deadline(axes)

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
        "pairs": list(pairs),
        "swept": expanded.swept(values["named"]) + ["pair"] * bool(repeats),
        "sources": {name: moved[name] for name in used if name != sources.PINNED},
        "cells": made,
        "blocks": [
            {"id": number, "mtu": mtu, "offload": offload, "settings": {"mtu": mtu, **offload_settings(offload)}}
            for (mtu, offload), number in blocks.items()
        ],
        "trials": trials,
        "slices": slices,
    }


def _offload(asked: str, capture: bool) -> str:
    """A capture sees an offloaded batch as one packet, so it needs the offloads off."""
    if capture and asked not in ("default", "none"):
        raise UserError(f"offload: a capture cannot count packets with {asked} on. Add capture=false.")
    return "none" if capture else asked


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
        "switches": switches,
        "cells": kept,
        "blocks": [{**plan["blocks"][old], "id": new} for old, new in blocks.items()],
        "trials": trials,
        "slices": slices,
    }
