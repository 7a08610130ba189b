"""Turns an experiment and its -e variables into the texts that a run keeps, and back."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ...module_utils.model.axes import AXES, NONE
from ...module_utils.model.errors import UserError
from ...module_utils.model.origins import Layer, Texts
from . import places, variables
from .experiment import LABEL, LISTS, Variables

# The plan itself has `sources` and `stacks`, with their commits. `output` and `dry_run` belong to one call.
_NOT_KEPT = ("sources", "stacks", "output", "dry_run")


def texts(values: Variables) -> Texts:
    return {name: _texts(name, value) for name, value in values.items() if name not in (*_NOT_KEPT, *LISTS)}


def _texts(name: str, value: Any) -> list[str]:
    if name == LABEL:
        return [value]
    if name in AXES:
        return [NONE if item is None else variables.spelled(name, item) for item in value]
    if name == "reference" and value:
        return [f"{axis}:{_texts(axis, [item])[0]}" for axis, item in value.items()]
    return [NONE if value is None else variables.spelled(name, value)]


def layer(values: Variables) -> Layer:
    return Layer(texts(values), {name: list(map(texts, values[name])) for name in LISTS if name in values})


def parsed(kept: Texts, without: Collection[str] = ()) -> Variables:
    """Read the texts as any input is read, so that a value which cannot be had here is refused."""
    if unknown := [name for name in kept if name not in (*variables.NAMES, LABEL)]:
        raise UserError(f"this quiclab has no variable {unknown[0]}.")
    return {
        name: "".join(items) if name == LABEL else variables.parse(name, list(map(places.Whole, items)))
        for name, items in kept.items()
        if name not in without
    }


def parsed_layer(kept: Layer, without: Collection[str] = ()) -> Variables:
    """Parse a layer, leaving out the axes in `without` and each pattern that names one, as it would match too much."""
    found = parsed(kept.variables, without)
    for name, entries in kept.lists.items():
        usable = [entry for entry in entries if name == "sweeps" or entry.keys().isdisjoint(without)]
        found[name] = [parsed(entry, without) for entry in usable]
    return found
