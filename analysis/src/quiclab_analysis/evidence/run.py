"""A stored run, with what the analysis asks of its plan again and again."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from ..model import axes, traits
from ..model.axes import AXES, CODE_POINT_KEYS, IMPL, LINK_PARAMETERS, SERVER, SIDES, VARIANT
from ..model.errors import UserError
from ..model.records import Algorithm, Block, Build, Cell, Certificate, Manifest
from ..model.stacks import Source
from ..model.store import RunDirectory, StoredSlice
from ..model.values import DEFAULT
from .text import as_text

_MANY_AXES = 5
LINK_AXES = (axes.LINK.name, *LINK_PARAMETERS)


class Run:
    def __init__(self, files: RunDirectory, manifest: Manifest) -> None:
        self.files, self.directory = files, files.path
        self.manifest, self.hosts = manifest, manifest.hosts
        self.plan = plan = manifest.plan
        self.measure, self.switches, self.stacks, self.cells = plan.kind, plan.switches, plan.stacks, plan.cells
        self.planned_metric = self.measure.metric.column
        """summary.csv keeps it under any other, because `compare` and the nights read it."""

    @classmethod
    def load(cls, directory: Path) -> "Run":
        stored = RunDirectory(directory).manifest
        if not stored.path.is_file():
            raise UserError(f"{directory} is not a run: there is no {stored.path}")
        return cls(RunDirectory(directory.resolve()), stored.read())

    def slices(self) -> Iterator[StoredSlice]:
        return self.files.slices(self.manifest)

    def cell_of(self, trial: int) -> Cell:
        return self.cells[self.plan.trials[trial].cell]

    def block_of(self, part: StoredSlice | Cell) -> Block:
        return self.plan.blocks[part.block if isinstance(part, Cell) else part.planned.block]

    def algorithm(self, cell: Cell, axis: str) -> Algorithm:
        return self.manifest.algorithm(cell, axis)

    def certificate(self, cell: Cell) -> Certificate | None:
        """Return None for a service, which has its own, and if the run ended before the certificate was made."""
        if cell.service or cell.certificate is None:
            return None
        return self.manifest.certificates.get(cell.certificate)

    def moved(self, cell: Cell) -> Mapping[str, Source]:
        """By component, the sources that replace the pinned ones."""
        return self.plan.sources.get(cell[VARIANT], {})

    @cached_property
    def builds(self) -> dict[str, Build]:
        """By the name that is listed, as in quiche+native@candidate."""
        return {name: build for host in self.hosts.values() for name, build in host.builds.items()}

    @cached_property
    def broken_builds(self) -> list[str]:
        """Why builds failed, or lack a patch that a cell needs."""
        builds = (build for host in self.hosts.values() for build in host.builds.values())
        lacking = (why for cell in self.cells if not cell.unsupported for why in self._lacking_patches(cell))
        return list(dict.fromkeys([*(build.broken for build in builds if build.broken), *lacking]))

    def builds_of(self, cell: Cell) -> dict[str, Build]:
        """Those of its stacks and their libraries, by their name without flavour and variant."""
        stacks = {cell.stack_name(side): self.plan.stack(cell, side) for side in SIDES}
        names = [each for name, stack in stacks.items() for each in (stack.build or name, *stack.libraries)]
        return {name: self.builds[cell.build_name(name)] for name in names if cell.build_name(name) in self.builds}

    def _lacking_patches(self, cell: Cell) -> list[str]:
        lacks = {trait: why for build in self.builds_of(cell).values() for trait, why in (build.lacks or {}).items()}
        algorithms = {kind: self.algorithm(cell, kind) for kind in cell.algorithms}
        return [lacks[each] for each in sorted(lacks.keys() & traits.of(cell, algorithms, self.switches.perf))]

    def is_lossy(self, cell: Cell) -> bool:
        return self.block_of(cell).is_lossy

    def is_program(self, cell: Cell, side: str) -> bool:
        """Whether that side is a stack's own program, which reports nothing."""
        return self.plan.stack(cell, side).is_program

    def is_captured(self, part: StoredSlice) -> bool:
        """Without `capture`, the handshakes of a program still are."""
        return self.switches.capture or self.has_programs(part)

    def has_programs(self, part: StoredSlice) -> bool:
        return any(self.plan.has_program(self.cell_of(trial)) for trial in part.planned.trials)

    def timing(self, cell: Cell) -> str:
        return "capture" if self.is_program(cell, "client") else "endpoint"

    def is_quic(self, cell: Cell) -> bool:
        return self.plan.stack(cell, SERVER).is_quic

    def is_alike(self, quic: Cell, tcp: Cell) -> bool:
        """Whether the first is over QUIC and the second over TCP, on one link and alike in each axis that TCP has."""
        own = (axis for axis in self.varied if tcp.axes.get(axis) is not None or axis in LINK_AXES)
        return self.is_quic(quic) and not self.is_quic(tcp) and all(quic.axes.get(a) == tcp.axes.get(a) for a in own)

    @cached_property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(axis for cell in self.cells for axis in cell.axes))

    @cached_property
    def varied(self) -> list[str]:
        """The axes that tell the cells of one stack apart."""
        return [axis for axis in self.plan.swept if axis != IMPL.name]

    @cached_property
    def impls(self) -> list[str]:
        return list(dict.fromkeys(cell.impl for cell in self.cells))

    def reference(self, cell: Cell) -> Cell | None:
        """The other cell that this one is compared with."""
        return None if cell.reference is None or cell.reference == cell.id else self.cells[cell.reference]

    def _distinct_axes(self, cell: Cell) -> list[str]:
        """Among many axes, one that is left alone is not worth its room."""
        if len(self.varied) < 3:
            return self.varied
        shown = [axis for axis in self.varied if cell.axes.get(axis) != DEFAULT]
        if len(self.varied) < _MANY_AXES:
            return shown
        usual = {name: self.measure.own_axes.get(name, axis.default) for name, axis in AXES.items()}
        kept = (*CODE_POINT_KEYS, *(cell.labelled or ()))
        return [axis for axis in shown if axis in kept or cell.axes.get(axis) != usual.get(axis)]

    def describe(self, cell: Cell, names: Sequence[str]) -> str:
        """For a figure or table, with the algorithms' labels."""
        return describe_axes(cell, names, self.manifest.algorithms)

    def variant(self, cell: Cell) -> str:
        """What sets a cell apart from the others of its stacks."""
        return self.describe(cell, self._distinct_axes(cell)) or self.describe(cell, self.measure.subject)

    def title(self, cell: Cell) -> str:
        return f"{self.variant(cell)} on {self.stack_label(cell)}" if len(self.impls) > 1 else self.variant(cell)

    def name(self, cell: Cell) -> str:
        """The same for a message, in the words that a user types."""
        variant = describe_axes(cell, self._distinct_axes(cell)) or describe_axes(cell, self.measure.subject)
        return f"{variant} on {cell.impl}" if len(self.impls) > 1 else variant

    def stack_label(self, cell: Cell) -> str:
        return self.impl_label(cell.impl)

    def impl_label(self, impl: str) -> str:
        return " to ".join(self.stacks[stack].label for stack in impl.split(":"))


