"""Takes the secrets of URLs out of commands, messages and the records that are stored."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Optional, TypeVar, cast

from .nights import Night
from .peers import StartedPeer
from .records import Host, Manifest, Plan
from .stacks import Source
from .urls import HIDDEN, without_secrets

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]{0,15}://"
# A URL may hold commas and apostrophes, so it ends only at a space, at JSON's quote, or where a list has its next URL.
_URL = re.compile(rf"""{_SCHEME}(?:(?!,'?{_SCHEME})[^\s"\\<>])*""")
_CLOSING = ".,:;')]}"
# The user in an ssh URL is no secret, and ssh needs it.
_SSH_USER = re.compile(r"[a-z+]*ssh://[^/:@]*@[^@?]*")
# A password that was not percent-encoded may hold the characters that end a host's name.
_UNENCODED_PASSWORD = re.compile(r"^([^/]*//)[^/?#:@\[]*:(?!\d*(?:[/?#]|$))[^@]*@")

_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z0-9 -]{0,40}?PRIVATE KEY-----).*?(?=-----END |\Z)", re.DOTALL)

_STACK_COMMANDS = ("recipe", "client", "server", "environment", "before", "after")

Data = TypeVar("Data")


def _hidden_url(url: str) -> str:
    return url if _SSH_USER.fullmatch(url) else without_secrets(_UNENCODED_PASSWORD.sub(rf"\1{HIDDEN}@", url))


def in_text(text: str) -> str:
    """Return the text with the secrets of each URL in it hidden, and each private key in PEM."""

    def hide(found: "re.Match[str]") -> str:
        url = found[0].rstrip(_CLOSING)
        return _hidden_url(url) + found[0][len(url) :]

    text = _PRIVATE_KEY.sub(rf"\1{HIDDEN}", text)
    return _URL.sub(hide, text) if "://" in text else text


def in_value(value: str) -> str:
    """Hide the secrets in a variable's value. If that is one URL, a quote in it or at its end is part of the URL."""
    is_one_url = re.match(_SCHEME, value) and not re.search(rf"\s|,'?{_SCHEME}", value)
    return _hidden_url(value) if is_one_url else in_text(value)


def in_data(data: Data) -> Data:
    """Return lists and mappings with the secrets hidden in each of their texts."""
    hidden: Any = data
    if isinstance(data, str):
        hidden = in_text(data)
    elif isinstance(data, Mapping):
        hidden = {key: in_data(value) for key, value in data.items()}
    elif isinstance(data, (list, tuple)):
        hidden = type(data)(map(in_data, data))
    return cast(Data, hidden)


def of_place(place: str) -> str:
    """Return a source's URL without its login and query.

    The checksum tells sources apart, so nothing of the query is needed. What remains is the same after a token was
    renewed, and git can fetch it with a credential helper.
    """
    if not re.match(_SCHEME, place):
        return place
    return re.split("[?#]", _hidden_url(place).replace(f"//{HIDDEN}@", "//"))[0]


def of_source(source: Source) -> Source:
    return {key: of_place(value) for key, value in source.items()}


def commands_of(stack: StartedPeer) -> dict[str, Any]:
    """Return the fields of a user's stack that may hold secrets."""
    return {name: value for name, value in vars(stack).items() if name in _STACK_COMMANDS}


def of_stack(stack: StartedPeer) -> StartedPeer:
    if not stack.file:
        return stack
    tree: Optional[Source] = stack.tree and of_source(stack.tree)
    return replace(stack, tree=tree, **in_data(commands_of(stack)))


def of_plan(plan: Plan) -> Plan:
    sources = {
        variant: {component: of_source(source) for component, source in components.items()}
        for variant, components in plan.sources.items()
    }
    stacks = {name: of_stack(stack) for name, stack in plan.stacks.items()}
    if inputs := plan.inputs:
        # A stack that was not measured has no place in the record, and its file may hold anything.
        measured = {name: text for name, text in inputs.stack_files.items() if name in stacks}
        inputs = replace(inputs, play=in_data(inputs.play), stack_files=measured)
    return replace(plan, command=in_data(plan.command), sources=sources, stacks=stacks, inputs=inputs)


def _of_host(host: Host) -> Host:
    """Hide the secrets in a host's builds, whose steps and logs may name a mirror or a proxy."""
    builds = {
        name: replace(build, broken=in_data(build.broken), other=in_data(build.other))
        for name, build in host.builds.items()
    }
    return replace(host, builds=builds)


def of_night(night: Night) -> Night:
    return replace(night, errors=in_data(night.errors), bisect=in_data(night.bisect))


def of_manifest(manifest: Manifest) -> Manifest:
    hosts = {name: _of_host(host) for name, host in manifest.hosts.items()}
    return replace(manifest, error=in_data(manifest.error), plan=of_plan(manifest.plan), hosts=hosts)
