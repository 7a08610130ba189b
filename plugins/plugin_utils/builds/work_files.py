"""The project's own files in a build's work directory, and where in the collection each comes from.

    in $WORK          in the collection
    patches/ROLE      roles/ROLE/files/patches
    endpoints/ROLE    roles/ROLE/files/endpoint
    any other PATH    files/PATH, or roles/*/files/PATH

Recipes name the left side only, so a file can move between these places without changing a recipe or a key.
"""

from __future__ import annotations

import io
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ...module_utils.model.errors import UserError
from .. import paths

_PER_ROLE = {"patches": "patches", "endpoint": "endpoints"}
_LITTER = {"target", "__pycache__", ".mypy_cache", ".ruff_cache"}


def collect(recipe: Mapping[str, Any], collection: Path = paths.COLLECTION) -> dict[str, bytes]:
    """Return the contents of a recipe's patches, files and generated files, by path in the work directory."""
    optional = (each["name"] for each in recipe.get("optional_patches", []) if not each["theirs"])
    patches = [*(recipe.get("patches") or []), *optional]
    names = [*(f"patches/{patch}" for patch in patches), *(recipe.get("files") or [])]
    folders = list(_folders(collection))
    origins: dict[str, Path] = {}
    for name in names:
        found = list(_files(PurePosixPath(name), folders))
        if not found:
            raise UserError(
                f"The recipe of {recipe['name']} names {name}, which does not exist. "
                "docs/builds.md says where patches and files are looked for."
            )
        for path, origin in found:
            if origins.setdefault(path, origin) != origin:
                raise UserError(f"The recipe of {recipe['name']} gets {path} from both {origins[path]} and {origin}.")
    generated = {path: text.encode() for path, text in (recipe.get("generated") or {}).items()}
    return {path: origin.read_bytes() for path, origin in origins.items()} | generated


def pack(contents: Mapping[str, bytes], destination: Path) -> None:
    with tarfile.open(destination, "w") as archive:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            member.mode = 0o755 if content.startswith(b"#!") else 0o644
            archive.addfile(member, io.BytesIO(content))


def _folders(collection: Path) -> Iterator[tuple[PurePosixPath, Path]]:
    """Yield the table above: a path in the work directory, and what appears there."""
    yield PurePosixPath(), collection / "files"
    for origin in sorted(collection.glob("roles/*/files/*")):
        role = origin.parents[1].name
        if origin.name in _PER_ROLE:
            yield PurePosixPath(_PER_ROLE[origin.name], role), origin
        else:
            yield PurePosixPath(origin.name), origin


def _files(wanted: PurePosixPath, folders: list[tuple[PurePosixPath, Path]]) -> Iterator[tuple[str, Path]]:
    """Yield each file at or below `wanted`: its path in the work directory, and its origin."""
    for place, folder in folders:
        if wanted.is_relative_to(place):
            top = folder / wanted.relative_to(place)
        elif place.is_relative_to(wanted):
            top = folder
        else:
            continue
        for origin in [top, *sorted(top.rglob("*"))]:
            path = place / origin.relative_to(folder)
            if origin.is_file() and _LITTER.isdisjoint(path.parts):
                yield str(path), origin
