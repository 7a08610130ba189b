"""What one combination of axis values comes to on its stacks: the providers, and whether it can run at all."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils.model.axes import (
    AXES,
    CC,
    CERT_DIR,
    CHAIN,
    CIPHER,
    CLIENT,
    DURATION,
    EARLY_DATA,
    HANDSHAKES,
    IMPL,
    INITIAL_SIZE,
    IO,
    ISSUER_SIG,
    KEM,
    KEY_SHARE,
    LIBOQS,
    RCVBUF,
    RESUMPTION,
    ROOT_SIG,
    SCTS,
    SERVER,
    SERVERS_OWN,
    SERVICE,
    SIG,
    STREAMS,
    WORKLOAD,
    Value,
    Values,
    algorithms_of,
)
from ...module_utils.model.measures import Measure
from ...module_utils.model.records import BUILTIN, Combination
from ...module_utils.model.stacks import Stack
from ...module_utils.model.values import DEFAULT, as_typed
from ..inputs import cert_dir, links
from ..inputs.algorithms import chosen
from ..inputs.stacks import KNOWN
from . import certificates, providers

_Sides = Mapping[str, Stack]
_Providers = Mapping[str, Mapping[str, str]]
"""By side and axis."""


def resolve(asked: Values, measure: Measure) -> Combination:
    """Results with equal fields are the same cell."""
    names = IMPL.of(asked).split(":")
    if WORKLOAD.of(asked) and len(names) == 1 and not SERVICE.of(asked):
        names.insert(0, KNOWN[names[0]].load_client or names[0])
    if measure.duration and DURATION.of(asked) == DEFAULT:
        asked = {**asked, DURATION.name: measure.duration}
    if CIPHER.of(asked) == DEFAULT and not SERVICE.of(asked):
        # Only a service is offered every cipher.
        asked = {**asked, CIPHER.name: CIPHER.default}
    stacks = {CLIENT: KNOWN[names[0]], SERVER: KNOWN[names[-1]]}
    asked = _in_one_spelling({**asked, **certificates.as_in_own_files(asked)})
    axes = {name: _in_effect(name, value, stacks) for name, value in asked.items() if name != IMPL.name}
    fixed = _beyond_control(stacks, asked, measure)
    axes |= {name: asked[name] for name in fixed}
    axes |= links.spelled_out(asked)
    if SERVICE.of(asked):
        axes |= dict.fromkeys(axis.name for axis in SERVERS_OWN)
    algorithms = {axis: chosen(axis, axes) for axis in algorithms_of(axes)}
    taken = {side: providers.taken_by(stack, algorithms, asked, side) for side, stack in stacks.items()}
    loads = {side: {axis: each for axis, each in some.items() if each != BUILTIN} for side, some in taken.items()}
    loaded = {axis: each for axis in algorithms for some in loads.values() if (each := some.get(axis))}
    axes[LIBOQS.name] = "+".join(dict.fromkeys(filter(None, map(providers.release, loaded.values())))) or None
    if LIBOQS.of(asked) == BUILTIN and any(each.provider == providers.LIBOQS for each in algorithms.values()):
        axes[LIBOQS.name] = BUILTIN
    return Combination(
        client=names[0],
        server=names[-1],
        axes=axes,
        kem_provider=loaded.get(KEM.name, BUILTIN),
        sig_provider=loaded.get(SIG.name, BUILTIN),
        loads=loads,
        certificate=None if SERVICE.of(axes) else certificates.name(axes, loaded),
        client_certificate=None if SERVICE.of(axes) else certificates.client_name(axes, loaded),
        server_name=certificates.server_name(axes),
        unsupported=next(filter(None, (*_obstacles(stacks, axes, taken), *fixed.values())), None),
    )


def _in_one_spelling(asked: Values) -> Values:
    """An axis that has the value of the one which it follows is at its default."""
    axes = dict(asked)
    if CHAIN.of(axes) == 1 and not SCTS.of(axes) and ISSUER_SIG.in_effect(axes) != ROOT_SIG.in_effect(axes):
        # There is no intermediate, and the root has an algorithm of its own.
        axes[ISSUER_SIG.name] = DEFAULT
    in_effect = {axis.name: axis.in_effect(axes) for axis in AXES.values()}
    following = [axis for axis in AXES.values() if axis.follows and in_effect[axis.name] == in_effect[axis.follows]]
    return axes | {axis.name: DEFAULT for axis in following}


def _in_effect(name: str, value: Value, stacks: _Sides) -> Value:
    axis = AXES[name]
    # The sender's congestion control is the one that counts.
    if all(name in stack.ignores for stack in stacks.values()) or (axis is CC and name in stacks[SERVER].ignores):
        return None
    if axis.option and axis.option.for_one_library:
        return value if any(stack.declares(axis) for stack in stacks.values()) else None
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


def _obstacles(stacks: _Sides, axes: Values, taken: _Providers) -> Iterator[str | None]:
    client, server = stacks.values()
    if (client.transport, client.alpn) != (server.transport, server.alpn):
        yield f"{client.label} speaks {client.alpn}, and {server.label} speaks {server.alpn}"
    # A stack that has a load has its duration.
    options_first = sorted(
        (name for name in axes if name != DURATION.name or not WORKLOAD.of(axes)),
        key=lambda name: not AXES[name].option,
    )
    for side, stack in stacks.items():
        for name in (*stack.supports, *options_first):
            is_open = name == CIPHER.name and axes[name] == DEFAULT
            if not is_open and not stack.can_apply(AXES[name], axes[name], side):
                yield f"{stack.label} has no {name}" + f"={as_typed(axes[name])}" * (name != SERVICE.name)
        yield from (providers.obstacle(axis, chosen(axis, axes), stack, each) for axis, each in taken[side].items())
        # Only the server reads the user's key.
        has_own_code = side == SERVER and taken[side].get(SIG.name) == BUILTIN and axes[SIG.name] in stack.builtin
        if has_own_code and (directory := CERT_DIR.of(axes)) and cert_dir.load(directory).key.lacks_seed:
            yield f"the TLS library of {stack.label} reads an ML-DSA key only if it has its seed"
    if SERVICE.of(axes) and not WORKLOAD.of(axes) and DURATION.of(axes) != DEFAULT:
        yield "a service does not count serial handshakes. Use run_load.yml"
    if WORKLOAD.of(axes) and client.single_use_tickets and RESUMPTION.of(axes) == EARLY_DATA:
        yield f"the client of {client.label} uses a ticket once, and a load with 0rtt closes before the next comes"
    if WORKLOAD.of(axes) and client.load_client:
        yield f"the client of {client.label} makes no load"
    if WORKLOAD.of(axes) and isinstance(INITIAL_SIZE.of(axes), int):
        yield "a load cannot prove the size of each first flight"
    if WORKLOAD.of(axes) == HANDSHAKES and STREAMS.of(axes) != 1:
        yield f"with workload={HANDSHAKES}, a connection has one request and so one stream"
    if RESUMPTION.of(axes) == EARLY_DATA and KEY_SHARE.of(axes) != DEFAULT:
        yield "a HelloRetryRequest rejects early data"
