"""Finds the text that can be read as one value and as a list, and refuses it with both spelled out."""

from __future__ import annotations

import re
from collections.abc import Collection
from itertools import pairwise

from ...module_utils.model import values
from ...module_utils.model.errors import UserError

_GAP = re.compile(r"[\s;/:|&]+")


def reads(parse: values.Parser, text: str) -> bool:
    try:
        parse(text)
    except UserError:
        return False
    return True


def check_commas(parse: values.Parser, text: str) -> None:
    """Between digits, a comma may also be a decimal point, or separate thousands. Brackets make it a list."""
    if values.is_bracketed(text):
        return
    for left, right in pairwise(text.split(",")):
        found = re.fullmatch(r"([0-9]+)\s*([A-Za-z%]*)", right.rstrip())
        if not (found and re.fullmatch(r"[0-9]+", left := left.lstrip())):
            continue
        joined = [f"{left}.{right.strip()}"] if found[2] else []
        if len(found[1]) == 3 and len(left) <= 3 and left[0] != "0":
            joined.append(left + right.strip())
        first = left + "B" if reads(parse, left + "B") else left if reads(parse, left) else left + found[2]
        joined = [each for each in joined if reads(parse, each)]
        if joined and reads(parse, first) and reads(parse, right):
            raise UserError(
                f"{left},{right.strip()} can be one value or two. Write {' or '.join(joined)} for one, "
                f"or [{first}, {right.strip()}] for two."
            )


def names(parse: values.Parser, item: str, labels: Collection[str] = ()) -> list[str]:
    """Return the item, or the names in it if they stand apart and can only be a list."""
    words = list(filter(None, _GAP.split(item)))
    if len(words) < 2 or not all(word[0].isalpha() and reads(parse, word) for word in words):
        return [item]
    # ECDSA P-384 is one label, though each of its words is a name.
    if tuple(map(values.letters, words)) in {tuple(map(values.letters, label.split())) for label in labels}:
        return [item]
    for pair in pairwise(words):
        if reads(parse, joined := "+".join(pair)):
            raise UserError(
                f"{item!r} can be a list or one value. Write [{', '.join(pair)}] for the list, or {parse(joined)} "
                "for the two combined."
            )
    return [item] if re.search("[/:|&]", item) else words
