"""Gets the trees of a plan's sources. For a repetition, those are the trees that the original run measured."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from ...module_utils.model.errors import UserError
from ...module_utils.model.records import Plan
from ...module_utils.model.stacks import Source
from ...module_utils.model.store import HistoryDirectory, RunDirectory
from ..builds import trees
from ..inputs import sources
from . import history


def resolved(plan: Plan) -> Plan:
    if not plan.inputs or not (original := plan.inputs.repeats):
        return replace(plan, sources=trees.resolve(plan.sources))
    found: dict[str, dict[str, Source]] = {variant: {} for variant in plan.sources}
    remarks = list(original.differences)
    for variant, components in plan.sources.items():
        for component, source in components.items():
            if sources.is_resolved(source):
                tree, remark = _original_tree(variant, component, source, RunDirectory(Path(original.directory)))
            else:
                tree, remark = _fetched(variant, component, source), None
            found[variant][component] = tree
            if remark and remark not in remarks:
                remarks.append(remark)
    return replace(plan, sources=found, inputs=replace(plan.inputs, repeats=replace(original, differences=remarks)))


def _fetched(variant: str, component: str, source: Source) -> Source:
    return trees.resolve({variant: {component: source}})[variant][component]


def _original_tree(variant: str, component: str, source: Source, run: RunDirectory) -> tuple[Source, str | None]:
    """Return the tree that the run measured, and a remark if the tree or its place has changed."""
    # A history keeps the trees of its nights, whose runs lie two levels below it.
    in_history = HistoryDirectory(run.path.parent.parent).tree(source)
    is_kept = history.copy_if_missing(in_history, trees.path(source["sha256"]))
    if is_kept and "path" not in source:
        return source, None
    try:
        now = _fetched(variant, component, sources.as_given(source))
    except UserError as error:
        if is_kept:
            return source, f"{source['path']} is gone. The tree that the run measured is taken from the cache."
        file, name = run.kept.sources, "sources"
        if run.kept.stack(component).exists():
            file, name = run.kept.stack(component), "stacks"
        origin = f"a copy of {file}" if file.exists() else "a file"
        raise UserError(
            f"experiment: the tree that the run measured is not in this cache, and cannot be fetched again: "
            f"{str(error).rstrip('.')}. If it has moved or its URL needs a login, say so in {origin}, and add "
            f"-e {name}=FILE."
        ) from None
    if now["sha256"] == source["sha256"]:
        return source, None
    changed = f"The content of {source.get('path', component)} has changed since the run."
    if is_kept:
        return source, f"{changed} The tree that the run measured is taken from the cache."
    return now, f"{changed} The cache lacks the tree that the run measured, so this measures the changed one."
