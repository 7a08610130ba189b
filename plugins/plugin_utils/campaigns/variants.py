"""Turns a request into one that measures a candidate beside a baseline."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ...module_utils.model.axes import PINNED, VARIANT
from ...module_utils.model.errors import UserError
from ...module_utils.model.nights import BASELINE
from ...module_utils.model.records import Sources
from ...module_utils.model.stacks import Source
from ..inputs import stacks
from ..plan.request import Request

Components = Mapping[str, Source]


def candidate(requests: Sequence[Request], campaign: str) -> Components:
    """Return the one variant that an experiment's parts test. Without `sources`, that is the pinned packages."""
    found = []
    for request in requests:
        sources = request.settings.sources
        names = [str(name) for name in request.variants if name != PINNED]
        if len(names) > 1 or not set(names) <= set(sources):
            known = ", ".join(sources) or "none"
            raise UserError(f"variant: {campaign} tests one of the variants in `sources`: {known}.")
        found.append({**stacks.trees(), **(sources[names[0]] if names else {})})
    if any(components != found[0] for components in found):
        raise UserError(f"sources: for {campaign}, an experiment's parts must have the same. Give them once, with -e.")
    return found[0]


def paired(request: Request, sources: Sources) -> Request:
    """Return the request with each cell once for each of `sources`, and the baseline as the reference."""
    reference = {VARIANT.name: BASELINE} if BASELINE in sources else request.settings.reference
    return replace(
        request,
        settings=replace(request.settings, sources=sources, reference=reference),
        sweeps=[{**sweep, VARIANT.name: list(sources)} for sweep in request.sweeps],
        variants=list(sources),
    )
