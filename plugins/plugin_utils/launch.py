"""How to start each cell's endpoint on a host. The options are those of docs/endpoint-contract.md."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .builds.recipe import build_name
from .inputs.stacks import Stack, is_program, text
from .inputs.variables import catalogue
from .plan import schedule, support
from .plan.needs import SERVER_NAME

_UDP_HEADER = 8
_IP_HEADERS = {4: 20, 6: 40}
_CODE_POINT_OPTIONS = {"kem": "group_id", "sig": "signature_id", "cipher": "cipher_id"}
_AXES_AS_OPTIONS = (
    *("kem", "sig", "cipher", "size", "retry", "initial_size", "rcvbuf", "sndbuf"),
    *("io", "cc", "hp", "flush", "initcwnd"),
)


@dataclass(frozen=True)
class Host:
    side: str
    server_address: str
    builds: Mapping[str, Mapping[str, str]]
    certificates: Mapping[str, str]
    """Directories by name."""
    hooks: Mapping[str, list[Any]]
    """The site's commands for `before` and `after` a trial."""

    def build(self, name: str, axes: Mapping[str, Any]) -> Mapping[str, str]:
        return self.builds[build_name(name, axes["build"], axes["variant"])]

    def prefix(self, name: str, axes: Mapping[str, Any]) -> str:
        return self.build(name, axes)["prefix"]


def _options(cell: Mapping[str, Any], stack: Stack, host: Host, warmup: bool) -> dict[str, Any]:
    axes, certificate = cell["axes"], host.certificates[cell["certificate"]]
    options = {
        "address": host.server_address,
        "server_name": SERVER_NAME,
        **{name: f"{certificate}/{name}.pem" for name in ("ca", "cert", "key")},
        **{option: catalogue(kind)[axes[kind]]["code_point"] for kind, option in _CODE_POINT_OPTIONS.items()},
        **{axis: axes[axis] for axis in _AXES_AS_OPTIONS if axis == "hp" or axes[axis] != "default"},
        "cc": axes["cc"] or "cubic",
        "warmup": warmup,
        "max_payload": axes["mtu"] - _IP_HEADERS[ipaddress.ip_address(host.server_address).version] - _UDP_HEADER,
    }
    if seconds := schedule.duration(axes):
        options["duration_ms"] = round(seconds * 1000)
    if axes["rtt"]:
        options["window"] = schedule.window(axes)
    for kind in ("kem", "sig"):
        if release := support.release_of(cell, kind, stack):
            options[f"{kind}_library"] = f"{host.prefix(f'liboqs-{release}', axes)}/lib/libquiclab_oqs.so"
    return options


def _program(cell: Mapping[str, Any], stack: Stack, host: Host, prefix: str, goodput: bool) -> dict[str, Any]:
    axes = cell["axes"]
    words = {axis.upper(): each.get(text(axes[axis]), "") for axis, each in stack["supports"].items()}
    variables = {
        **words,
        **{
            option.upper(): str(catalogue(kind)[axes[kind]]["code_point"])
            for kind, option in _CODE_POINT_OPTIONS.items()
        },
        "PREFIX": prefix,
        "ROLE": host.side,
        "IP": host.server_address,
        "SERVERNAME": SERVER_NAME,
        "FILE": str(axes["size"]),
        "TESTCASE": stack.get("testcase", ""),
    }
    sized = axes["rcvbuf"] != "default" and (goodput or host.side == "server")
    return {
        "variables": variables,
        "certificate": host.certificates[cell["certificate"]],
        "rcvbuf": axes["rcvbuf"] if sized else None,
        "cc_names": {word: value for value, word in stack["supports"].get("cc", {}).items()},
        "directory": prefix if stack.get("interop") else None,
    }


def _commands(hook: list[Any] | None) -> list[list[str]]:
    """A hook is one command or a list of them."""
    return [] if not hook else hook if isinstance(hook[0], list) else [hook]


def command(cell: Mapping[str, Any], part: Mapping[str, Any], host: Host) -> dict[str, Any]:
    """Return a cell of a staged slice as a host's job has it. The runner adds the port and the files to write."""
    if cell["unsupported"]:
        return {"skip": cell["unsupported"]}
    stack, axes = part["stacks"][cell[host.side]], cell["axes"]
    name = stack.get("build", cell[host.side])
    releases = filter(None, (support.release_of(cell, kind) for kind in ("kem", "sig")))
    for build in (name, *(f"liboqs-{release}" for release in releases)):
        if broken := host.build(build, axes).get("broken"):
            return {"skip": broken}
    prefix, program = host.prefix(name, axes), None
    if is_program(stack):
        argv, program = stack[host.side], _program(cell, stack, host, prefix, part["measure"] == "goodput")
    else:
        argv = [f"{prefix}/bin/endpoint", host.side]
        for option, value in _options(cell, stack, host, part["switches"]["warmup"]).items():
            if option not in stack.get("ignores", []):
                argv += [f"--{option.replace('_', '-')}", text(value)]
    mask = {"OPENSSL_ia32cap": stack["without_aes_ni"]} if axes["aes_ni"] is False else {}
    return {
        "skip": None,
        "transport": stack["transport"],
        "argv": argv,
        "program": program,
        "environment": {**stack.get("environment", {}), **mask},
        "hooks": {when: [*_commands(stack.get(when)), *_commands(host.hooks[when])] for when in host.hooks},
        "prefix": prefix,
        "repeats": bool(schedule.duration(axes)),
        "startup_s": schedule.startup_limit(axes),
        "deadline_s": cell["deadline_s"],
        "hz": schedule.sampling_hz(axes),
        "libraries": [host.prefix(build, axes) for build in stack.get("libraries", [])],
    }
