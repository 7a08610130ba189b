"""How to start each cell's endpoint on a host. The options are those of docs/endpoint-contract.md."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..module_utils.model.axes import (
    AES_NI,
    AXES,
    CC,
    CODE_POINT_KEYS,
    CONNECTIONS,
    MTU,
    NONE,
    RCVBUF,
    RESUMPTION,
    RTT,
    SERVER,
    SERVICE,
    SERVICE_CA,
    SIG,
    SIZE,
    WORKERS,
)
from ..module_utils.model.measures import Measure
from ..module_utils.model.records import Cell, build_of
from ..module_utils.model.service import Service
from ..module_utils.model.stacks import Command, Stack
from ..module_utils.model.values import DEFAULT, as_typed
from ..module_utils.runner.order import Launch, ProgramLaunch
from . import service_urls
from .inputs import cert_dir
from .inputs.algorithms import chosen
from .plan import certificates, estimates
from .plan.needs import traits_of

_SERVICE_CA = "service-ca.pem"
_SYSTEM_CA = "/etc/ssl/certs/ca-certificates.crt"
_UDP_HEADER = 8
_IP_HEADERS = {4: 20, 6: 40}


@dataclass(frozen=True)
class Installed:
    prefix: str
    broken: str | None = None
    lacks: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Host:
    side: str
    server_address: str
    builds: Mapping[str, Installed]
    certificates: Mapping[str, str]
    """Directories by name."""
    hooks: Mapping[str, Sequence[Command]]
    """The site's commands for `before` and `after` a trial."""

    def prefix(self, name: str, cell: Cell) -> str:
        return self.builds[cell.build_name(name)].prefix


def why_not(cell: Cell, stack: Stack, host: Host, perf: bool) -> str | None:
    """Return why this host cannot start the cell, if it cannot."""
    if cell.unsupported:
        return cell.unsupported
    if cell.service and host.side == SERVER:
        return None
    names = [stack.build or cell.stack_name(host.side), *map(build_of, cell.loads[host.side].values())]
    builds, traits = [host.builds[cell.build_name(name)] for name in names], traits_of(cell, perf)
    lacking = (why for build in builds for trait, why in build.lacks.items() if trait in traits)
    return next(filter(None, (*(build.broken for build in builds), *lacking)), None)


def of(cell: Cell, stack: Stack, host: Host, measure: Measure, warmup: bool) -> Launch:
    timed = Launch(
        transport=stack.transport,
        hooks=host.hooks,
        repeats=bool(cell.duration_s),
        startup_s=estimates.startup_limit(cell),
        deadline_s=cell.deadline_s,
        hz=estimates.sampling_hz(cell, measure),
        resumes=cell[RESUMPTION] != NONE or bool(cell.service and warmup),
        service_port=cell.service and cell.service.port,
        is_load=bool(cell[CONNECTIONS]),
    )
    if cell.service and host.side == SERVER:
        return timed
    prefix = host.prefix(stack.build or cell.stack_name(host.side), cell)
    if stack.is_program:
        argv, program = getattr(stack, host.side), _program(cell, stack, host, prefix, measure)
    else:
        argv, program = [f"{prefix}/bin/endpoint", host.side], None
        for option, value in _options(cell, stack, host, warmup).items():
            if option not in stack.ignores:
                argv += [f"--{option.replace('_', '-')}", as_typed(value)]
    mask = {"OPENSSL_ia32cap": stack.without_aes_ni or ""} if cell[AES_NI] is False else {}
    return replace(
        timed,
        argv=argv,
        program=program,
        environment={**stack.environment, **mask},
        hooks={"before": [*stack.before, *host.hooks["before"]], "after": [*stack.after, *host.hooks["after"]]},
        prefix=prefix,
        libraries=[host.prefix(build, cell) for build in stack.libraries],
        files={_SERVICE_CA: cert_dir.authorities(file)} if cell.service and (file := cell[SERVICE_CA]) else {},
        cores=cell[WORKERS] if host.side == SERVER else None,
    )


