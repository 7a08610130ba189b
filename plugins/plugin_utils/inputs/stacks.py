"""The stacks that a plan can name: those of files/stacks.yml, and the user's own. docs/own-stack.md has the keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import paths

Stack = Mapping[str, Any]

# What a program is taken to do unless its stack says more.
_PROGRAM_SUPPORTS = {
    "kem": ["x25519"],
    "sig": ["rsa2048"],
    "cipher": ["aes128"],
    "retry": [False],
    **{axis: ["default"] for axis in ("initial_size", "hp", "sndbuf")},
}


def text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_program(stack: Stack) -> bool:
    """Return whether it has plain commands, in place of an endpoint that follows the contract."""
    return "client" in stack


def completed(stack: Stack) -> dict[str, Any]:
    """Return a stack with its defaults, and with `supports` as the word for each value of an axis."""
    given = {**(_PROGRAM_SUPPORTS if is_program(stack) else {}), **stack.get("supports", {})}
    supports = {
        axis: {text(value): values[value] if isinstance(values, Mapping) else text(value) for value in values}
        for axis, values in given.items()
    }
    whole = {"transport": "udp", "alpn": "h3", "liboqs": False, **stack, "supports": supports}
    if is_program(stack):
        whole["ignores"] = ["io", *([] if "cc" in supports else ["cc"])]
    if not whole["liboqs"] and "native" not in whole:
        whole["native"] = [*supports.get("kem", []), *supports.get("sig", [])]
    return whole


BUILT_IN = tuple(paths.data("stacks"))
KNOWN = {name: completed(stack) for name, stack in paths.data("stacks").items()}
"""Reading a user's file adds to it, so that `impl` can name that stack. Each task has a process of its own."""


def trees() -> dict[str, dict[str, str]]:
    """Return the sources of the user's stacks that the controller fetches, as `sources` has them."""
    return {name: stack["tree"] for name, stack in KNOWN.items() if "tree" in stack}
