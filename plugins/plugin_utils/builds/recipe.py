"""Adapts a recipe to a plan, and works out the build's key from everything that goes into it."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils.host import PREFIX
from ...module_utils.model.axes import PINNED
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import build_name
from .. import paths
from . import compiler_caches

# Frame pointers let perf walk the stack, at a cost far below the noise of a measurement.
_C_FLAGS = "-fno-omit-frame-pointer"
_RUST_FLAGS = "-C force-frame-pointers=yes"
# In each pair, the second flag leaves a mark in the code that the first has affected. The build role looks for the
# marks, to find out whether a build has ignored the flags.
_NATIVE_C = "-march=native -frecord-gcc-switches"
_NATIVE_RUST = f"-C target-cpu=native -C link-arg=-Wl,--build-id=0x{b'target-cpu=native'.hex()}"
FLAGS = {
    "generic": {"CFLAGS": _C_FLAGS, "CXXFLAGS": _C_FLAGS, "RUSTFLAGS": _RUST_FLAGS},
    "native": {
        "CFLAGS": f"{_C_FLAGS} {_NATIVE_C}",
        "CXXFLAGS": f"{_C_FLAGS} {_NATIVE_C}",
        "RUSTFLAGS": f"{_RUST_FLAGS} {_NATIVE_RUST}",
    },
}


def moved(recipe: Mapping[str, Any], sha256: str, members: Collection[str]) -> dict[str, Any]:
    """Return the recipe for another tree than its package, given the paths in that tree.

    The tree may be laid out as the package is, as one of the recipe's `layouts`, or be the source itself.
    """
    layout = _layout(recipe, members)
    arrange = [["rm", "--recursive", "--force", "source"]]
    for origin, place in layout["copy"].items():
        arrange += [
            ["mkdir", "--parents", f"source/{place}"],
            ["cp", "--archive", f"tree/{origin}/.", f"source/{place}"],
        ]
    # Another version of the package brings its own patches, which fit it better than those of the pinned one.
    for name in recipe.get("source", {}).get("patches", []):
        origins = [member for member in members if f"/{member}".endswith(f"/{name}")]
        if origins:
            arrange.append(["install", "-D", f"tree/{max(origins)}", f"package/{name}"])
    return {
        **recipe,
        "version": None,
        "note": None,
        "tree": {"sha256": sha256, "arrange": arrange + layout.get("prepare", [])},
        "patches": [name for name in recipe.get("patches") or [] if name not in layout.get("without_patches", [])],
        "packages": [*(recipe.get("packages") or []), *layout.get("packages", [])],
        "steps": [*(recipe.get("relock") or []), *(recipe.get("steps") or [])],
    }


def _layout(recipe: Mapping[str, Any], members: Collection[str]) -> Mapping[str, Any]:
    directory = recipe.get("source", {}).get("directory", ".")
    of_package = {"marker": directory, "copy": {directory: "."}}
    for layout in [*(recipe.get("layouts") or []), of_package]:
        if layout["marker"] in members:
            return layout
    return {"copy": {".": "."}}


def for_comparison(recipe: Mapping[str, Any], traits: Collection[str]) -> dict[str, Any]:
    """Return the recipe for one side of a comparison of sources, whose cells have these traits.

    The recipe keeps the patches that all cells need. The patches that these traits need become `optional_patches`.
    """
    needed_for, source = recipe.get("patches_needed_for") or {}, recipe.get("source") or {}
    theirs, ours = source.get("patches") or [], recipe.get("patches") or []
    optional = []
    for folder, names in (("package", theirs), ("patches", ours)):
        for name in names:
            if not set(needed_for.get(name, [])).isdisjoint(traits):
                path = f"{folder}/{name}"
                optional.append({"name": name, "path": path, "traits": needed_for[name], "theirs": name in theirs})
    compared = {
        **recipe,
        "patches": [name for name in ours if name not in needed_for],
        "optional_patches": optional,
        "packages": [*(recipe.get("packages") or []), "ccache"],
    }
    if theirs:
        compared["source"] = {**source, "patches": [name for name in theirs if name not in needed_for]}
    return compared


def with_parts_for(recipe: Mapping[str, Any], traits: Collection[str]) -> dict[str, Any]:
    """Return the recipe with the parts that no trait needs as `left_out`. Without traits, nothing is left out."""
    parts = (recipe.get("parts_needed_for") or {}).items() if traits else ()
    return {**recipe, "left_out": [part for part, needing in parts if set(needing).isdisjoint(traits)]}


def needs_package(recipe: Mapping[str, Any]) -> bool:
    """Return whether to download the pinned package. A user's tree needs it only for the patches that it carries."""
    if "source" not in recipe:
        return False
    if "tree" not in recipe or recipe["source"].get("patches"):
        return True
    return any(patch["theirs"] for patch in recipe.get("optional_patches", []))


