"""Says whose code ran a cell's algorithms, which the cell's axes do not always show."""

from ..model.axes import LIBOQS, VARIANT
from ..model.records import Cell, Manifest
from ..model.values import DEFAULT
from .text import as_text

Loaded = tuple[tuple[str, str, str], ...]
"""Each entry has the side, the axis and the provider of an algorithm that comes from liboqs."""


def from_liboqs(cell: Cell) -> Loaded:
    return tuple(
        (side, axis, provider)
        for side in cell.stack_names
        for axis, provider in sorted(cell.loads.get(side, {}).items())
        if provider.startswith(LIBOQS.name)
    )


def could_be_liboqs(manifest: Manifest, cell: Cell) -> list[str]:
    """Return the axes whose algorithm liboqs has, whoever provides it in this cell."""
    return [axis for axis in cell.algorithms if manifest.algorithm(cell, axis).provider == LIBOQS.name]


def replaces_own_code(manifest: Manifest, cell: Cell) -> bool:
    """Return whether liboqs runs an algorithm that the TLS library has itself."""
    stacks = manifest.plan.stacks_of(cell)
    return any(stacks[side].has_own(cell.algorithms[axis]) for side, axis, _ in from_liboqs(cell))


def keeps_liboqs(manifest: Manifest, cell: Cell) -> bool:
    """Return whether a night took from liboqs what a plan of the same command would take from BoringSSL."""
    plan = manifest.plan
    loaded = [
        axis in cell.loads[side]
        for side, stack in plan.stacks_of(cell).items()
        for axis, algorithm in cell.algorithms.items()
        if algorithm in stack.builtin
    ]
    return DEFAULT in plan.departures.get(LIBOQS.name, [DEFAULT]) and bool(loaded) and all(loaded)


def have_same_code(first: Cell, second: Cell) -> bool:
    """Return whether each algorithm that both cells have comes from the same code in both."""
    shared = {axis for axis, name in first.algorithms.items() if second.algorithms.get(axis) == name}

    def loaded(cell: Cell) -> Loaded:
        return tuple((side, axis, provider) for side, axis, provider in from_liboqs(cell) if axis in shared)

    return loaded(first) == loaded(second)


def releases(cell: Cell) -> str:
    """Return the cell's releases of liboqs, as in 0.8.0+0.13.0, or nothing."""
    return "+".join(dict.fromkeys(provider.partition(" ")[2] for _, _, provider in from_liboqs(cell)))


def extent(manifest: Manifest, cell: Cell) -> str:
    """Return what liboqs is used for, as in " for ML-KEM-768", or nothing if it is used wherever it can be."""
    sides: dict[str, list[str]] = {axis: [] for axis in could_be_liboqs(manifest, cell)}
    for side, axis, _ in from_liboqs(cell):
        sides.setdefault(axis, []).append(side)
    if not any(sides.values()) or all(len(loading) == len(cell.stack_names) for loading in sides.values()):
        return ""
    uses = []
    for axis, loading in sides.items():
        label = as_text(manifest.algorithm(cell, axis).label)
        if loading:
            uses.append(label if len(loading) == len(cell.stack_names) else f"the {loading[0]}'s {label}")
    return f" for {' and '.join(dict.fromkeys(uses))}"


def in_words(manifest: Manifest, cell: Cell) -> str:
    """Return which liboqs a cell uses and for what, or nothing if it uses none."""
    if not from_liboqs(cell):
        return ""
    which = releases(cell)
    if source := manifest.plan.sources.get(cell[VARIANT], {}).get(LIBOQS.name):
        # A user's source tree of liboqs may be of any release.
        which += f" replaced by the tree {as_text(source.get('commit') or source.get('sha256'))[:12]}".rstrip()
    return f"liboqs {which}{extent(manifest, cell)}"
