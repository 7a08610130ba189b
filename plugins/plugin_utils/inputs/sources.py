"""Reads `sources`: by variant, the trees that replace the pinned packages of components."""

from __future__ import annotations

import os
import re
from pathlib import Path

import yaml

from ...module_utils.model import values
from ...module_utils.model.axes import PINNED
from ...module_utils.model.errors import UserError, suggestion
from ...module_utils.model.records import Sources
from ...module_utils.model.stacks import Source
from .. import paths
from . import stacks
from .nodes import LineError, composed, documents, errors_of, mapping, scalar

UNNAMED = "candidate"
COMPONENTS = paths.components()
_KINDS = {"git": {"ref"}, "tarball": {"sha256"}, "path": set()}


def parse(text: str) -> Sources:
    """Read what -e gave: a mapping, or a file's path."""
    if text.lstrip().startswith("{") and not os.path.lexists(text):
        with errors_of("the mapping"):
            return read(composed(text)[0], Path.cwd())
    return _load(Path(values.path(text)).expanduser())


def _load(path: Path) -> Sources:
    with errors_of(path):
        roots = documents(path)
        if len(roots) != 1 or not isinstance(roots[0], yaml.MappingNode):
            raise UserError("expected one mapping, as in docs/builds.md.")
        return read(roots[0], path.parent)


def read(node: yaml.Node, base: Path) -> Sources:
    """Return the variants in a node. Paths are relative to `base`, and a mapping of components is one variant."""
    if isinstance(node, yaml.ScalarNode):
        return _load(base / Path(node.value).expanduser())
    entries = mapping(node, None)
    variants = {UNNAMED: node} if set(entries) & set(_components()) else entries
    found = {}
    for name, components in variants.items():
        if name == PINNED:
            raise LineError(components, f"the variant {PINNED} is the pinned packages. Choose another name.")
        found[values.variant(name)] = {
            component: _source(component, source, base) for component, source in mapping(components, None).items()
        }
    return found


def _components() -> list[str]:
    return [*COMPONENTS, *stacks.users_own()]


def _source(component: str, node: yaml.Node, base: Path) -> Source:
    if component not in (known := _components()):
        raise LineError(node, f"unknown component {component!r}.{suggestion(component, known)} All: {', '.join(known)}")
    return place(component, node, base)


def place(component: str, node: yaml.Node, base: Path) -> Source:
    source = {key: scalar(key, value).strip() for key, value in mapping(node, [*_KINDS, "ref", "sha256"]).items()}
    kind = next((kind for kind, more in _KINDS.items() if set(source) - more == {kind}), None)
    if not kind or not all(source.values()):
        raise LineError(
            node, f"{component}: give `git` with an optional `ref`, `tarball` with an optional `sha256`, or `path`."
        )
    # A tarball's name may have a colon, since only git knows HOST:PATH.
    is_url = is_remote(source[kind]) if kind == "git" else re.match(r"(?i)[a-z][a-z0-9+.-]*://|file:/", source[kind])
    if kind == "path" or not is_url:
        source[kind] = str((base / Path(source[kind]).expanduser()).resolve())
    return source


def is_remote(place: str) -> bool:
    """Return whether the place is a URL or git's HOST:PATH."""
    return bool(re.match(r"[^/]+:", place))


def is_resolved(source: Source) -> bool:
    """Return whether it is a manifest's record of a tree. In a user's file, `sha256` is a tarball's own."""
    return "tarball_sha256" in source if "tarball" in source else "sha256" in source


def as_given(source: Source) -> Source:
    """Return what a user's file would say to name the same commit, tarball or directory."""
    if not is_resolved(source):
        return source
    if "git" in source:
        return {"git": source["git"], "ref": source["commit"]}
    if "tarball" in source:
        return {"tarball": source["tarball"], "sha256": source["tarball_sha256"]}
    return {"path": source["path"]}


def with_its_ref(source: Source) -> Source:
    """Return what `as_given` does, but with the branch or tag that was asked for in place of its commit."""
    if "git" in source:
        return {key: source[key] for key in ("git", "ref") if key in source}
    return as_given(source)
