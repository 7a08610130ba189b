"""Bounds what a YAML file holds once its aliases are written out, which its size alone does not."""

from typing import Any, NamedTuple

from . import limits
from .errors import UserError

MOST_VALUES = 500_000
DEEPEST = 100
LONGEST_VALUE = 100_000


class _Extent(NamedTuple):
    values: int
    characters: int
    levels: int


class Bounded:
    """A mixin that goes before a PyYAML loader, and stops it at the line where a bound is passed.

    The controller and the analysis share it here, where PyYAML itself cannot be imported.
    """

    def __init__(self, stream: object) -> None:
        super().__init__(stream)  # type: ignore[call-arg]
        # These are the methods of the loader that follows this mixin, whose type cannot be named without PyYAML.
        self._loader: Any = super()
        self._anchored: dict[int, tuple[object, _Extent]] = {}
        self._values = self._characters = self._level = self._deepest = 0

    def compose_node(self, parent: object, index: object) -> Any:
        event = self._loader.peek_event()
        line = event.start_mark.line + 1
        before = _Extent(self._values, self._characters, self._deepest)
        self._level += 1
        self._deepest = self._level
        self._check(line)
        node = self._loader.compose_node(parent, index)
        # Of the events that begin a node, only an alias has no tag.
        if hasattr(event, "tag"):
            self._add(_own_extent(node, line))
            if event.anchor:
                levels = self._deepest - self._level + 1
                extent = _Extent(self._values - before.values, self._characters - before.characters, levels)
                # The node is kept, so that no other gets its id.
                self._anchored[id(node)] = (node, extent)
        elif id(node) in self._anchored:
            self._add(self._anchored[id(node)][1])
        else:
            raise UserError(f"line {line}: *{event.anchor} is inside the value that it names, which would never end.")
        self._check(line)
        self._level -= 1
        self._deepest = max(self._deepest, before.levels)
        return node

    def _add(self, extent: _Extent) -> None:
        self._values += extent.values
        self._characters += extent.characters
        self._deepest = max(self._deepest, self._level + extent.levels - 1)

    def _check(self, line: int) -> None:
        if self._deepest > DEEPEST:
            raise UserError(f"line {line}: lists and mappings are nested here beyond the limit of {DEEPEST} levels.")
        if self._values > MOST_VALUES or self._characters > limits.YAML.size:
            raise UserError(
                f"line {line}: with its aliases written out, the file passes the limit of {MOST_VALUES} values or "
                f"{limits.YAML.size} characters here. Use fewer aliases, or split the file."
            )


def _own_extent(node: Any, line: int) -> _Extent:
    """Return what a node adds to its children."""
    characters = len(node.value) if isinstance(node.value, str) else 0
    if characters > LONGEST_VALUE:
        raise UserError(f"line {line}: this value is longer than the limit of {LONGEST_VALUE} characters.")
    return _Extent(1, characters, 1)
