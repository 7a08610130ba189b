"""Holds the cells of several runs, each with its statistics and its ratio to a reference in any of the runs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..evidence import providers
from ..evidence.names import SET_WHEN_EMPTY, recorded
from ..evidence.run import Run
from ..evidence.text import Json, as_text
from ..model import metric_names
from ..model.axes import LIBOQS, LINK, LINK_PARAMETERS, PROTOCOL
from ..model.axis import Value
from ..model.errors import UserError, suggestion
from ..model.metrics import COUNTED, METRICS, Metric
from ..model.records import Cell
from ..model.store import RunDirectory
from ..model.values import DEFAULT
from ..stats import choices
from ..stats.choices import ReferenceValues
from ..stats.contrast import UNPAIRED, Contrast, as_shown
from ..stats.results import Results
from .stored_results import StoredResults

RUN = "run"


@dataclass(eq=False)
class Member:
    """A member is one run of a study."""

    results: Results
    """These results use the study's reference and metric."""
    own: Results
    """These results use the reference and metric of the run's own report."""
    given: Path

    @property
    def run(self) -> Run:
        return self.results.run

    @property
    def label(self) -> str:
        return as_text(f"{self.run.plan.name}-{self.run.manifest.id}")

    @property
    def quantity(self) -> tuple[str, str]:
        """Return the run's measure and metric. Only runs that agree in both can be compared."""
        return self.run.plan.measure, self.run.measure.metric.name

    @property
    def names(self) -> tuple[str, ...]:
        """Return the names by which `--reference` may refer to the run."""
        return self.label, self.run.manifest.id, self.run.plan.name, self.given.name, str(self.given)


@dataclass(eq=False)
class StudyCell:
    member: Member
    cell: Cell
    reference: "StudyCell | None" = field(default=None, repr=False)

    @property
    def metric(self) -> Metric:
        return self.member.run.measure.metric

    @property
    def is_unpaired(self) -> bool:
        return self.reference is not None and self.reference.member is not self.member

    def statistics(self, name: str) -> Json:
        own = self.member.results.summary.get((self.cell.id, name), {"n": 0})
        if not (other := self.reference):
            return own
        if self.is_unpaired:
            contrast = self.contrast(name)
            own = own | (contrast.statistics() if contrast else {})
        elif "reference" not in own:
            own = own | self.member.results.compare(self.cell, other.cell, name)
        return own | {"reference": other.cell.id, "reference_run": other.member.label}

    def contrast(self, name: str) -> Contrast | None:
        """Return the comparison with the reference, if that is another cell.

        Instruction counts have none across runs.
        """
        if (other := self.reference) is None or other is self:
            return None
        if not self.is_unpaired:
            return self.member.results.contrast(self.cell, other.cell, name)
        if name in (counted.column for counted in COUNTED):
            return None
        metric = METRICS.get(name) or metric_names.chosen(name, self.metric)
        own, theirs = (entry.member.results.sample_of(entry.cell, metric.column) for entry in (self, other))
        worst = metric.when_unfinished(self.cell.payload_bytes, max(self.cell.deadline_s, other.cell.deadline_s))
        return Contrast(own, theirs, metric, UNPAIRED, at_deadline=worst)

    @cached_property
    def headline(self) -> Json:
        return as_shown(self.statistics(self.metric.name))


