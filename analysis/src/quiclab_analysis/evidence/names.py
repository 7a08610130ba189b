"""Names cells, so that two different cells of a run or a study never have the same name."""

from collections import Counter
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from functools import cached_property, partial
from itertools import count
from pathlib import PurePosixPath

from ..model import axes, peers
from ..model.axes import (
    AXES,
    CERT_DIR,
    CIPHER,
    CODE_POINT_KEYS,
    LIBOQS,
    LINK,
    LINK_PARAMETERS,
    PROTOCOL,
    SERVICE,
    SERVICE_CA,
)
from ..model.axis import Value
from ..model.impairments import IMPAIRMENTS, RATE, TRACE
from ..model.offers import OFFERS
from ..model.records import BUILTIN, Cell, Manifest
from ..model.values import DEFAULT
from . import providers
from .text import as_text

LINK_AXES = (LINK.name, *LINK_PARAMETERS)
SET_WHEN_EMPTY = (*LINK_PARAMETERS, LIBOQS.name, CERT_DIR.name, SERVICE.name, SERVICE_CA.name)
"""On these axes, an empty value is a condition of its own. On any other, it means that the axis does not apply."""

_PATHS = (CERT_DIR.name, SERVICE_CA.name, TRACE.name)
_CHAIN_AXES = (axes.SIG.name, axes.CHAIN.name, axes.ISSUER_SIG.name, axes.ROOT_SIG.name)
_WITHOUT_EMULATION = {impairment.name: impairment.when_off for impairment in IMPAIRMENTS}
_FEW_AXES, _MANY_AXES = 3, 5


def axis_text(axis: str, value: Value) -> str:
    """Return a value as a user would type it. `initial_size` stays in bytes, as in the papers."""
    if axis in _PATHS and value:
        return _tail(str(value), 2)
    with_unit = axis in AXES and axis != axes.INITIAL_SIZE.name and value is not None
    return as_text(AXES[axis].spelled(value) if with_unit else value)


def _tail(path: str, parts: int) -> str:
    return as_text(PurePosixPath(*PurePosixPath(path).parts[-parts:]))


def recorded(cell: Cell, axis: str) -> Value:
    """Return the cell's value, even if its run predates the axis. An option of one library is unknown then."""
    if axis in cell.axes or axis not in AXES or is_for_one_library(axis):
        return cell.axes.get(axis)
    return AXES[axis].when_absent


def is_for_one_library(axis: str) -> bool:
    option = AXES[axis].option if axis in AXES else None
    return bool(option and option.for_one_library)


def is_direct(cell: Cell) -> bool:
    """Return whether nothing was asked of the cell's link."""
    return cell[LINK] == LINK.default and not any(map(cell.axes.get, LINK_PARAMETERS))


def _follows(cell: Cell, axis: str) -> bool:
    return axis in AXES and bool(AXES[axis].follows) and recorded(cell, axis) == DEFAULT


def _ambiguous(texts: Mapping[Cell, Hashable], identity: Callable[[Cell], Hashable]) -> list[Cell]:
    """Return the cells whose text is also that of a cell with another identity."""
    meanings = Counter(text for text, _ in {(text, identity(cell)) for cell, text in texts.items()})
    return [cell for cell, text in texts.items() if meanings[text] > 1]


