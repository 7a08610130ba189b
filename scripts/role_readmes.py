"""Usage: .venv/bin/python scripts/role_readmes.py [--check]

Writes each public role's README.md from its meta/argument_specs.yml and its defaults. With --check, it only names the
roles whose README is out of date.
"""

from __future__ import annotations

import argparse
import json
import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

ROLES = Path(__file__).resolve().parents[1] / "roles"
_LONGEST_DEFAULT = 50


def _markdown(description: str | list[str]) -> str:
    text = description if isinstance(description, str) else " ".join(description)
    return re.sub(r"\b[COV]\(([^)]*)\)", r"`\1`", text)


def _default(name: str, option: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    if option.get("required"):
        return "Required"
    if name not in defaults:
        return ""
    text = json.dumps(defaults[name])
    if len(text) > _LONGEST_DEFAULT or "{{" in text:
        return "[In the defaults](defaults/main.yml)"
    return f"`{text}`"


def _rows(options: Mapping[str, Any], defaults: Mapping[str, Any], parent: str = "") -> Iterator[str]:
    for name, option in options.items():
        meaning = _markdown(option["description"])
        if "choices" in option:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in option['choices'])}."
        yield f"| `{parent}{name}` | {option['type']} | {_default(parent + name, option, defaults)} | {meaning} |"
        yield from _rows(option.get("options", {}), defaults, f"{parent}{name}.")


def _entry_point(entry: Mapping[str, Any], defaults: Mapping[str, Any]) -> Iterator[str]:
    yield f"{_markdown(entry['short_description'])}."
    if "description" in entry:
        yield _markdown(entry["description"])
    if entry.get("options"):
        head = ["| Variable | Type | Default | Meaning |", "|---|---|---|---|"]
        yield "\n".join([*head, *_rows(entry["options"], defaults)])


def _roles_used(role: Path) -> list[str]:
    tasks = "".join(path.read_text() for path in role.glob("tasks/*.yml"))
    return sorted(set(re.findall(r"name: quiclab\.testbed\.(\w+)", tasks)))


def readme(role: Path) -> str:
    entries = yaml.safe_load((role / "meta/argument_specs.yml").read_text())["argument_specs"]
    defaults_file = role / "defaults/main.yml"
    defaults = yaml.safe_load(defaults_file.read_text()) if defaults_file.exists() else {}
    main = entries.pop("main")
    if "examples" not in main:
        sys.exit(f"roles/{role.name}/meta/argument_specs.yml: `main` has no `examples`. Give a playbook as text.")

    blocks = ["<!-- scripts/role_readmes.py writes this from meta/argument_specs.yml. -->"]
    blocks += [f"# quiclab.testbed.{role.name}", *_entry_point(main, defaults)]
    if used := _roles_used(role):
        links = ", ".join(f"[{name}](../{name}/README.md)" for name in used)
        blocks.append(f"The variables of the roles that it runs apply too: {links}.")
    blocks += ["## Example", f"```yaml\n{main['examples']}```"]
    for name, entry in entries.items():
        blocks += [f"## `tasks_from: {name}`", *_entry_point(entry, defaults)]
    return "\n\n".join(blocks) + "\n"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    stale = []
    for role in sorted(specs.parents[1] for specs in ROLES.glob("[!_]*/meta/argument_specs.yml")):
        path, text = role / "README.md", readme(role)
        if not path.exists() or path.read_text() != text:
            stale.append(role.name)
            if not check:
                path.write_text(text)
    if check and stale:
        sys.exit(f"The README of {', '.join(stale)} is out of date. Run .venv/bin/python scripts/role_readmes.py.")


if __name__ == "__main__":
    main()
