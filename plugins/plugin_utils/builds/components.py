"""Finds the components that a build is made of, from the recipes in the roles' defaults."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from .. import paths


def of(build: str) -> set[str]:
    """Return the components in a build and in all that it needs. A user's stack has no role, and so has none."""
    recipe = _recipes().get(_without_release(build), {})
    own = {recipe["component"]} if "component" in recipe else set()
    return own.union(*map(of, recipe.get("needs", [])))


@functools.cache
def _recipes() -> dict[str, Mapping[str, Any]]:
    return {_without_release(recipe["name"]): recipe for recipe in paths.recipes()}


def _without_release(build: str) -> str:
    return build.partition("-")[0]