class Names:
    """Names cells by the axes that are `varied` among them.

    With `typed`, a name has the words that a user types, and otherwise it has the algorithms' labels.
    """

    def __init__(self, manifests: Mapping[Cell, Manifest], varied: Sequence[str]) -> None:
        self._manifests = manifests
        self._columns = {cell: cell.columns for cell in manifests}
        self._extents = {cell: providers.extent(manifest, cell) for cell, manifest in manifests.items()}
        self._axes = list(dict.fromkeys(axis for cell in manifests for axis in cell.axes))
        self._descriptions: dict[tuple[tuple[str, ...], bool, bool], dict[Cell, str]] = {}
        self._variants: dict[bool, dict[Cell, str]] = {}
        self._has_stacks = len({cell.impl for cell in manifests}) > 1
        self.varied = self._completed(varied)
        """These axes tell the cells of one stack in one run apart."""

    def value(self, cell: Cell, axis: str) -> Hashable:
        """Return a cell's value on an axis. For liboqs, that includes which algorithms the cell takes from it."""
        if axis == LIBOQS.name:
            return self._plain_value(cell, axis), self._extents[cell]
        return self._plain_value(cell, axis)

    def _plain_value(self, cell: Cell, axis: str) -> Value:
        if axis == PROTOCOL.name:
            return self._manifests[cell].plan.protocol(cell).name
        if axis in cell.axes or recorded(cell, axis) is None:
            return self._columns[cell].get(axis)
        return None if axis in peers.own_axes(cell.axes) else AXES[axis].in_effect(cell.axes)

    def _completed(self, varied: Sequence[str]) -> list[str]:
        """Return the varied axes, and any further axis that is needed to tell two cells apart."""
        found = list(varied)
        for axis in (axis for axis in self._axes if axis not in varied):
            places = {cell: self._place(cell, found) for cell in self._manifests}
            if len(set(places.values())) == len(places):
                break
            if _ambiguous(places, partial(self.value, axis=axis)):
                found.append(axis)
        return found

    def _place(self, cell: Cell, names: Sequence[str]) -> Hashable:
        return id(self._manifests[cell]), cell.impl, *(self.value(cell, axis) for axis in names)

    @cached_property
    def _replaced_axes(self) -> dict[str, set[str]]:
        """Return the axes that each label replaces in a name. All cells with that label must agree on them."""
        by_label: dict[str, list[Cell]] = {}
        for cell in self._manifests:
            if cell.label:
                by_label.setdefault(as_text(cell.label), []).append(cell)
        replaced = {}
        for label, cells in by_label.items():
            labelled = set.intersection(*(set(cell.labelled or ()) for cell in cells))
            replaced[label] = {axis for axis in labelled if self._agree(cells, axis)}
        return replaced

    def _agree(self, cells: Sequence[Cell], axis: str) -> bool:
        return len({self.value(cell, axis) for cell in cells if self._has_use(cell, axis)}) <= 1

    def _has_use(self, cell: Cell, axis: str) -> bool:
        return axis in SET_WHEN_EMPTY or self._plain_value(cell, axis) is not None

    @cached_property
    def _paths(self) -> dict[str, str]:
        """Return each path shortened to as many last parts as tell it from the others, and to at least two."""
        paths = {str(path) for cell in self._manifests for axis in _PATHS if (path := self._plain_value(cell, axis))}
        short: dict[str, str] = {}
        for parts in count(2):
            uses = Counter(_tail(path, parts) for path in paths)
            for path in paths - set(short):
                if uses[_tail(path, parts)] == 1 or parts >= len(PurePosixPath(path).parts):
                    short[path] = _tail(path, parts)
            if len(short) == len(paths):
                break
        return short

    @cached_property
    def _has_several_signatures(self) -> bool:
        return len({self._plain_value(cell, axes.SIG.name) for cell in self._manifests} - {None}) > 1

    def text(self, cell: Cell, axis: str) -> str:
        """Return the cell's value as it is typed, with enough of a path to tell it from the others."""
        value = self._plain_value(cell, axis)
        return self._paths[str(value)] if axis in _PATHS and value else axis_text(axis, value)

    def _word(self, cell: Cell, axis: str, typed: bool) -> str:
        manifest, value = self._manifests[cell], self._plain_value(cell, axis)
        if axis == LIBOQS.name:
            return self._liboqs_word(cell)
        if value is None:
            return self._word_for_empty(cell, axis)
        if axis == CIPHER.name and value == DEFAULT:
            return "cipher=default" if typed else "any cipher"
        text = self.text(cell, axis)
        if not typed and axis in AXES and (known := manifest.algorithms.get(AXES[axis].catalogue or "", {}).get(text)):
            text = as_text(known.label)
        return text if axis in CODE_POINT_KEYS and text not in OFFERS else f"{axis}={text}"

    def _liboqs_word(self, cell: Cell) -> str:
        if releases := providers.releases(cell):
            return f"liboqs={releases}{self._extents[cell]}"
        if self._plain_value(cell, LIBOQS.name) == BUILTIN:
            return f"liboqs={BUILTIN}"
        return "without liboqs" if providers.could_be_liboqs(self._manifests[cell], cell) else ""

    def _word_for_empty(self, cell: Cell, axis: str) -> str:
        if axis in _WITHOUT_EMULATION:
            return f"{axis}={_WITHOUT_EMULATION[axis]}"
        return peers.words_for_empty(cell.axes).get(axis, "")

    def _words(self, cell: Cell, names: Sequence[str], typed: bool, in_contrast: bool = False) -> list[str]:
        """Return a word for each axis. A link's missing parameters are named only `in_contrast` to another cell."""
        shown = list(names)
        if CERT_DIR.name in names:
            # A directory's name does not say what is in it, so the axes that describe its chain follow that name.
            decided = [axis for axis in _CHAIN_AXES if axis in names]
            if axes.SIG.name not in names and self._has_several_signatures and not in_contrast:
                decided.insert(0, axes.SIG.name)
            shown = [axis for axis in shown if axis not in decided]
            after = shown.index(CERT_DIR.name) + 1
            shown[after:after] = decided
        if TRACE.name in names and cell[TRACE]:
            # The rate is only the trace's mean.
            shown = [axis for axis in shown if axis != RATE.name]
        emulated = [axis for axis in names if axis in LINK_PARAMETERS and self._plain_value(cell, axis) is not None]
        if not in_contrast and (emulated or LINK.name in names):
            shown = [axis for axis in shown if axis in emulated or axis not in LINK_PARAMETERS]
        if emulated and cell[LINK] == LINK.default:
            shown = [axis for axis in shown if axis != LINK.name]
        return list(filter(None, (self._word(cell, axis, typed) for axis in shown)))

    def _brief(self, cell: Cell, names: Sequence[str], typed: bool, in_contrast: bool = False) -> str:
        """Return a short name, which uses the cell's label if `names` has all the axes that the label replaces.

        `in_contrast` to another cell, one of those axes is enough.
        """
        label = as_text(cell.label)
        replaced = self._replaced_axes.get(label, set())
        is_asked = bool(label) and not set(names).isdisjoint(cell.labelled or ())
        telling = [axis for axis in names if in_contrast or not self._goes_without_saying(cell, axis)]
        if is_asked and (in_contrast or replaced.intersection(self.varied) <= set(names)):
            others = [axis for axis in telling if axis not in replaced]
            return ", ".join([label, *self._words(cell, others, typed, in_contrast)])
        return ", ".join(self._words(cell, telling, typed, in_contrast) or self._words(cell, names, typed, in_contrast))

    def _goes_without_saying(self, cell: Cell, axis: str) -> bool:
        """Return whether the cell lacks an impairment whose absence has no better word than `default`."""
        return _WITHOUT_EMULATION.get(axis) == DEFAULT and self._plain_value(cell, axis) is None

    def _in_full(self, cell: Cell, names: Sequence[str]) -> str:
        """Return a name that no label or abbreviation can make ambiguous."""
        words = {axis: as_text(self._plain_value(cell, axis)) for axis in names if self._has_use(cell, axis)}
        if LIBOQS.name in words:
            words[LIBOQS.name] += self._extents[cell]
        label = [as_text(cell.label)] if cell.label else []
        return ", ".join([*label, *(f"{axis}={text or 'none'}" for axis, text in words.items())])

    def describe(self, cell: Cell, names: Sequence[str], typed: bool = False) -> str:
        """Return what the cell has for these axes. Cells that differ in any of them get different words."""
        return self._described(names, typed, in_contrast=False)[cell]

    def _described(self, names: Sequence[str], typed: bool, in_contrast: bool) -> dict[Cell, str]:
        if (key := (tuple(names), typed, in_contrast)) not in self._descriptions:
            briefs = {cell: self._brief(cell, names, typed, in_contrast) for cell in self._manifests}
            self._descriptions[key] = self._unambiguous(briefs, names)
        return self._descriptions[key]

    def _unambiguous(self, briefs: dict[Cell, str], names: Sequence[str]) -> dict[Cell, str]:
        """Spell ambiguous names out. Two stacks may share a name across an axis that one of them does not have."""
        on_stacks = {cell: (cell.impl, text) for cell, text in briefs.items()}
        unclear = _ambiguous(on_stacks, lambda cell: tuple(self.value(cell, axis) for axis in names))
        for axis in names:
            using = {cell: text for cell, text in briefs.items() if self._has_use(cell, axis)}
            unclear += _ambiguous(using, partial(self.value, axis=axis))
        return briefs | {cell: self._in_full(cell, names) for cell in unclear}

    def _axes_to_name(self, cell: Cell) -> list[str]:
        """Return the axes for the cell's name. If many are varied, those at their default are left out."""
        if len(self.varied) < _FEW_AXES:
            return self.varied
        always = (PROTOCOL.name, *(cell.labelled or ()))
        shown = [axis for axis in self.varied if recorded(cell, axis) != DEFAULT or axis in always]
        if len(self.varied) < _MANY_AXES:
            return shown
        own = self._manifests[cell].plan.scenario.own_axes
        usual = {name: own.get(name, axis.default) for name, axis in AXES.items()} | dict.fromkeys(LINK_PARAMETERS)
        kept = (*CODE_POINT_KEYS, CERT_DIR.name, SERVICE.name, *always)
        return [axis for axis in shown if axis in kept or recorded(cell, axis) != usual.get(axis)]

    def variant(self, cell: Cell, typed: bool = False) -> str:
        """Return what sets a cell apart from the others of its stacks, or else what it measures."""
        if typed not in self._variants:
            briefs = {
                other: self._brief(other, self._axes_to_name(other), typed) or self.subject(other, typed)
                for other in self._manifests
            }
            self._variants[typed] = self._numbered(self._unambiguous(briefs, self.varied))
        return self._variants[typed][cell]

    def subject(self, cell: Cell, typed: bool = False) -> str:
        """Return the algorithms that the cell's measure is about."""
        return ", ".join(self._words(cell, self._manifests[cell].plan.scenario.subject, typed))

    def _numbered(self, texts: dict[Cell, str]) -> dict[Cell, str]:
        """Add the cell's number to names that are still alike, as when two URLs differ only in a hidden secret."""
        places = {cell: (id(self._manifests[cell]), cell.impl, text) for cell, text in texts.items()}
        return texts | {cell: f"{texts[cell]} (cell {cell.id})" for cell in _ambiguous(places, lambda cell: cell.id)}

    def title(self, cell: Cell) -> str:
        return f"{self.variant(cell)} on {self.impl_label(cell.impl)}" if self._has_stacks else self.variant(cell)

    def typed_title(self, cell: Cell) -> str:
        """Return the title in the words that a user types, which are also those of a stack's file."""
        variant = self.variant(cell, typed=True)
        return f"{variant} on {cell.impl}" if self._has_stacks else variant

    def line(self, cell: Cell, along: Collection[str]) -> str:
        """Return the name of the cells that differ from this one only along these axes."""
        others = self.describe(cell, [axis for axis in self.varied if axis not in along])
        return ", ".join(filter(None, [self.impl_label(cell.impl), others]))

    @cached_property
    def _stack_labels(self) -> dict[str, str]:
        """Return each stack's label, with its name added if a user's stack has the same label as another."""
        manifests = {id(manifest): manifest for manifest in self._manifests.values()}.values()
        labels = {name: stack.label for manifest in manifests for name, stack in manifest.plan.stacks.items()}
        uses = Counter(labels.values())
        return {name: label if uses[label] == 1 else f"{label} ({name})" for name, label in labels.items()}

    def impl_label(self, impl: str) -> str:
        return " to ".join(self._stack_labels[stack] for stack in impl.split(":"))

    def differences(self, cell: Cell, other: Cell) -> list[str]:
        """Return every axis in which two cells differ, whether it was swept or follows from one that was."""
        return [axis for axis in dict.fromkeys([*self.varied, *self._axes]) if self._differ(cell, other, axis)]

    def _differ(self, cell: Cell, other: Cell, axis: str) -> bool:
        if axis == LIBOQS.name:
            # Another algorithm comes with its own release, which `liboqs_clause` names.
            is_swept = axis in self.varied and self.value(cell, axis) != self.value(other, axis)
            return is_swept or not providers.have_same_code(cell, other)
        if axis == PROTOCOL.name and axis not in self.varied and cell[PROTOCOL] == other[PROTOCOL]:
            # Each stack speaks its own protocol, so the stack's name says it all.
            return False
        if self.value(cell, axis) == self.value(other, axis) or (_follows(cell, axis) and _follows(other, axis)):
            return False
        if self._has_use(cell, axis) and self._has_use(other, axis):
            return True
        is_usual = axis in AXES and AXES[axis].default in (recorded(cell, axis), recorded(other, axis))
        return axis in self.varied or axis in CODE_POINT_KEYS or not is_usual

    def reference_name(self, cell: Cell, reference: Cell) -> str:
        """Return a name for the reference that has everything in which it differs from the cell. It is never empty."""
        differing = self.differences(cell, reference)
        names_direct_link = is_direct(reference) and not set(differing).isdisjoint(LINK_PARAMETERS)
        if names_direct_link:
            differing = [axis for axis in differing if axis not in LINK_AXES]
        elif LINK.name in differing and sum(axis in LINK_PARAMETERS for axis in differing) > _FEW_AXES:
            # So many numbers would bury the link's name, which stands for all that were not swept.
            differing = [axis for axis in differing if axis in self.varied or axis not in LINK_PARAMETERS]
        if as_text(reference.label) == as_text(cell.label):
            words = self._words(reference, differing, typed=False, in_contrast=True)
        else:
            words = [self._described(differing, typed=False, in_contrast=True)[reference]]
        if names_direct_link:
            words.append("the direct link")
        variant = ", ".join(filter(None, words))
        stack = self.impl_label(reference.impl) if reference.impl != cell.impl else ""
        return " on ".join(filter(None, [variant, stack])) or self.variant(reference)

    def liboqs_clause(self, cell: Cell, reference: Cell | None = None) -> str:
        """Return the end of a sentence about the cell, which names any liboqs that it or its reference uses."""
        own = providers.in_words(self._manifests[cell], cell)
        theirs = providers.in_words(self._manifests[reference], reference) if reference else ""
        if not theirs:
            return f", with {own}" if own else ""
        if not own:
            return f", with {theirs} in the reference"
        return f", both with {own}" if own == theirs else f", with {own} and in the reference {theirs}"
