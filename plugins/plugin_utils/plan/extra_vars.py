"""Reads what was given with -e, and refuses what would otherwise be ignored."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

import yaml

from .. import paths
from ..errors import UserError, suggestion

_FOREIGN = ("ansible_", "awx_", "tower_")


def role_arguments() -> set[str]:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    specs = (yaml.load(path.read_text(), loader) for path in paths.COLLECTION.glob("roles/*/meta/argument_specs.yml"))
    return {name for spec in specs for entry in spec["argument_specs"].values() for name in entry.get("options", {})}


def names_in(variables: Mapping[str, Any]) -> set[str]:
    """Return the names that an inventory's variables define, or use in a template."""
    templates = re.findall(r"\{[{%](.*?)[%}]\}", str(dict(variables)))
    return {*variables, *(word for template in templates for word in re.findall(r"[A-Za-z_]\w*", template))}


def _text(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Mapping) and name == "sources":
        return json.dumps(value)
    if isinstance(value, (str, int, float)):
        return str(value)
    raise UserError(f"{name}: {value!r} is neither a value nor a list of values.")


def read(given: Mapping[str, Any], ours: Collection[str], others: Collection[str]) -> dict[str, list[str]]:
    """Return each of our variables as a list of texts. `others` are the names to let pass."""
    if "_raw_params" in given:
        rest = given["_raw_params"]
        before = [name for name in given if name in ours]
        raise UserError(
            f"{', '.join(before) or '-e'}: {rest!r} belongs to no variable. -e takes NAME=VALUE, and cuts a value at "
            """a space. Leave the spaces out, or quote twice, as in -e 'kem="P-384 + Kyber768"'."""
        )
    for name in given:
        if name not in ours and name not in others and not name.startswith(_FOREIGN):
            nearest = suggestion(name.lower(), ours) or suggestion(name.lower(), others)
            raise UserError(f"{name}: this playbook has no such variable.{nearest} All variables: docs/variables.md")
    return {
        name: [_text(name, item) for item in (value if isinstance(value, list) else [value])]
        for name, value in given.items()
        if name in ours
    }