def patching(recipe: Mapping[str, Any]) -> list[list[str]]:
    """Return the commands that patch the source: its package's own patches, then the project's."""
    patch = ["patch", "--batch", "--forward", "--strip=1", "--directory=source"]
    theirs = [[*patch, f"--input=$WORK/package/{name}"] for name in recipe.get("source", {}).get("patches", [])]
    if "tree" in recipe:
        # A user's tree may already have the package's patches.
        unless_applied = 'patch --dry-run --force --reverse --strip=1 --directory=source "$5" || "$0" "$@"'
        theirs = [["sh", "-c", unless_applied, *command] for command in theirs]
    return theirs + [[*patch, "--fuzz=0", f"--input=$WORK/patches/{name}"] for name in recipe.get("patches", [])]


def _pinned_tools(recipe: Mapping[str, Any]) -> Mapping[str, Any]:
    if recipe.get("toolchain") != "debian":
        return dict(paths.data("toolchain"))
    if recipe.get("conda") or recipe.get("source"):
        raise UserError(f"{recipe['name']}: `toolchain: debian` has no tools to fetch a `source` or `conda` packages.")
    return {}


def identify(
    recipe: Mapping[str, Any],
    contents: Mapping[str, bytes],
    flavor: str,
    platform: Mapping[str, Any],
    earlier: Mapping[str, Any],
    variant: str = PINNED,
) -> dict[str, Any]:
    """Return a build's name, key, directories, environment, and the record that goes into a manifest."""
    if platform["architecture"] != "x86_64":
        raise UserError(f"The toolchain is pinned for x86_64 only, and this host is {platform['architecture']}.")
    needs = {}
    for need in recipe.get("needs") or []:
        if build_name(need, flavor, variant) not in earlier:
            raise UserError(f"{recipe['name']} needs the build {need}. Run that role first.")
        needs[need] = earlier[build_name(need, flavor, variant)]

    digests = {name: hashlib.sha256(content).hexdigest() for name, content in contents.items()}
    # A patch counts by its content and its place in the order. Another file's path in $WORK is part of the build.
    patches = [(name, digests[f"patches/{name}"]) for name in recipe.get("patches") or []]
    # Optional patches count as files here, and the host adds those that apply to the record.
    patch_paths = {f"patches/{name}" for name, __ in patches}
    files = {path: digest for path, digest in digests.items() if path not in patch_paths}
    toolchain = _pinned_tools(recipe)
    decisive = {
        "source": recipe.get("source"),
        "steps": recipe["steps"],
        "flags": FLAGS[flavor],
        "needs": {need: build["key"] for need, build in needs.items()},
        "os": platform["os"],
        "architecture": platform["architecture"],
    }
    if recipe.get("left_out"):
        decisive["left_out"] = recipe["left_out"]
    if "tree" in recipe:
        decisive["tree"] = recipe["tree"]
    rest = [files, [digest for __, digest in patches] or None, recipe.get("packages"), toolchain]
    compared = "optional_patches" in recipe
    if compared:
        rest.append(recipe["optional_patches"])
    if recipe.get("conda"):
        decisive["conda"] = recipe["conda"]
    if flavor == "native":
        rest += [platform["cpu_model"], platform["cpu_flags"]]
    key = hashlib.sha256(json.dumps([decisive, rest], sort_keys=True).encode()).hexdigest()[:16]

    name = build_name(recipe["name"], flavor)
    # MsQuic joins its libraries with a script for ar, which cannot have a plus in a path.
    prefix = f"{PREFIX}/builds/{name.replace('+', '_')}-{key}"
    # Compared builds share one work directory, because the compilers' caches know a file by its path.
    work = f"{PREFIX}/work/{name.replace('+', '_')}-{'compared' if compared else key}"
    environment = {
        **FLAGS[flavor],
        **{re.sub(r"\W", "_", need).upper() + "_PREFIX": build["prefix"] for need, build in needs.items()},
        "PREFIX": prefix,
        "WORK": work,
        "COMPARED": str(int(compared)),
        "LEFT_OUT": ";".join(recipe.get("left_out", [])),
        "JOBS": str(platform["cpu_count"]),
        "CARGO_TARGET_DIR": f"{PREFIX}/cache/target-{flavor}",
    }
    if compared:
        environment |= compiler_caches.environment(name, work)
    record = {
        **decisive,
        "key": key,
        "version": recipe.get("version"),
        "note": recipe.get("note"),
        "patches": dict(patches),
        "toolchain": {pin["name"]: pin["version"] for pins in toolchain.values() for pin in pins},
    }
    return {
        "name": name,
        "listed": build_name(recipe["name"], flavor, variant),
        "key": key,
        "prefix": prefix,
        "work": work,
        "log": f"{PREFIX}/work/{name}-{key}.log",
        "environment": environment,
        "record": record,
        "compared": compared,
        "compiler_caches": {
            "directory": compiler_caches.directory(name),
            "archive": compiler_caches.archive(name, flavor, platform, toolchain),
        },
        "needed_prefixes": [build["prefix"] for build in needs.values()],
        "moved": "tree" in recipe or any(build.get("moved") for build in needs.values()),
        "broken": next((build["broken"] for build in needs.values() if build.get("broken")), None),
    }
