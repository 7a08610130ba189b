"""The builds and certificates that plans need on the hosts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ...module_utils.model import traits
from ...module_utils.model.axes import BUILD, CHAIN, PINNED, SIDES, SIG, VARIANT
from ...module_utils.model.records import Cell, Plan, Sources
from ...module_utils.model.stacks import Stack
from ..inputs.algorithms import KINDS, chosen

SERVER_NAME = "quiclab.test"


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
class WantedCertificate:
    name: str
    server_name: str
    signature_id: int
    key_bits: int
    chain: int
    release: str
    """Of the liboqs that makes it, if any does."""


@dataclass(frozen=True)
class Needs:
    """What the `provision` role takes."""

    builds: Sequence[WantedBuild]
    traits: Sequence[str]
    """Those of all cells."""
    stacks: Mapping[str, Stack]
    """The user's own."""
    certificates: Sequence[WantedCertificate]
    perf: bool
    instructions: bool
    link: bool
    sources: Sources


def of(plans: Sequence[Plan]) -> Needs:
    runnable = [(plan, cell) for plan in plans for cell in plan.cells if not cell.unsupported]
    compared = sorted({component for plan in plans for component in _replaced(plan.sources)})
    builds = dict.fromkeys(build for plan, cell in runnable for build in _builds(plan, cell))
    return Needs(
        # certgen is first, so that the fully patched BoringSSL that it needs is not the one that stays listed.
        builds=[WantedBuild("certgen"), *(replace(build, compared=compared) for build in builds)],
        traits=sorted({trait for plan, cell in runnable for trait in traits_of(cell, plan.switches.perf)}),
        stacks={name: stack for plan in plans for name, stack in plan.stacks.items() if stack.recipe},
        certificates=list(dict.fromkeys(_certificate(cell) for _, cell in runnable)),
        perf=any(plan.switches.perf for plan in plans),
        instructions=any(plan.switches.instructions for plan in plans),
        link=any(block.link for plan in plans for block in plan.blocks),
        sources={variant: trees for plan in plans for variant, trees in plan.sources.items()},
    )


def _replaced(sources: Sources) -> set[str]:
    """A user's stack has its tree in every variant."""
    usual = sources.get(PINNED, {})
    return {name for trees in sources.values() for name, tree in trees.items() if tree != usual.get(name)}


def traits_of(cell: Cell, perf: bool) -> set[str]:
    return traits.of(cell, {kind: chosen(kind, cell.axes) for kind in KINDS}, perf)


def _builds(plan: Plan, cell: Cell) -> list[WantedBuild]:
    wanted = [WantedBuild("liboqs", release, cell[BUILD], cell[VARIANT]) for release in cell.releases.values()]
    # Certificates are made by the pinned generic builds, whatever measures with them.
    if release := _certificate(cell).release:
        wanted.append(WantedBuild("liboqs", release))
    for name in map(cell.stack_name, SIDES):
        role, release = ("stack", name) if plan.stacks[name].recipe else (plan.stacks[name].build or name, "")
        wanted.append(WantedBuild(role, release, cell[BUILD], cell[VARIANT]))
    return wanted


def _certificate(cell: Cell) -> WantedCertificate:
    algorithm = chosen(SIG.name, cell.axes)
    return WantedCertificate(
        name=cell.certificate,
        server_name=SERVER_NAME,
        signature_id=algorithm.code_point,
        key_bits=algorithm.key_bits or 0,
        chain=cell[CHAIN],
        release=cell.certificate.partition("@")[2],
    )
