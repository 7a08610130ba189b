"""How to start each cell's endpoint on a host. The options are those of docs/endpoint-contract.md."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from . import paths
from .plan import schedule, support
from .plan.needs import SERVER_NAME, build_of
from .plan.variables import catalogue
from .recipe import build_name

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

    def build(self, name: str, axes: Mapping[str, Any]) -> Mapping[str, str]:
        return self.builds[build_name(name, axes["build"], axes["variant"])]

    def prefix(self, name: str, axes: Mapping[str, Any]) -> str:
        return self.build(name, axes)["prefix"]


def _options(cell: Mapping[str, Any], stack: support.Stack, host: Host, warmup: bool) -> dict[str, Any]:
    axes, certificate = cell["axes"], host.certificates[cell["certificate"]]
    options = {
        "address": host.server_address,
        "server_name": SERVER_NAME,
        **{name: f"{certificate}/{name}.pem" for name in ("ca", "cert", "key")},
        **{option: catalogue(kind)[axes[kind]]["code_point"] for kind, option in _CODE_POINT_OPTIONS.items()},
        **{axis: axes[axis] for axis in _AXES_AS_OPTIONS if axis == "hp" or axes[axis] != "default"},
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


def command(cell: Mapping[str, Any], host: Host, warmup: bool) -> dict[str, Any]:
    """Return a cell as a host's job has it. The runner adds the port and the files to write."""
    if cell["unsupported"]:
        return {"skip": cell["unsupported"]}
    name, stack, axes = build_of(cell[host.side]), paths.data("stacks")[cell[host.side]], cell["axes"]
    releases = filter(None, (support.release_of(cell, kind) for kind in ("kem", "sig")))
    for build in (name, *(f"liboqs-{release}" for release in releases)):
        if broken := host.build(build, axes).get("broken"):
            return {"skip": broken}
    argv = [f"{host.prefix(name, axes)}/bin/endpoint", host.side]
    for option, value in _options(cell, stack, host, warmup).items():
        if option not in stack.get("ignores", []):
            argv += [f"--{option.replace('_', '-')}", str(value).lower() if isinstance(value, bool) else str(value)]
    return {
        "skip": None,
        "argv": argv,
        "environment": {"OPENSSL_ia32cap": stack["without_aes_ni"]} if axes["aes_ni"] is False else {},
        "repeats": bool(schedule.duration(axes)),
        "startup_s": schedule.startup_limit(axes),
        "deadline_s": cell["deadline_s"],
        "hz": schedule.sampling_hz(axes),
        "libraries": [host.prefix(build, axes) for build in stack.get("libraries", [])],
    }
