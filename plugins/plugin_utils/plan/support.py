"""What one combination of axis values comes to on its stacks: the providers, and whether it can run at all."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import paths
from .variables import catalogue


def resolve(asked: Mapping[str, Any]) -> dict[str, Any]:
    """Return the part of a cell that follows from its axes alone. Equal results are the same cell."""
    names = asked["impl"].split(":")
    client, server = names[0], names[-1]
    stacks = [paths.data("stacks")[name] for name in (client, server)]
    axes: dict[str, Any] = {
        axis: None if all(axis in stack.get("ignores", []) for stack in stacks) else value
        for axis, value in asked.items()
        if axis != "impl"
    }
    releases = {kind: _release(catalogue(kind)[axes[kind]], asked["liboqs"]) for kind in ("kem", "sig")}
    axes["liboqs"] = "+".join(dict.fromkeys(filter(None, releases.values()))) or None
    return {
        "client": client,
        "server": server,
        "axes": axes,
        **{f"{kind}_provider": f"liboqs {release}" if release else "builtin" for kind, release in releases.items()},
        "certificate": "@".join(filter(None, [axes["sig"], releases["sig"]])),
        "unsupported": _obstacle(stacks, axes, releases),
    }


def release_of(cell: Mapping[str, Any], kind: str) -> str | None:
    """Return the liboqs release that gives a cell its `kem` or `sig`."""
    return str(cell[f"{kind}_provider"]).partition(" ")[2] or None


def _release(algorithm: Mapping[str, Any], asked: str) -> str | None:
    if algorithm["provider"] != "liboqs":
        return None
    return str(algorithm["releases"][0]) if asked == "default" else asked


def _obstacle(
    stacks: list[Mapping[str, Any]], axes: Mapping[str, Any], releases: Mapping[str, str | None]
) -> str | None:
    client, server = stacks
    if (client["transport"], client["alpn"]) != (server["transport"], server["alpn"]):
        return f"{client['label']} speaks {client['alpn']}, and {server['label']} speaks {server['alpn']}"
    for stack in stacks:
        for axis, supported in stack.get("supports", {}).items():
            if axes[axis] not in supported:
                return f"{stack['label']} has no {axis}={str(axes[axis]).lower()}"
        if axes["aes_ni"] is False and "without_aes_ni" not in stack:
            return f"{stack['label']} has no aes_ni=false"
        for kind, release in releases.items():
            if release and not stack["liboqs"]:
                return f"{stack['label']} has no {kind}={axes[kind]}"
    for kind, release in releases.items():
        if release and release not in catalogue(kind)[axes[kind]]["releases"]:
            return f"liboqs {release} has no {axes[kind]}"
    return None
