"""Judges how many trials finish, which a median hardly shows."""

from collections.abc import Sequence
from typing import NamedTuple

from . import significance
from .measured import Measured

LEVEL = 0.01
# A rise in the share of unfinished trials that is too large to pass over, although it may be chance.
_DOUBTFUL_RISE = 0.2


class Rise(NamedTuple):
    text: str
    certain: bool


def rise(before: Sequence[Measured], after: Sequence[Measured], cells: int) -> Rise | None:
    """Each side is one cell, measured once or twice. `cells` is how many are judged at once."""
    old, new = (sum(each.count("ok", "failed") for each in side) for side in (before, after))
    if not old or not any(each.count("failed") for each in after) or after[0].cell.expect_failure:
        return None
    broke, breaks = ([reason for each in side for reason in each.broken] for side in (before, after))
    lost, loses = (sum(each.count("failed") for each in side) for side in (before, after))
    # Without loss, no trial fails by chance. But anything can befall a single one.
    if (len(breaks) > 1 and not broke) or significance.more_often(len(broke), old, len(breaks), new) <= LEVEL / cells:
        return Rise(f"{len(breaks)} of {new} trials failed, and {len(broke)} of {old} before: {breaks[0]}", True)
    text = f"{loses} of {new} trials did not finish, and {lost} of {old} before"
    if significance.more_often(lost, old, loses, new) <= LEVEL / cells:
        return Rise(f"{text}.", True)
    if breaks and not broke and len(after) == 1:
        return Rise(f"1 of {new} trials failed, and none before: {breaks[0]}", False)
    return Rise(f"{text}.", False) if loses / new - lost / old >= _DOUBTFUL_RISE else None
