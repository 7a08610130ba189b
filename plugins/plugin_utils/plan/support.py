"""What one combination of axis values comes to on its stacks: the providers, and whether it can run at all."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.model.axes import AXES, CC, CHAIN, CLIENT, IMPL, IO, LIBOQS, RCVBUF, SERVER, SIG, Value, Values
from ...module_utils.model.measures import Measure
from ...module_utils.model.records import BUILTIN, Algorithm, Combination
from ...module_utils.model.stacks import Stack
from ...module_utils.model.values import DEFAULT, as_typed
from ..inputs import links
from ..inputs.algorithms import KINDS, chosen
from ..inputs.stacks import KNOWN

_Sides = Mapping[str, Stack]


def resolve(asked: Values, measure: Measure) -> Combination:
    """Results with equal fields are the same cell."""
    names = IMPL.of(asked).split(":")
    stacks = {CLIENT: KNOWN[names[0]], SERVER: KNOWN[names[-1]]}
    axes = {name: _in_effect(name, value, stacks) for name, value in asked.items() if name != IMPL.name}
    fixed = _beyond_control(stacks, asked, measure)
    axes |= {name: asked[name] for name in fixed}
    axes |= links.spelled_out(asked)
    releases = {
        kind: release
        for kind in KINDS
        if not all(axes[kind] in stack.native for stack in stacks.values())
        if (release := _release(chosen(kind, axes), LIBOQS.of(asked)))
    }
    axes[LIBOQS.name] = "+".join(dict.fromkeys(releases.values())) or None
    providers = {kind: f"liboqs {releases[kind]}" if kind in releases else BUILTIN for kind in KINDS}
    # certgen has every post-quantum signature from liboqs.
    maker = releases.get(SIG.name) or _release(chosen(SIG.name, axes), DEFAULT)
    return Combination(
        client=names[0],
        server=names[-1],
        axes=axes,
        kem_provider=providers["kem"],
        sig_provider=providers["sig"],
        certificate=SIG.of(axes) + f"+chain{CHAIN.of(axes)}" * (CHAIN.of(axes) > 1) + (f"@{maker}" if maker else ""),
        unsupported=_obstacle(stacks, axes, releases) or next(iter(fixed.values()), None),
    )


def _in_effect(name: str, value: Value, stacks: _Sides) -> Value:
    axis = AXES[name]
    # The sender's congestion control is the one that counts.
    if all(name in stack.ignores for stack in stacks.values()) or (axis is CC and name in stacks[SERVER].ignores):
        return None
    if axis.option and value == axis.default and not all(stacks[side].knows(axis) for side in axis.option.sides):
        return axis.when_absent
    return value


def _beyond_control(stacks: _Sides, asked: Values, measure: Measure) -> dict[str, str]:
    """Return why, for each axis that was moved off its default although a program cannot follow."""
    found = {}
    for side, stack in stacks.items():
        fixed = [name for name in stack.ignores if name == IO.name or side == SERVER]
        if not measure.sizes_program_buffer(side) and RCVBUF.of(asked) != DEFAULT:
            fixed.append(RCVBUF.name)
        for name in fixed if stack.is_program else ():
            if asked[name] != AXES[name].default:
                found[name] = f"{stack.label} has no {name}={AXES[name].spelled(asked[name])}"
    return found


def _release(algorithm: Algorithm, asked: str | None) -> str | None:
    if algorithm.provider != "liboqs":
        return None
    return algorithm.releases[0] if asked == DEFAULT else asked


def _obstacle(stacks: _Sides, axes: Values, releases: Mapping[str, str]) -> str | None:
    client, server = stacks.values()
    if (client.transport, client.alpn) != (server.transport, server.alpn):
        return f"{client.label} speaks {client.alpn}, and {server.label} speaks {server.alpn}"
    options_first = sorted(axes, key=lambda name: not AXES[name].option)
    for side, stack in stacks.items():
        lacking = [
            *(name for name in [*stack.supports, *options_first] if not stack.can_apply(AXES[name], axes[name], side)),
            *(kind for kind in releases if not stack.liboqs and axes[kind] not in stack.native),
        ]
        if lacking:
            return f"{stack.label} has no {lacking[0]}={as_typed(axes[lacking[0]])}"
    for kind, release in releases.items():
        if release not in chosen(kind, axes).releases:
            return f"liboqs {release} has no {axes[kind]}"
    return None