def axis_text(axis: str, value: axes.Value) -> str:
    """A value as a user would type it. The papers give the size of a first flight in bytes."""
    if axis in (axes.CERT_DIR.name, axes.SERVICE_CA.name) and value:
        return as_text(Path(*Path(str(value)).parts[-2:]))
    with_unit = axis in AXES and axis != axes.INITIAL_SIZE.name and value is not None
    return as_text(AXES[axis].spelled(value) if with_unit else value)


def describe_axes(
    cell: Cell, names: Sequence[str], algorithms: Mapping[str, Mapping[str, Algorithm]] | None = None
) -> str:
    """With `algorithms`, each has its label."""
    labelled, columns = (cell.labelled or ()) if cell.label else (), cell.columns
    values = {axis: axis_text(axis, columns[axis]) for axis in names if columns.get(axis) is not None}
    for axis, value in values.items():
        if algorithms and axis in AXES and (known := algorithms.get(AXES[axis].catalogue or "", {}).get(value)):
            values[axis] = as_text(known.label)
    if values.get("link") == "direct" and any(part in values for part in LINK_PARAMETERS):
        del values["link"]
    words = {axis: value if axis in CODE_POINT_KEYS else f"{axis}={value}" for axis, value in values.items()}
    label = [as_text(cell.label)] if any(axis in labelled for axis in names) else []
    return ", ".join([*label, *(word for axis, word in words.items() if axis not in labelled)])
