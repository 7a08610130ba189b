"""Says what a reader must know about each run of a study before trusting its numbers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from ..evidence.names import LINK_AXES, SET_WHEN_EMPTY, axis_text
from ..evidence.run import Run
from ..evidence.text import as_text
from ..model import circumstances
from ..model.axes import AXES, LIBOQS, LINK, VARIANT
from ..model.links import Link
from ..model.records import Build, Cell, build_of
from ..model.values import DEFAULT
from ..regression.differences import source_text
from ..report import acceptance
from ..report.document import Bullets, Section, decimal
from ..report.sections import provenance
from ..stats.results import Results
from .study import Member, Study


def section(study: Study) -> Section:
    return Section("Conditions", [*_by_runs(study, _conditions)])


def problems(study: Study) -> list[Bullets]:
    return _by_runs(study, acceptance.problems)


def warnings(study: Study) -> list[Bullets]:
    return _by_runs(study, acceptance.warnings)


def _by_runs(study: Study, lines_of: Callable[[Results], Iterable[str]]) -> list[Bullets]:
    """Return each line once, under the runs that it is true of. The lines of the most runs come first."""
    owners: dict[str, dict[Member, None]] = {}
    for member in study.members:
        for line in lines_of(member.own):
            owners.setdefault(line, {})[member] = None
    shared: dict[tuple[Member, ...], list[str]] = {}
    for line, members in owners.items():
        shared.setdefault(tuple(members), []).append(line)
    return [Bullets(_heading(study, members), shared[members]) for members in sorted(shared, key=len, reverse=True)]


def _heading(study: Study, members: Sequence[Member]) -> str:
    if len(members) == len(study.members) > 1:
        return "All runs"
    return ", ".join(member.label for member in members)


def _conditions(results: Results) -> Iterator[str]:
    run = results.run
    if about := ": ".join(filter(None, [run.plan.title, run.plan.description])):
        yield as_text(about)
    if run.manifest.embedded_lab:
        yield "Measured in the embedded lab, where both hosts share one machine."
    else:
        yield f"Measured on {' and '.join(run.hosts) or 'no host'}."
    yield from _links(results)
    if settings := _settings(run):
        yield f"In every cell: {', '.join(settings)}."
    yield from _software(run)
    if repeated := provenance.differences_from_original(run):
        yield f"{repeated.heading}. {' '.join(repeated.lines)}"


def _links(results: Results) -> Iterator[str]:
    run = results.run
    by_link: dict[tuple[object, ...], list[Cell]] = {}
    for cell in run.cells:
        link = run.block_of(cell).link or Link()
        by_link.setdefault((cell[LINK], *link.items()), []).append(cell)
    for cells in by_link.values():
        name, link = cells[0][LINK], run.block_of(cells[0]).link or Link()
        if not link:
            yield "The link is direct, and nothing is emulated on it."
            continue
        trials = results.trials[results.trials["cell"].isin([cell.id for cell in cells])]
        wanted, probed = [], []
        for impairment in link.impairments:
            wanted.append(impairment.phrase.format(impairment.requested(link)))
            if trials[impairment.column].notna().any():
                probed.append(impairment.found_phrase(decimal(trials[impairment.column].median())))
        profile = "" if name == LINK.default else f" ({name})"
        found = f" Its probes found {', '.join(probed)}." if probed else ""
        yield f"An emulated link{profile} has {', '.join(wanted)}.{found}"


def _settings(run: Run) -> list[str]:
    """Return the settings that all cells share, and that therefore appear in no cell's name.

    A setting at its default is left out, unless the scenario has it among its `stated_axes`.
    """
    found = []
    for axis in run.axes:
        if axis not in AXES or axis in (*LINK_AXES, LIBOQS.name, VARIANT.name):
            continue
        values = {cell.axes.get(axis) for cell in run.cells}
        if None in values and axis in SET_WHEN_EMPTY:
            continue
        values.discard(None)
        is_always_named = axis in run.scenario.stated_axes()
        if len(values) == 1 and (is_always_named or values.isdisjoint([AXES[axis].default, DEFAULT])):
            found.append(f"{axis}={axis_text(axis, *values)}")
    return found


def _software(run: Run) -> Iterator[str]:
    yield f"quiclab {circumstances.of_quiclab(run.manifest.quiclab_version, run.manifest.checkout)}."
    yield from (f"{stack.label}: {as_text(stack.note)}" for stack in run.stacks.values() if stack.note)
    said = {stack.note for stack in run.stacks.values()}
    for name, build in _builds_in_use(run):
        if build.driver:
            yield as_text(f"{run.stacks[name].label} {build.version} was driven by {build.driver}.")
        if build.note and build.note not in said:
            version = f" ({build.version})" if build.version and build.version not in name else ""
            yield as_text(f"{name}{version}: {build.note}")
    for variant, components in run.plan.sources.items():
        for component, source in components.items():
            yield f"The variant {variant} takes {component} from {as_text(source_text(source))}."


def _builds_in_use(run: Run) -> list[tuple[str, Build]]:
    """Return the builds that the run's cells use, by name.

    The hosts also list builds for an experiment's other parts.
    """
    builds = [(re.split("[+@]", listed)[0], build) for listed, build in run.builds.items()]
    wanted = {part for name, stack in run.stacks.items() for part in (name, stack.build, *stack.libraries)}
    wanted |= {build_of(provider) for cell in run.cells for provider in cell.providers.values()}
    while True:
        needed: set[str] = set()
        for name, build in builds:
            if name in wanted and isinstance(needs := build.other.get("needs"), dict):
                needed.update(needs)
        if needed <= wanted:
            return [(name, build) for name, build in builds if name in wanted]
        wanted |= needed
