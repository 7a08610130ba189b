"""Collects the project's own files that a build gets in its work directory."""

from __future__ import annotations

import io
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...module_utils.model.errors import UserError
from .. import paths
from . import endpoints

_TOOL_OUTPUT = {"target", "__pycache__", ".mypy_cache", ".ruff_cache"}


def collect(recipe: Mapping[str, Any], collection: Path = paths.COLLECTION) -> dict[str, bytes]:
    """Return the contents of a recipe's patches, files, endpoint and generated files, by path in the work directory."""
    contents = {}
    for place, candidates in _origins(recipe, collection):
        found = [candidate for candidate in candidates if candidate.exists()]
        if not found:
            raise UserError(
                f"The recipe of {recipe['name']} names {place}, which does not exist. "
                "docs/builds.md says where patches and files are looked for."
            )
        if len(found) > 1:
            raise UserError(f"The recipe of {recipe['name']} gets {place} from both {found[0]} and {found[1]}.")
        for file in [found[0], *sorted(found[0].rglob("*"))]:
            path = place / file.relative_to(found[0])
            if file.is_file() and _TOOL_OUTPUT.isdisjoint(path.parts):
                contents[str(path)] = file.read_bytes()
    for name, text in (recipe.get("generated") or {}).items():
        contents[name] = text.encode()
    return contents


def _origins(recipe: Mapping[str, Any], collection: Path) -> Iterator[tuple[Path, list[Path]]]:
    """Yield each path in the work directory that the recipe names, with the places where it is looked for."""
    optional = [patch["name"] for patch in recipe.get("optional_patches", []) if not patch["theirs"]]
    for patch in [*(recipe.get("patches") or []), *optional]:
        role, __, name = patch.partition("/")
        yield Path("patches", patch), [collection / "roles" / role / "files/patches" / name]
    folders = [collection / "files", *sorted(collection.glob("roles/*/files"))]
    for name in recipe.get("files") or []:
        yield Path(name), [folder / name for folder in folders]
    if "endpoint" in recipe:
        for name in endpoints.files(recipe["endpoint"]["role"], collection):
            yield Path(endpoints.WORKSPACE, name), [collection / name]


def pack(contents: Mapping[str, bytes], destination: Path) -> None:
    with tarfile.open(destination, "w") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            member.mode = 0o755 if content.startswith(b"#!") else 0o644
            archive.addfile(member, io.BytesIO(content))
