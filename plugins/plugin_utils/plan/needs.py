"""Lists the builds and certificates that plans need on the hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...module_utils.model import codec, traits
from ...module_utils.model.axes import BUILD, PINNED, VARIANT
from ...module_utils.model.peers import StartedPeer
from ...module_utils.model.records import BUILTIN, Cell, Plan, Sources, build_name, build_of
from ..inputs.algorithms import chosen
from . import certificates
from .certificates import WantedCertificate


@dataclass(frozen=True)
class WantedBuild:
    """A role to run, which brings the libraries that it needs. A user's stack is a `release` of its role."""

    role: str
    release: str = ""
    flavor: str = BUILD.default
    variant: str = PINNED
    compared: Sequence[str] = ()
    """The components that some variant replaces."""


@dataclass(frozen=True)
class Needs:
    """What the `_provision` role puts on the hosts."""

    builds: Sequence[WantedBuild]
    optional_builds: Mapping[str, WantedBuild]
    """Only inquiries need these of the `builds`, so a run goes on without them. Each has its name on a host."""
    browsers: Mapping[str, str]
    """The role that installs each browser on the clients, by each name under which a host lists it as a build."""
    traits: Sequence[str]
    """The traits of all cells, which decide the patches of each build."""
    stacks: Mapping[str, StartedPeer]
    """The user's own stacks, by name."""
    certificates: Sequence[WantedCertificate]
    perf: bool
    instructions: bool
    link: bool
    emulates: bool
    """Whether any block has an emulated link, which is all that a middle host needs tools for."""
    sources: Sources
    spares_server: bool
    """Whether the server's host has only a service, and gets none of this."""


def of(plans: Sequence[Plan]) -> Needs:
    runnable = [(plan, cell) for plan in plans for cell in plan.cells if not cell.unsupported]
    compared = sorted({component for plan in plans for component in _replaced(plan.sources)})
    builds = dict.fromkeys(build for plan, cell in runnable for build in _builds(plan, cell))
    spares_server = all(plan.spares_server for plan in plans)
    certgen = [] if spares_server else [WantedBuild("certgen")]
    return Needs(
        # certgen is first, so that the fully patched BoringSSL that it needs is not the one that stays listed.
        builds=[*certgen, *(replace(build, compared=compared) for build in builds)],
        optional_builds={name: replace(build, compared=compared) for name, build in _optional(runnable).items()},
        browsers={listed: role for plan, cell in runnable for listed, role in _browsers(plan, cell).items()},
        traits=sorted({trait for plan, cell in runnable for trait in traits_of(cell, plan.switches.perf)}),
        stacks={name: stack for plan in plans for name, stack in plan.stacks.items() if stack.recipe},
        certificates=list(dict.fromkeys(wanted for __, cell in runnable for wanted in _certificates(cell))),
        perf=any(plan.switches.perf for plan in plans),
        instructions=any(plan.switches.instructions for plan in plans),
        link=any(block.needs_devices(plan.switches.capture) for plan in plans for block in plan.blocks),
        emulates=any(block.link for plan in plans for block in plan.blocks),
        sources={variant: trees for plan in plans for variant, trees in plan.sources.items()},
        spares_server=spares_server,
    )


def _optional(runnable: Sequence[tuple[Plan, Cell]]) -> dict[str, WantedBuild]:
    measuring = [build for plan, cell in runnable if not cell.is_inquiry for build in _builds(plan, cell)]
    asking = [build for plan, cell in runnable if cell.is_inquiry for build in _builds(plan, cell)]
    return {
        build_name(build.role, build.flavor, build.variant): build
        for build in asking
        if build not in measuring and build.role != "stack"
    }


def _browsers(plan: Plan, cell: Cell) -> dict[str, str]:
    """One installation of a browser serves every flavor and variant."""
    prebuilt = [name for name in cell.stack_names.values() if plan.stacks[name].is_prebuilt]
    return {cell.build_name(name): name for name in prebuilt}


def _certificates(cell: Cell) -> list[WantedCertificate]:
    return certificates.wanted(cell) if cell.certificate else []


def _replaced(sources: Sources) -> set[str]:
    """Return the components that some variant replaces. A user's stack has the same tree in every variant."""
    usual = sources.get(PINNED, {})
    return {name for trees in sources.values() for name, tree in trees.items() if tree != usual.get(name)}


def traits_of(cell: Cell, perf: bool) -> set[str]:
    return traits.of(cell, {axis: chosen(axis, cell.axes) for axis in cell.algorithms}, perf)


def _builds(plan: Plan, cell: Cell) -> list[WantedBuild]:
    libraries = [build_of(provider).partition("-") for provider in cell.providers.values() if provider != BUILTIN]
    wanted = [WantedBuild(role, release, cell[BUILD], cell[VARIANT]) for role, __, release in libraries]
    # Certificates are made by the pinned generic builds, whatever measures with them.
    for certificate in _certificates(cell):
        wanted += [WantedBuild(*library) for library in certificates.libraries(codec.dump(certificate)).values()]
    for name in cell.stack_names.values():
        stack = plan.stacks[name]
        if stack.recipe:
            wanted.append(WantedBuild("stack", name, cell[BUILD], cell[VARIANT]))
        elif not stack.is_prebuilt:
            wanted.append(WantedBuild(stack.build or name, "", cell[BUILD], cell[VARIANT]))
    return wanted
