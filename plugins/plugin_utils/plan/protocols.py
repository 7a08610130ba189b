"""Works out which protocol the stacks of a cell speak."""

from __future__ import annotations

from ...module_utils.model.axis import CLIENT, SERVER
from ...module_utils.model.protocols import PROTOCOLS, Protocol
from ...module_utils.model.scenarios.base import Stacks
from ...module_utils.model.values import DEFAULT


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


def obstacle(stacks: Stacks) -> str | None:
    if _shared(stacks):
        return None
    client, server = stacks[CLIENT], stacks[SERVER]
    return f"{client.label} speaks {client.alpn}, and {server.label} speaks {server.alpn}"
