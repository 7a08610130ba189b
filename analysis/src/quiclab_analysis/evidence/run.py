"""Opens a stored run, and answers the questions that the analysis often asks of its plan."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ..model import traits
from ..model.axes import IMPL, PROTOCOL, SIG, VARIANT
from ..model.axis import Value
from ..model.errors import UserError
from ..model.records import Algorithm, Block, Build, Cell, Certificate, Manifest
from ..model.stacks import Source
from ..model.store import RunDirectory, StoredSlice
from . import scenarios
from .names import SET_WHEN_EMPTY, Names
from .scenarios.base import ScenarioAnalysis


class Run:
    def __init__(self, files: RunDirectory, manifest: Manifest) -> None:
        self.whole = self
        """This run has all the measured cells of the plan, even if `cells` has only some."""
        self.files, self.directory = files, files.path
        self.manifest, self.hosts = manifest, manifest.hosts
        self.plan = plan = manifest.plan
        self.switches, self.stacks = plan.switches, plan.stacks
        self.cells: Sequence[Cell] = [cell for cell in plan.cells if not cell.is_inquiry]
        self.inquiries = [cell for cell in plan.cells if cell.is_inquiry]
        """These cells only ask a service what it speaks and prefers, so no statistic or verdict on cells has them."""
        self.measure = plan.scenario
        """This is the model's scenario, which has the plan's metric."""
        self.scenario = scenarios.BY_MODEL[type(self.measure)]
        """This is the analysis of the run as a whole. A single cell's is `scenario_of`."""
        self.planned_metric = self.measure.metric.column
        """summary.csv keeps this metric even if another is chosen, because `compare` and the nights read it."""

    @classmethod
    def load(cls, directory: Path) -> "Run":
        stored = RunDirectory(directory).manifest
        if not stored.path.is_file():
            raise UserError(f"{directory} is not a run: there is no {stored.path}")
        return cls(RunDirectory(directory.resolve()), stored.read())

    def without(self, hidden: Collection[Cell]) -> "Run":
        """Return the run as if it had never had these cells. Its plan still has them, and each cell keeps its id."""
        if not hidden:
            return self
        part = Run(self.files, self.manifest)
        part.whole, part.planned_metric = self.whole, self.planned_metric
        part.cells = [cell for cell in self.cells if cell not in hidden]
        return part

    @cached_property
    def case_cells(self) -> list[Cell]:
        """Return the cells whose trials are judged as cases, because they have a fault or a narrow path."""
        return [cell for cell in self.cells if cell.may_hang and not cell.unsupported]

    def lacks_its_faults(self, cell: Cell, planned_trials: int) -> bool:
        """Return whether the cell stands for `fault=each` and has not got its faults, beside which it runs again."""
        return cell.tries_each_fault and planned_trials <= self.plan.reps

    @cached_property
    def slices_by_id(self) -> dict[int, StoredSlice]:
        return {stored_slice.planned.id: stored_slice for stored_slice in self.slices()}

    def slices(self) -> Iterator[StoredSlice]:
        return self.files.slices(self.manifest)

    def cell_of(self, trial: int) -> Cell:
        return self.plan.cells[self.plan.trials[trial].cell]

    def scenario_of(self, cell: Cell) -> ScenarioAnalysis:
        return scenarios.BY_MODEL[type(self.plan.scenario_of(cell))]

    def block_of(self, cell: Cell) -> Block:
        return self.plan.blocks[cell.block]

    def block_of_slice(self, stored_slice: StoredSlice) -> Block:
        return self.plan.blocks[stored_slice.planned.block]

    def algorithm(self, cell: Cell, axis: str) -> Algorithm:
        return self.manifest.algorithm(cell, axis)

    def certificate(self, cell: Cell) -> Certificate | None:
        """Return the cell's certificate, or None for a service or if the run ended before it was made."""
        if not cell.chooses(SIG.name) or cell.certificate is None:
            return None
        return self.manifest.certificates.get(cell.certificate)

    def replaced_sources(self, cell: Cell) -> Mapping[str, Source]:
        """Return the sources that replace the pinned ones in the cell's variant, by component."""
        return self.plan.sources.get(cell[VARIANT], {})

    @cached_property
    def builds(self) -> dict[str, Build]:
        """Return the builds of all hosts by their full names, as in quiche+native@candidate."""
        return {name: build for host in self.hosts.values() for name, build in host.builds.items()}

    @cached_property
    def broken_builds(self) -> list[str]:
        """Return the reasons why builds failed, or lack a patch that a cell needs."""
        builds = (build for host in self.hosts.values() for build in host.builds.values() if not build.optional)
        lacking = (why for cell in self.cells if not cell.unsupported for why in self._lacking_patches(cell))
        return list(dict.fromkeys([*(build.broken for build in builds if build.broken), *lacking]))

    def builds_of(self, cell: Cell) -> dict[str, Build]:
        """Return the builds of the cell's stacks and libraries, by their names without flavour and variant."""
        names = []
        for name in cell.stack_names.values():
            names += [self.stacks[name].build or name, *self.stacks[name].libraries]
        return {name: self.builds[cell.build_name(name)] for name in names if cell.build_name(name) in self.builds}

    def _lacking_patches(self, cell: Cell) -> list[str]:
        lacks = {trait: why for build in self.builds_of(cell).values() for trait, why in (build.lacks or {}).items()}
        algorithms = {kind: self.algorithm(cell, kind) for kind in cell.algorithms}
        return [lacks[trait] for trait in sorted(lacks.keys() & traits.of(cell, algorithms, self.switches.perf))]

    def is_lossy(self, cell: Cell) -> bool:
        return self.block_of(cell).is_lossy

    def is_captured(self, stored_slice: StoredSlice) -> bool:
        return self.switches.capture or self.needs_capture(stored_slice)

    def needs_capture(self, stored_slice: StoredSlice) -> bool:
        """Return whether the slice is captured even without `capture`, because nothing else proves its trials."""
        return any(self.plan.needs_capture(self.cell_of(trial)) for trial in stored_slice.planned.trials)

    def timing(self, cell: Cell) -> str:
        return self.stacks[cell.client].timing

    def is_quic(self, cell: Cell) -> bool:
        return self.plan.is_quic(cell)

    def is_alike(self, quic: Cell, tcp: Cell) -> bool:
        """Return whether a QUIC cell and a TCP cell have the same link, and agree on every axis that TCP has."""
        if not self.is_quic(quic) or self.is_quic(tcp):
            return False
        own = (axis for axis in self.varied if tcp.axes.get(axis) is not None or axis in SET_WHEN_EMPTY)
        return all(self.names.value(quic, axis) == self.names.value(tcp, axis) for axis in own)

    @cached_property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(axis for cell in self.cells for axis in cell.axes))

    @cached_property
    def names(self) -> Names:
        swept = [axis for axis in self.plan.swept if axis != IMPL.name]
        if self.whole is not self:
            swept = [axis for axis in swept if len({self._as_asked(cell, axis) for cell in self.cells}) > 1]
        return Names(dict.fromkeys(self.cells, self.manifest), swept)

    def _as_asked(self, cell: Cell, axis: str) -> Value:
        """Return the recorded value, but tell apart the protocols that two stacks each record as `default`."""
        return self.plan.protocol(cell).name if axis == PROTOCOL.name else cell.axes.get(axis)

    @cached_property
    def _by_id(self) -> dict[int | None, Cell]:
        return {cell.id: cell for cell in self.cells}

    @property
    def varied(self) -> list[str]:
        """Return the axes that tell the cells of one stack apart."""
        return self.names.varied

    @cached_property
    def impls(self) -> list[str]:
        return list(dict.fromkeys(cell.impl for cell in self.cells))

    @cached_property
    def stack_follows_protocol(self) -> bool:
        """Return whether the run compares protocols, and has only one stack or pair of stacks for each."""
        speakers = {(self.plan.protocol(cell), cell.impl) for cell in self.cells}
        return PROTOCOL.name in self.varied and len(speakers) == len({protocol for protocol, _ in speakers})

    @cached_property
    def _server_follows_protocol(self) -> bool:
        """Return whether the run compares protocols, and each client has only one server for each, as a browser has."""
        servers = {(cell.client, self.plan.protocol(cell), cell.server) for cell in self.cells}
        speakers = {(client, protocol) for client, protocol, _ in servers}
        return PROTOCOL.name in self.varied and len(servers) == len(speakers)

    def panel(self, cell: Cell) -> str:
        """Return the title of the cell's panel in a figure that has one for each stack.

        Stacks that only follow the protocol share a panel, so that the protocols stand side by side.
        """
        if self.stack_follows_protocol:
            return " and ".join(map(self.impl_label, self.impls))
        if self._server_follows_protocol:
            of_client = dict.fromkeys(other.impl for other in self.cells if other.client == cell.client)
            return " and ".join(map(self.impl_label, of_client))
        return self.stack_label(cell)

    def reference(self, cell: Cell) -> Cell | None:
        """Return the cell that this one is compared with, or None if it has no reference but itself."""
        return None if cell.reference == cell.id else self._by_id.get(cell.reference)

    def describe(self, cell: Cell, names: Sequence[str]) -> str:
        """Return what the cell has for these axes, with the algorithms' labels."""
        return self.names.describe(cell, names)

    def variant(self, cell: Cell) -> str:
        """Return what sets a cell apart from the others of its stacks."""
        return self.names.variant(cell)

    def title(self, cell: Cell) -> str:
        """Return what sets a cell apart from all others."""
        return self.names.title(cell)

    def stack_label(self, cell: Cell) -> str:
        return self.impl_label(cell.impl)

    def impl_label(self, impl: str) -> str:
        return self.names.impl_label(impl)
