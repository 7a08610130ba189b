"""Works out which protocol the stacks of a cell speak, and which stack a protocol gets where the user names none."""

from __future__ import annotations

from ...module_utils.model.axes import IMPL, PROTOCOL
from ...module_utils.model.axis import CLIENT, SERVER, Values
from ...module_utils.model.peers import StartedPeer
from ...module_utils.model.protocols import H1, H2, H3, HQ, PROTOCOLS, Protocol
from ...module_utils.model.scenarios.base import Stacks
from ...module_utils.model.values import DEFAULT

USUAL_STACKS = {H1.name: "boringssl", H2.name: "boringssl", H3.name: IMPL.default, HQ.name: "msquic"}
"""The stacks of HTTP/1.1, 2 and 3 share one TLS library, so that its code is no part of a ratio between them."""


def with_usual_stack(asked: Values) -> Values:
    """Return the values with the usual stack of their protocol, if `impl` is `default`."""
    if IMPL.of(asked) != DEFAULT:
        return asked
    return {**asked, IMPL.name: USUAL_STACKS.get(PROTOCOL.of(asked), IMPL.default)}


def _shared(stacks: Stacks) -> list[Protocol]:
    """Return the protocols that all stacks speak, in the client's order."""
    return [
        protocol
        for protocol in stacks[CLIENT].protocols
        if all(protocol in stack.protocols for stack in stacks.values())
    ]


def spoken(asked: str, stacks: Stacks) -> Protocol:
    if asked != DEFAULT:
        return PROTOCOLS[asked]
    return (_shared(stacks) or stacks[CLIENT].protocols)[0]


def recorded(asked: str, stacks: Stacks) -> str:
    """Return `default` for the own protocol of all stacks, so that naming that protocol gives the same cell."""
    protocol = spoken(asked, stacks)
    if all(protocol == stack.protocols[0] for stack in stacks.values()):
        return DEFAULT
    return protocol.name if _shared(stacks) else asked


def obstacle(asked: str, stacks: Stacks) -> str | None:
    """Return why the stacks cannot speak the protocol that was asked for, or None if they can."""
    if asked == DEFAULT:
        if _shared(stacks):
            return None
        client, server = stacks[CLIENT], stacks[SERVER]
        return f"{client.label} speaks {_names(client)}, and {server.label} speaks {_names(server)}"
    for stack in stacks.values():
        if PROTOCOLS[asked] not in stack.protocols:
            return f"{stack.label} has no protocol={asked}, only {_names(stack)}"
    return None


def _names(stack: StartedPeer) -> str:
    return " and ".join(protocol.name for protocol in stack.protocols)
