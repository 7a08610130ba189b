"""What one combination of axis values comes to on its stacks: the providers, and whether it can run at all."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..inputs import links
from ..inputs.stacks import KNOWN, Stack, is_program, text
from ..inputs.variables import AXES, catalogue, spelled

KINDS = ("kem", "sig")
# A stack has other values than `default` only if it names the axis under `features`. For some, the server alone must.
_FEATURES = {"flush": ["server"], "initcwnd": ["client", "server"], "duration": ["client", "server"]}


def resolve(asked: Mapping[str, Any], measure: str) -> dict[str, Any]:
    """Return the part of a cell that follows from its axes alone. Equal results are the same cell."""
    names = asked["impl"].split(":")
    client, server = names[0], names[-1]
    stacks = {"client": KNOWN[client], "server": KNOWN[server]}
    axes: dict[str, Any] = {
        axis: None if all(axis in stack.get("ignores", []) for stack in stacks.values()) else value
        for axis, value in asked.items()
        if axis != "impl"
    }
    # The sender's congestion control is the one that counts.
    if "cc" in stacks["server"].get("ignores", []):
        axes["cc"] = None
    fixed = _beyond_control(stacks, asked, measure)
    axes |= {axis: asked[axis] for axis in fixed}
    axes |= links.spelled_out(asked)
    offered = {kind: _release(catalogue(kind)[axes[kind]], asked["liboqs"]) for kind in KINDS}
    releases = {
        kind: None if all(is_native(stack, axes[kind]) for stack in stacks.values()) else offered[kind]
        for kind in KINDS
    }
    axes["liboqs"] = "+".join(dict.fromkeys(filter(None, releases.values()))) or None
    # certgen has every post-quantum signature from liboqs.
    maker = releases["sig"] or _release(catalogue("sig")[axes["sig"]], "default")
    return {
        "client": client,
        "server": server,
        "axes": axes,
        **{f"{kind}_provider": f"liboqs {release}" if release else "builtin" for kind, release in releases.items()},
        "certificate": axes["sig"] + f"+chain{axes['chain']}" * (axes["chain"] > 1) + (f"@{maker}" if maker else ""),
        "unsupported": _obstacle(stacks, axes, releases) or next(iter(fixed.values()), None),
    }


def _beyond_control(stacks: Mapping[str, Stack], asked: Mapping[str, Any], measure: str) -> dict[str, str]:
    """Return why, for each axis that was moved off its default although a program cannot follow."""
    found = {}
    for side, stack in stacks.items():
        fixed = [axis for axis in stack.get("ignores", []) if axis == "io" or side == "server"]
        # Looking for a client's socket would disturb a handshake, which the usual buffer holds.
        fixed += ["rcvbuf"] * (side == "client" and measure == "handshake" and asked["rcvbuf"] != "default")
        for axis in fixed if is_program(stack) else ():
            if asked[axis] != AXES[axis].default:
                found[axis] = f"{stack['label']} has no {axis}={spelled(axis, asked[axis])}"
    return found


def is_native(stack: Stack, algorithm: str) -> bool:
    """Return whether the stack's TLS library has a post-quantum algorithm by itself."""
    return algorithm in stack.get("native", [])


def release_of(cell: Mapping[str, Any], kind: str, stack: Stack | None = None) -> str | None:
    """Return the liboqs release that gives a cell its `kem` or `sig`, on either side or on one stack."""
    native = stack and is_native(stack, cell["axes"][kind])
    return None if native else str(cell[f"{kind}_provider"]).partition(" ")[2] or None


def _release(algorithm: Mapping[str, Any], asked: str) -> str | None:
    if algorithm["provider"] != "liboqs":
        return None
    return str(algorithm["releases"][0]) if asked == "default" else asked


def _obstacle(stacks: Mapping[str, Stack], axes: Mapping[str, Any], releases: Mapping[str, str | None]) -> str | None:
    client, server = stacks.values()
    if (client["transport"], client["alpn"]) != (server["transport"], server["alpn"]):
        return f"{client['label']} speaks {client['alpn']}, and {server['label']} speaks {server['alpn']}"
    for side, stack in stacks.items():
        lacking = [
            *(
                axis
                for axis, supported in stack["supports"].items()
                if axes[axis] is not None and text(axes[axis]) not in supported
            ),
            *(
                axis
                for axis, sides in _FEATURES.items()
                if side in sides and axes[axis] != "default" and axis not in stack.get("features", [])
            ),
            *(["aes_ni"] if axes["aes_ni"] is False and "without_aes_ni" not in stack else []),
            *(kind for kind in KINDS if releases[kind] and not stack["liboqs"] and not is_native(stack, axes[kind])),
        ]
        if lacking:
            return f"{stack['label']} has no {lacking[0]}={text(axes[lacking[0]])}"
    for kind, release in releases.items():
        if release and release not in catalogue(kind)[axes[kind]]["releases"]:
            return f"liboqs {release} has no {axes[kind]}"
    return None
