"""Decides whose code a stack runs for an algorithm."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.model import axes
from ...module_utils.model.axis import SERVER, Values
from ...module_utils.model.records import BUILTIN, Algorithm
from ...module_utils.model.stacks import ALWAYS, Stack
from ...module_utils.model.values import DEFAULT
from ..inputs import cert_dir

LIBOQS = "liboqs"


def taken_by(stack: Stack, algorithms: Mapping[str, Algorithm], asked: Values, side: str) -> dict[str, str]:
    """Return by axis the provider of each of a cell's algorithms. `asked` has the axes as they were asked for."""
    liboqs, directory = axes.LIBOQS.of(asked), axes.CERT_DIR.of(asked)
    taken = {axis: of(algorithm, stack, liboqs) for axis, algorithm in algorithms.items()}
    if liboqs == DEFAULT and side == SERVER and directory and cert_dir.load(directory).key.lacks_seed:
        leaf = algorithms[axes.SIG.name]
        if leaf.name in stack.builtin:
            # Only liboqs can use this key, and a process has one provider for an algorithm, whichever axis names it.
            taken |= {axis: of(leaf, stack, ALWAYS) for axis in algorithms if algorithms[axis].name == leaf.name}
    return taken


def of(algorithm: Algorithm, stack: Stack, liboqs: str | None) -> str:
    """Return whose code the stack runs for the algorithm. `liboqs` is the axis's value as it was asked for."""
    if stack.offers_everything:
        return BUILTIN
    if algorithm.provider != LIBOQS:
        if algorithm.provider and not stack.has_own(algorithm.name):
            return algorithm.provider
        return BUILTIN
    if liboqs == BUILTIN or (liboqs == DEFAULT and stack.has_own(algorithm.name)):
        return BUILTIN
    wanted = algorithm.releases[0] if liboqs in (DEFAULT, ALWAYS) else liboqs
    if algorithm.name in stack.native and not (stack.liboqs and wanted in algorithm.releases):
        return BUILTIN
    return f"{LIBOQS} {wanted}"


def release(provider: str) -> str:
    """Return the release of a provider that is a liboqs, and else an empty text."""
    return provider.partition(" ")[2]


def obstacle(axis: str, algorithm: Algorithm, stack: Stack, provider: str) -> str | None:
    if provider == BUILTIN:
        has_it = algorithm.provider == BUILTIN or stack.has_own(algorithm.name)
        own = " in its own TLS library" if stack.liboqs else ""
        return None if has_it else f"{stack.label} has no {axis}={algorithm.name}{own}"
    if not stack.liboqs:
        return f"{stack.label} has no {axis}={algorithm.name}"
    if release(provider) and release(provider) not in algorithm.releases:
        return f"{provider} has no {algorithm.name}"
    return None