class Study:
    def __init__(self, directories: Sequence[Path], wanted: ReferenceValues | None, column: str | None) -> None:
        places = []
        for given in directories:
            places += [(given, files.path) for files in RunDirectory(given).runs() or [RunDirectory(given)]]
        runs = [Run.load(path) for _, path in places]
        for (name, run_id), count in Counter((run.plan.name, run.manifest.id) for run in runs).items():
            if count > 1:
                raise UserError(f"the run {as_text(name)} with the id {as_text(run_id)} is given {count} times.")
        axes = wanted and {axis: text for axis, text in wanted.items() if axis != RUN}
        choices.require_match(runs, axes)
        self.members = []
        for run, (given, _) in zip(runs, places, strict=True):
            chosen = choices.with_choices(run, None if wanted is None else {}, column)
            own = StoredResults.load(run)
            self.members.append(Member(own if wanted is None and not column else own.about(chosen), own, given))
        values = (member.results.ok[member.run.measure.metric.column] for member in self.members)
        if column and not any(found.notna().any() for found in values):
            raise UserError(f"--metric: no trial has a value for {column}.")
        self.entries = [
            StudyCell(member, cell) for member in self.members for cell in member.results.ordinary.run.cells
        ]
        self._entry = {entry.cell: entry for entry in self.entries}
        if wanted:
            self._choose_references(wanted.get(RUN), axes or {})
        elif wanted is None:
            self._keep_own_references()

    def _keep_own_references(self) -> None:
        for entry in self.entries:
            if entry.cell.reference is not None:
                entry.reference = self._entry.get(entry.member.run.cells[entry.cell.reference])

    def _choose_references(self, name: str | None, axes: ReferenceValues) -> None:
        """A reference in a cell's own run comes first, because it is paired."""
        offering = [member for member in self.members if name is None or name in member.names]
        if name is not None and len({member.given for member in offering}) != 1:
            labels = [member.label for member in offering or self.members]
            how = "several runs have" if offering else "no run has"
            raise UserError(
                f"--reference: {how} the name {name!r}.{suggestion(name, labels)} Give one of {', '.join(labels[:10])}."
            )
        candidates = {member: choices.matching(member.run, axes) for member in offering}
        by_metric: dict[tuple[str, str], list[Cell]] = {}
        for member, cells in candidates.items():
            by_metric.setdefault(member.quantity, []).extend(cells)
        spoken = choices.protocols_of([member.run for member in self.members])
        for entry in self.entries:
            own = choices.counterpart(entry.cell, candidates.get(entry.member, []), axes, spoken)
            found = own or choices.counterpart(entry.cell, by_metric.get(entry.member.quantity, []), axes, spoken)
            entry.reference = self._entry.get(found) if found else None
        if not any(entry.reference not in (None, entry) for entry in self.entries):
            raise UserError(
                "--reference: no other cell is like it in all the axes that are not named, so nothing can be compared "
                "with it. Name every axis in which the cells differ."
            )

    @cached_property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(axis for member in self.members for axis in member.run.axes))


def varied(entries: Sequence[StudyCell]) -> list[str]:
    """Return the axes that tell the cells apart. An axis does not count if some stacks merely have no use for it."""

    swept = {axis for entry in entries for axis in entry.member.run.varied}

    def values(axis: str) -> set[Value]:
        if axis == PROTOCOL.name and any(map(_names_its_protocol, entries)):
            return {entry.member.run.plan.protocol(entry.cell).name for entry in entries}
        found = {recorded(entry.cell, axis) for entry in entries}
        return found if axis in SET_WHEN_EMPTY else found - {None}

    axes = dict.fromkeys(axis for entry in entries for axis in entry.cell.axes)
    found = [axis for axis in axes if len(values(axis)) > 1 and (axis != LIBOQS.name or axis in swept)]
    if LIBOQS.name not in found and _has_two_providers(entries):
        found.append(LIBOQS.name)
    if LINK.name not in found:
        return found
    implied = [axis for axis in LINK_PARAMETERS if axis not in swept and _follows_from_link(entries, axis)]
    return [axis for axis in found if axis not in implied]


def _names_its_protocol(entry: StudyCell) -> bool:
    """Return whether the cell's protocol was chosen, and did not merely come with its stack."""
    return entry.cell[PROTOCOL] != DEFAULT or PROTOCOL.name in entry.member.run.plan.departures


def _follows_from_link(entries: Sequence[StudyCell], impairment: str) -> bool:
    """Return whether each link's name stands for one value. Two runs may give the same name to different links."""
    by_link: dict[str, Value] = {LINK.default: None}
    for entry in entries:
        value = recorded(entry.cell, impairment)
        if by_link.setdefault(entry.cell[LINK], value) != value:
            return False
    return True


def _has_two_providers(entries: Sequence[StudyCell]) -> bool:
    """Return whether a stack runs an algorithm with one code in one cell, and with other code in another."""
    first: dict[tuple[str, str, str], Cell] = {}
    return any(
        not providers.have_same_code(entry.cell, first.setdefault((entry.cell.impl, *algorithm), entry.cell))
        for entry in entries
        for algorithm in entry.cell.algorithms.items()
    )
