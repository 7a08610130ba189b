"""What sets a cell apart from a default one, in the words with which a recipe says who needs a patch or a part."""

from collections.abc import Mapping

from .axes import AXES
from .records import BUILTIN, Algorithm, Combination
from .values import as_typed


def of(cell: Combination, algorithms: Mapping[str, Algorithm], perf: bool) -> set[str]:
    """`algorithms` are the cell's, by axis. docs/builds.md lists the traits."""
    found = {"perf"} if perf else set()
    for axis in AXES.values():
        if cell[axis] not in (None, axis.default):
            found |= {axis.name, f"{axis.name}={as_typed(cell[axis])}"}
    for name, algorithm in algorithms.items():
        kind = AXES[name].catalogue
        if algorithm.family:
            found.add(f"{kind}={algorithm.family}")
        if cell.providers[name] != BUILTIN:
            found |= {f"{kind}=liboqs", f"{kind}=hybrid"} if algorithm.classical else {f"{kind}=liboqs"}
    return found
