"""Turns values into printable text for messages and CSV."""

import re
from typing import Any

Json = dict[str, Any]
"""This type is for data that has no record class, such as a row of a table or a paper's figures."""

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")
# In locales where semicolons separate fields, a spreadsheet also looks for a formula after each semicolon.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@])')


def as_text(value: Any) -> str:
    """Return one printable line, with booleans as users write them and nothing for an unknown value."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    return _UNPRINTABLE.sub(" ", str(value))


def for_csv(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    return _FORMULA.sub(r"\1'", as_text(value)) if isinstance(value, str) else as_text(value)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: list[str], limit: int = 6) -> str:
    rest = f"; and {len(names) - limit} more" if len(names) > limit else ""
    return "; ".join(names[:limit]) + rest
