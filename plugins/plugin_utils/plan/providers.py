"""Whose code a stack runs for an algorithm."""

from __future__ import annotations

from ...module_utils.model.records import BUILTIN, Algorithm
from ...module_utils.model.stacks import Stack
from ...module_utils.model.values import DEFAULT

LIBOQS = "liboqs"


def of(algorithm: Algorithm, stack: Stack, liboqs: str | None) -> str:
    """`liboqs` is the axis's value as it was asked for."""
    if algorithm.provider != LIBOQS:
        return BUILTIN if algorithm.name in stack.native else algorithm.provider or BUILTIN
    is_replaced = stack.liboqs and liboqs in algorithm.releases
    if liboqs == BUILTIN or (algorithm.name in stack.native and not is_replaced):
        return BUILTIN
    return f"{LIBOQS} {algorithm.releases[0] if liboqs == DEFAULT else liboqs}"


def release(provider: str) -> str:
    """Return nothing unless the provider is a liboqs."""
    return provider.partition(" ")[2]


def obstacle(axis: str, algorithm: Algorithm, stack: Stack, provider: str) -> str | None:
    if provider == BUILTIN:
        has_it = algorithm.provider == BUILTIN or algorithm.name in (*stack.native, *stack.builtin)
        own = " in its own TLS library" * stack.liboqs
        return None if has_it else f"{stack.label} has no {axis}={algorithm.name}{own}"
    if not stack.liboqs:
        return f"{stack.label} has no {axis}={algorithm.name}"
    if release(provider) and release(provider) not in algorithm.releases:
        return f"{provider} has no {algorithm.name}"
    return None
