"""Turns the JSON of a manifest or a bisection, of any format version, into today's record, and back."""

from dataclasses import replace
from typing import Any

from . import codec, metric_names, references
from .axes import AXES, CODE_POINT_KEYS, SIZE
from .bisection import Bisection
from .codec import ShapeError
from .errors import StoreError
from .migrations import MIGRATIONS, Json, required
from .peers import own_axes
from .records import Manifest, Plan
from .scenarios.registry import MEASURES

FORMAT_VERSION = 3


def encode(manifest: Manifest) -> Json:
    stored = codec.dump(manifest)
    return {"format_version": FORMAT_VERSION, **stored, "stacks": stored["plan"]["stacks"]}


def decode(stored: Any, file_name: object) -> Manifest:
    """Return the manifest in today's shape, or raise ShapeError if it is damaged."""
    _migrate(stored, required(stored, "format_version"), file_name)
    plan = required(stored, "plan")
    required(plan, "cells")
    completed = {"reference": None, **plan, "stacks": required(stored, "stacks")}
    manifest = codec.load(Manifest, {**stored, "plan": completed})
    _check(manifest, file_name)
    if "reference" in plan:
        return manifest
    return replace(manifest, plan=_with_corrected_references(manifest.plan))


def encode_bisection(bisection: Bisection) -> Json:
    return {"format_version": FORMAT_VERSION, **codec.dump(bisection)}


def decode_bisection(stored: Any, file_name: object) -> Bisection:
    """Return the state of a bisection, whose plans are migrated as a manifest's plan is."""
    plans = required(stored, "plans")
    if isinstance(plans, list):
        for plan in plans:
            # The states of versions 1 and 2 do not name their version, and the first migration suits both.
            _migrate({"plan": plan, "stacks": required(plan, "stacks")}, stored.get("format_version", 1), file_name)
    return codec.load(Bisection, stored)


def _migrate(stored: Json, version: Any, file_name: object) -> None:
    if version not in range(1, FORMAT_VERSION + 1):
        raise StoreError(
            f"{file_name} has format version {version!r}, and this quiclab reads up to version {FORMAT_VERSION}. "
            "Analyse it with the quiclab that wrote it, or a newer one."
        )
    for older in range(int(version), FORMAT_VERSION):
        MIGRATIONS[older](stored)


def _with_corrected_references(plan: Plan) -> Plan:
    """Correct an old plan without the key `reference`, whose cells referred to their stack's first on any link."""
    stacks = references.by_stack(plan.cells)
    if any(plan.cells[number].reference != min(stack) for stack in stacks for number in stack):
        return plan
    corrected = references.by_default(plan.cells)
    return replace(plan, cells=[replace(cell, reference=number) for cell, number in zip(plan.cells, corrected)])


def _check(manifest: Manifest, file_name: object) -> None:
    """Make sure that the manifest has everything that one of its records refers to."""
    plan = manifest.plan
    if plan.measure not in MEASURES:
        known = " and ".join(MEASURES)
        raise StoreError(f"{file_name}: the run measures {plan.measure!r}, and this quiclab knows {known}")
    if plan.metric and not metric_names.is_known(plan.metric):
        raise StoreError(f"{file_name}: the run is about {plan.metric!r}, which this quiclab does not know")
    cells, blocks = range(len(plan.cells)), range(len(plan.blocks))
    for number, cell in enumerate(plan.cells):
        required(cell.axes, SIZE.name)
        for kind in CODE_POINT_KEYS:
            name = required(cell.axes, kind)
            # A server with a certificate of its own may also choose the cipher.
            if cell.chooses(kind) or not own_axes(cell.axes):
                required(required(manifest.algorithms, kind), name)
        for axis, algorithm in cell.algorithms.items():
            required(required(manifest.algorithms, AXES[axis].catalogue or axis), algorithm)
        for stack in cell.stack_names.values():
            required(plan.stacks, stack)
        if cell.id != number or cell.block not in blocks or not (cell.reference is None or cell.reference in cells):
            raise ShapeError(f"has a cell {cell.id} that is out of place, or names no block or reference of the plan")
    if any(trial.cell not in cells for trial in plan.trials):
        raise ShapeError("has a trial of no cell")
    for planned in plan.slices:
        if planned.block not in blocks or max(planned.trials, default=-1) >= len(plan.trials):
            raise ShapeError(f"has a slice {planned.id} that names no block or trial of the plan")
