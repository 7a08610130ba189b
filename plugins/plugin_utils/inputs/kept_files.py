"""Makes a run's copies of its experiment, stack and sources files, with commits in place of refs and no secrets."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import yaml

from ...module_utils.model import redaction
from ...module_utils.model.axes import PINNED, SERVICE
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import Plan
from ...module_utils.model.stacks import Source
from ...module_utils.model.store import KeptFiles
from ...module_utils.model.urls import without_secrets
from . import experiment, nodes, places, sources

# A comment cannot be searched as exactly as a value, so a file that may have a secret loses its comments.
_MAY_HOLD_A_SECRET = re.compile(r"://\S*[?@;#]|PRIVATE KEY")
_UNFOLDED = 1 << 30


def text_of(path: Path) -> str:
    """Return the file's text as it is, or written anew if it has secrets to leave out."""
    text = nodes.text_of(path)
    roots = nodes.composed(text)
    is_changed = False
    for key, node in _scalars(roots):
        if (hidden := _hidden(key, node.value)) != node.value:
            node.value, is_changed = hidden, True
    return _written(roots) if is_changed or _MAY_HOLD_A_SECRET.search(text) else text


def _scalars(roots: list[yaml.Node]) -> Iterator[tuple[str, yaml.Node]]:
    """Yield each scalar with every key that it stands under. An alias can put it under several."""
    left, seen = [("", root) for root in roots], set()
    while left:
        key, node = left.pop()
        if (key, id(node)) in seen:
            continue
        seen.add((key, id(node)))
        if isinstance(node, yaml.MappingNode):
            left += [(str(name.value).strip().lower(), value) for name, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            left += [(key, item) for item in node.value]
        else:
            yield key, node


def _hidden(key: str, text: str) -> str:
    if key in ("git", "tarball"):
        return redaction.of_place(text.strip())
    if key == SERVICE.name:
        # A service's URL may have spaces and quotes, at which a search in a text would stop.
        with contextlib.suppress(UserError):
            for url in places.urls(text):
                text = text.replace(url, without_secrets(url.strip().replace(" ", "%20")))
    return redaction.in_value(text)


def _written(roots: list[yaml.Node]) -> str:
    return str(yaml.serialize_all(roots, Dumper=yaml.SafeDumper, allow_unicode=True, width=_UNFOLDED))


def _with_keys(root: yaml.Node, replacements: dict[str, object]) -> yaml.Node:
    """Return the mapping with other values for those of these keys that it has. An empty value removes its key."""
    pairs = []
    for key, value in nodes.pairs(root):
        name = key.value.strip().lower()
        if name not in replacements:
            pairs.append((key, value))
        elif replacements[name]:
            representer = yaml.representer.SafeRepresenter(default_flow_style=True)
            pairs.append((key, representer.represent_data(replacements[name])))
    return yaml.MappingNode(root.tag, pairs)


def _has_key(root: yaml.Node, *names: str) -> bool:
    return not nodes.mapping(root, None).keys().isdisjoint(names)


def tree_of(plan: Plan, stack: str) -> Source | None:
    """Return the tree that a user's stack was built from. Of a night's two, that is the candidate's."""
    if not plan.stacks[stack].tree:
        return None
    variants = [PINNED, *reversed(list(plan.sources))]
    return next((plan.sources[name][stack] for name in variants if stack in plan.sources.get(name, {})), None)


def contents(plan: Plan, files: KeptFiles) -> dict[Path, str]:
    """Return the text of each file. Together they are an experiment that names no other YAML file and no branch."""
    if not (inputs := plan.inputs):
        return {}
    found = {}
    moved = {
        variant: {component: sources.as_given(source) for component, source in components.items()}
        for variant, components in plan.sources.items()
        if variant != PINNED
    }
    if moved:
        found[files.sources] = yaml.safe_dump(moved, sort_keys=False, allow_unicode=True)
    used = {name: text for name, text in inputs.stack_files.items() if name in plan.stacks}
    for name, text in used.items():
        if tree := tree_of(plan, name):
            text = _written([_with_keys(nodes.composed(text)[0], {"source": sources.as_given(tree)})])
        found[files.stack(name)] = text
    if inputs.experiment_file:
        text = inputs.experiment_file
        roots = nodes.composed(text)
        if any(_has_key(root, "sources", "stacks") for root in roots):
            beside: dict[str, object] = {
                "sources": files.sources.name if moved else None,
                "stacks": [str(files.stack(name).relative_to(files.path)) for name in used],
            }
            # The other parts have sources of their own, and so each run keeps its own part.
            own = [root for root in roots if experiment.measure_of(root).name == plan.measure]
            text = _written([_with_keys(root, beside) for root in own])
        found[files.experiment] = text
    given = {name: items[0] if len(items) == 1 else list(items) for name, items in inputs.given.items()}
    found[files.variables] = yaml.safe_dump({**given, "seed": str(plan.seed)}, sort_keys=False, allow_unicode=True)
    return found