def under_valgrind(usual: Launch) -> Launch:
    """The usual limits have a wide margin already."""
    patience = estimates.VALGRIND_SLOWDOWN / 5
    return replace(usual, startup_s=usual.startup_s * patience, deadline_s=usual.deadline_s * patience)


def _code_points(cell: Cell) -> dict[str, int]:
    return {key: chosen(kind, cell.axes).code_point for kind, key in CODE_POINT_KEYS.items() if cell.chooses(kind)}


def _axis_options(cell: Cell, stack: Stack) -> dict[str, str]:
    options = {}
    for axis in AXES.values():
        if cell.service and axis in (SIG, SIZE, SERVICE):
            continue
        # None where the server is a program without a choice, and this side still needs a value.
        value = axis.default if cell[axis] is None else cell[axis]
        # The options of later versions are given only where they change something.
        is_usual = value in (DEFAULT, None) or (axis.option and axis.option.since > 1 and value == axis.when_absent)
        if axis.option and stack.knows(axis) and (not is_usual or axis.option.always):
            options[axis.option.name or axis.name] = axis.option.spell(value)
    return options


def _files(directory: str, prefix: str = "") -> dict[str, object]:
    return {prefix + name: f"{directory}/{name}.pem" for name in ("ca", "cert", "key")}


def _options(cell: Cell, stack: Stack, host: Host, warmup: bool) -> dict[str, object]:
    options: dict[str, object] = {
        "address": host.server_address,
        "server_name": cell.server_name,
        **_code_points(cell),
        **_axis_options(cell, stack),
        "warmup": warmup,
        "max_payload": cell[MTU] - _IP_HEADERS[ipaddress.ip_address(host.server_address).version] - _UDP_HEADER,
    }
    if cell.certificate:
        directory, roots = certificates.files(cell, host.side, host.certificates[cell.certificate])
        options |= {**_files(directory), "ca": roots}
    if cell[RTT]:
        options["window"] = estimates.window(cell)
    if url := cell[SERVICE]:
        service = Service.of(service_urls.whole(url))
        trusted = _SERVICE_CA if cell[SERVICE_CA] else _SYSTEM_CA
        options |= {"server_name": service.name, "service_path": service.path, "ca": trusted}
    if cell[CONNECTIONS]:
        options["patience_ms"] = round(estimates.patience(cell) * 1000)
    if cell.client_certificate:
        options |= _files(host.certificates[cell.client_certificate], "client_")
    for axis in (axis for axis in cell.algorithms if axis not in CODE_POINT_KEYS):
        options[f"{axis}_id"] = chosen(axis, cell.axes).code_point
    for axis, provider in cell.loads[host.side].items():
        options[f"{axis}_library"] = f"{host.prefix(build_of(provider), cell)}/lib/libquiclab_oqs.so"
    return options


def _program(cell: Cell, stack: Stack, host: Host, prefix: str, measure: Measure) -> ProgramLaunch:
    variables = {
        **{name.upper(): words.get(as_typed(cell[AXES[name]]), "") for name, words in stack.supports.items()},
        **{key.upper(): str(code_point) for key, code_point in _code_points(cell).items()},
        "PREFIX": prefix,
        "ROLE": host.side,
        "IP": host.server_address,
        "SERVERNAME": cell.server_name,
        "FILE": str(cell[SIZE]),
        "TESTCASE": stack.testcase or "",
    }
    rcvbuf = cell[RCVBUF]
    return ProgramLaunch(
        variables=variables,
        certificate=certificates.files(cell, host.side, host.certificates[str(cell.certificate)])[0],
        rcvbuf=rcvbuf if isinstance(rcvbuf, int) and measure.sizes_program_buffer(host.side) else None,
        cc_names={word: value for value, word in stack.supports.get(CC.name, {}).items()},
        directory=prefix if stack.interop else None,
    )
