"""The stacks that a plan can name: those of roles/*/stack.yml, and the user's own. docs/own-stack.md has the keys."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...module_utils.model import codec, peers
from ...module_utils.model.axes import HANDSHAKE_ALGORITHMS
from ...module_utils.model.errors import UserError
from ...module_utils.model.peers import StartedPeer
from ...module_utils.model.stacks import ANY, Source
from ...module_utils.model.values import as_typed
from .. import paths

# A program is taken to have only these values, unless its stack lists others.
_PROGRAM_SUPPORTS = {
    "kem": ["x25519"],
    "sig": ["rsa2048"],
    "cipher": ["aes128"],
    "retry": [False],
    **{axis: ["default"] for axis in ("initial_size", "hp", "sndbuf")},
}
_AXES_OF_QUIC_ALONE = ["retry", "initial_size", "hp", "rcvbuf", "sndbuf"]


def completed(written: Mapping[str, Any]) -> StartedPeer:
    """Return the stack that these keys describe, with its defaults."""
    if "client" in written:
        written = _with_defaults_of_a_program(written)
    supports = {axis: _words(values) for axis, values in written.get("supports", {}).items()}
    whole = {"transport": "udp", "alpn": "h3", **written, "supports": supports}
    if not whole.get("liboqs") and "native" not in whole:
        whole["native"] = [name for axis in HANDSHAKE_ALGORITHMS for name in supports.get(axis.name, [])]
    try:
        return peers.load_stack(whole)
    except codec.ShapeError as error:
        raise UserError(f"the stack {written.get('label')!r}: {error}") from None


def _with_defaults_of_a_program(written: Mapping[str, Any]) -> dict[str, Any]:
    is_quic = written.get("transport", "udp") == "udp"
    unused = [] if is_quic else _AXES_OF_QUIC_ALONE
    supports = {axis: values for axis, values in _PROGRAM_SUPPORTS.items() if axis not in unused}
    supports |= written.get("supports", {})
    ignores = ["io", *unused]
    if "cc" not in supports:
        ignores.append("cc")
    return {"alpn": "h3" if is_quic else "http/1.1", **written, "supports": supports, "ignores": ignores}


def _words(values: Any) -> dict[str, str]:
    """Return the stack's word for each value of one axis under `supports`."""
    if values == ANY:
        return {}
    if isinstance(values, Mapping):
        return {as_typed(value): word for value, word in values.items()}
    return {as_typed(value): as_typed(value) for value in values}


def built_in(name: str) -> StartedPeer:
    return completed(paths.data("stacks")[name])


BUILT_IN = tuple(paths.data("stacks"))
KNOWN = {name: built_in(name) for name in BUILT_IN}
"""Reading a user's file adds its stack here, so that `impl` can name that stack. Each task has a process of its own."""


def users_own() -> list[str]:
    return [name for name, stack in KNOWN.items() if stack.file]


def trees() -> dict[str, Source]:
    """Return the sources of the user's stacks that the controller fetches, as `sources` has them."""
    return {name: stack.tree for name, stack in KNOWN.items() if stack.tree}
