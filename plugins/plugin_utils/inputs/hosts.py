"""Decides between the user's hosts and the embedded lab, and checks the former without contacting them."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from typing import Any

from ...module_utils.model import values
from ...module_utils.model.errors import UserError
from ...module_utils.model.records import DEFAULT_PAIR

Hosts = Mapping[str, Mapping[str, Any]]
"""By name, the inventory's variables."""

MOST_LAB_PAIRS = 8
_EXAMPLE = "See inventory/example.yml."

Pairs = dict[str, tuple[str, str]]
"""By name, the client and the server."""


def use_lab(clients: Hosts, servers: Hosts, inventory_named: bool) -> bool:
    return not clients and not servers and not inventory_named


def lab_pairs(count: object) -> Pairs:
    """As the lab role names them."""
    try:
        numbers = range(1, values.count(1, MOST_LAB_PAIRS)(str(count)) + 1)
    except UserError as error:
        raise UserError(f"lab_pairs: {error}") from None
    suffixes = {f"pair{number}" if number > 1 else DEFAULT_PAIR: str(number) * (number > 1) for number in numbers}
    return {pair: (f"lab-client{suffix}", f"lab-server{suffix}") for pair, suffix in suffixes.items()}


def pairs(clients: Hosts, servers: Hosts) -> Pairs:
    for group, hosts in (("servers", servers), ("clients", clients)):
        if not hosts:
            raise UserError(
                f"{group}: the inventory has no host in this group. {_EXAMPLE} Without -i, the lab is used."
            )
    if both := set(clients) & set(servers):
        raise UserError(f"{', '.join(both)} is in both clients and servers. A pair needs two hosts. {_EXAMPLE}")
    named = {name: str(each.get("quiclab_pair", DEFAULT_PAIR)) for name, each in {**clients, **servers}.items()}
    found = {}
    for pair in dict.fromkeys(named.values()):
        ours, theirs = ([name for name in hosts if named[name] == pair] for hosts in (clients, servers))
        if (len(ours), len(theirs)) != (1, 1):
            raise UserError(
                f"quiclab_pair: a pair is one client and one server, and {pair!r} has the clients {ours} and the "
                f"servers {theirs}. Give each host the name of its pair. {_EXAMPLE}"
            )
        client, server = _address(ours[0], clients[ours[0]]), _address(theirs[0], servers[theirs[0]])
        if client.ip == server.ip or client.version != server.version:
            raise UserError(
                f"quiclab_address: the hosts need different addresses of one family, not {client} and {server}."
            )
        found[pair] = (ours[0], theirs[0])
    return found


def _address(name: str, variables: Mapping[str, Any]) -> ipaddress.IPv4Interface | ipaddress.IPv6Interface:
    for variable in ("quiclab_interface", "quiclab_address"):
        if not variables.get(variable):
            raise UserError(f"{variable}: the inventory does not give it for {name}. {_EXAMPLE}")
    if not re.fullmatch(r"\w[\w.-]{0,14}", str(variables["quiclab_interface"]), re.ASCII):
        raise UserError(f"quiclab_interface: {variables['quiclab_interface']!r} of {name} is no interface's name.")
    address = str(variables["quiclab_address"])
    try:
        if "/" in address:
            return ipaddress.ip_interface(address)
    except ValueError:
        pass
    raise UserError(f"quiclab_address: {address!r} of {name} is no address with a prefix length, as in 198.19.0.1/24.")
