"""Builds one Rust endpoint from its part of the Cargo workspace.

A host gets the workspace's manifest and lock file, and only the crates that the endpoint depends on. So a change to
one stack's code does not change the keys of the other stacks.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomllib

from ...module_utils.model.errors import UserError
from .. import paths

WORKSPACE = "workspace"
"""The directory in $WORK. It is not $WORK itself, because cargo would take a user's tree there for a member."""

LIBRARIES = ".libraries"
"""The directory of the workspace that has the sources of libraries which a recipe patches."""

# The lock file also lists the crates of absent members, so cargo must shorten it before `--locked` accepts it.
_SHORTEN_LOCK_FILE = ["cargo", "update", "--workspace"]
_REFUSE_UNPINNED_CRATES = [
    "sh",
    "-c",
    "if grep ^checksum Cargo.lock | grep -vxFf whole.lock; then "
    "echo 'error: Cargo.lock does not pin these crates. Run cargo check in the checkout to update it.'; exit 1; fi",
]


def files(role: str, collection: Path = paths.COLLECTION) -> list[str]:
    """Return the files and directories of the collection that the endpoint of a role is compiled from."""
    crates = [crate for crate in _crates(_crate_of(role), collection) if not crate.startswith(LIBRARIES)]
    return ["Cargo.toml", "Cargo.lock", *crates]


def with_commands(recipe: Mapping[str, Any], collection: Path = paths.COLLECTION) -> dict[str, Any]:
    """Return the recipe with the steps that install its `endpoint`, and the checks that lint and test it."""
    endpoint = recipe["endpoint"]
    crate = _crate_of(endpoint["role"])
    prepare = []
    for library in _crates(crate, collection):
        if library.startswith(LIBRARIES):
            # The copy has the present as its time, so cargo cannot mistake it for a source that it compiled earlier.
            prepare += [["mkdir", LIBRARIES], ["cp", "--recursive", "$WORK/source", library]]
    if "tree" in recipe:
        # Another version of a library may need other crates, and cargo keeps the pins that still fit.
        prepare.append(_SHORTEN_LOCK_FILE)
    else:
        prepare += [["cp", "Cargo.lock", "whole.lock"], _SHORTEN_LOCK_FILE, _REFUSE_UNPINNED_CRATES]
    if "optional_patches" not in recipe:
        # Ordinary builds share cargo's output, where only file times tell two versions of these crates apart. A host's
        # clock may have gone back since it compiled the other version.
        own_crates = [f"--package={_name(directory, collection)}" for directory in _crates(crate, collection)]
        prepare.append(["cargo", "clean", "--release", *own_crates])

    install = ["cargo", "install", "--locked", "--no-track", "--path", crate, "--root", "$PREFIX"]
    tested = [f"--package={name}" for name in endpoint.get("tests") or []]
    own = f"--package={_name(crate, collection)}"
    # The release profile reuses the dependencies that the build has compiled.
    checks = [
        ["cargo", "fmt", "--check"],
        ["cargo", "clippy", "--locked", "--release", "--all-targets", own, *tested, "--", "-Dwarnings"],
    ]
    # Tested together, the crates would get each other's features of the dependencies that they share.
    checks += [["cargo", "test", "--locked", "--release", package] for package in tested]

    variables = [f"{name}={value}" for name, value in (endpoint.get("environment") or {}).items()]

    def in_workspace(commands: list[list[str]]) -> list[list[str]]:
        return [["env", f"--chdir={WORKSPACE}", *variables, *command] for command in commands]

    return {
        **recipe,
        "steps": [*(recipe.get("steps") or []), *in_workspace([*prepare, install])],
        "checks": [*(recipe.get("checks") or []), *in_workspace([*prepare, *checks])],
    }


def _crate_of(role: str) -> str:
    return f"roles/{role}/files/endpoint"


def _name(crate: str, collection: Path) -> str:
    if crate.startswith(LIBRARIES):
        return Path(crate).name
    return str(_manifest(crate, collection)["package"]["name"])


def _manifest(crate: str, collection: Path) -> dict[str, Any]:
    try:
        return tomllib.loads((collection / crate / "Cargo.toml").read_text())
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"Cannot read {crate}/Cargo.toml, which a recipe's `endpoint` needs: {error}") from None


def _crates(crate: str, collection: Path) -> list[str]:
    """Return the directory of a crate, and those of all the crates that it depends on by path."""
    found = {crate}
    if not crate.startswith(LIBRARIES):
        manifest = _manifest(crate, collection)
        for table in ("dependencies", "dev-dependencies", "build-dependencies"):
            for dependency in manifest.get(table, {}).values():
                if isinstance(dependency, dict) and "path" in dependency:
                    found.update(_crates(os.path.normpath(f"{crate}/{dependency['path']}"), collection))
    return sorted(found)
