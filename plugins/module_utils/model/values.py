"""Parsers for single values. Each takes text, and raises UserError with a message that lacks only the name."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from .errors import UserError, suggestion

Parser = Callable[[str], Any]

_SIZES = {"": 1, "b": 1} | {
    f"{prefix}{infix}b": base**power
    for power, prefix in enumerate("kmgt", start=1)
    for infix, base in (("", 1000), ("i", 1024))
}
_TIMES = {"ms": Fraction(1, 1000), "s": 1, "min": 60, "h": 3600}
_RATE_PREFIXES = {"": 1, "k": 1000}
_SWITCHES = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
_LONGEST_PATH, _LONGEST_NAME = 4095, 255

DEFAULT = "default"
"""The value of an axis that is left alone."""
OFFLOADS = ("gso", "gro", "tso", "uso", "lro", "hwgro")


def as_typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def letters(text: str) -> str:
    """Drop case and punctuation, which never tell two names apart."""
    return "".join(character for character in text.casefold() if character.isalnum())


def is_bracketed(text: str) -> bool:
    return bool(re.fullmatch(r"\[.*\]", text.strip()))


def split(text: str) -> list[str]:
    """Split a comma list. -e leaves the brackets of a YAML list in the text."""
    text = text.strip()
    inner = text[1:-1] if is_bracketed(text) else text
    items = [item.strip().strip("'\"") for item in inner.rstrip().removesuffix(",").split(",")]
    if not all(items):
        raise UserError(f"{text!r} has an empty item." if text else "the value is empty.")
    return items


def choice(names: Iterable[str], aliases: Mapping[str, str] | None = None, listed_in: str | None = None) -> Parser:
    names = list(names)
    known = {letters(spelling): name for spelling, name in [*zip(names, names), *(aliases or {}).items()]}

    def parse(text: str) -> str:
        if letters(text) not in known:
            raise UserError(
                f"unknown value {text!r}.{suggestion(letters(text), names)} All values: {listed_in or ', '.join(names)}"
            )
        return known[letters(text)]

    return parse


def or_default(parse: Parser) -> Parser:
    return lambda text: DEFAULT if text.strip().lower() == DEFAULT else parse(text)


def switch(text: str) -> bool:
    if text.strip().lower() not in _SWITCHES:
        raise UserError(f"{text!r} is neither true nor false.")
    return _SWITCHES[text.strip().lower()]


def count(least: int, most: int) -> Parser:
    def parse(text: str) -> int:
        if not re.fullmatch(r"[0-9]{1,30}", text.strip()) or not least <= int(text) <= most:
            raise UserError(f"{text!r} is not a whole number from {least} to {most}.")
        return int(text)

    return parse


def _quantity(text: str, units: Mapping[str, Any], example: str) -> Fraction:
    # A leading zero is what remains of a thousands separator, as in 1,024.
    match = re.fullmatch(r"((?:0|[1-9][0-9]{0,20})(?:\.[0-9]{1,20})?)\s*([a-z%]*)", text.strip().lower())
    if not match or match[2] not in units:
        raise UserError(f"cannot read {text!r}. Give a number and its unit, as in {example}.")
    return Fraction(match[1]) * Fraction(units[match[2]])


def size(least: int, most: int) -> Parser:
    def parse(text: str) -> int:
        if re.search(r"[0-9]\s*[KMGTkmgt]b$", text) and not text.islower():
            raise UserError(f"{text!r} reads as bits. Sizes are bytes, as in 8GB or 8GiB.")
        value = _quantity(text, _SIZES, "1500, 208KiB, 8GB or 8GiB")
        if value.denominator != 1 or not least <= value <= most:
            raise UserError(f"{text!r} is not a whole number of bytes from {least} to {most}.")
        return int(value)

    return parse


def spelled_size(value: int) -> str:
    units = {"GiB": 2**30, "GB": 10**9, "MiB": 2**20, "MB": 10**6, "KiB": 2**10, "B": 1}
    return next(f"{value // size}{unit}" for unit, size in units.items() if value % size == 0) if value else "0"


def seconds(text: str) -> float:
    value = _quantity(text, _TIMES, "200ms, 30s or 5min")
    if not 0 < value <= 24 * 3600:
        raise UserError(f"{text!r} must be above zero and at most 24h.")
    return float(value)


def share(text: str) -> float:
    value = _quantity(text, {"%": Fraction(1, 100)}, "90%")
    if value > 1:
        raise UserError(f"{text!r} is more than 100%.")
    return float(value)


def rate(least: int, most: int, word: str) -> Parser:
    """Return a parser for a rate such as 500/s, which also accepts `word` in place of a rate."""

    def parse(text: str) -> str:
        if letters(text) == word:
            return word
        number = re.fullmatch(r"([1-9][0-9]{0,20}(?:\.[0-9]{1,3})?)\s*(k?)\s*/\s*s", text.strip().lower())
        value = Fraction(number[1]) * _RATE_PREFIXES[number[2]] if number else None
        if value is None or not least <= value <= most:
            raise UserError(f"{text!r} is neither {word} nor a rate from {least}/s to {most}/s, as in 500/s.")
        return f"{float(value):f}".rstrip("0").rstrip(".") + "/s"

    return parse


def margin(text: str) -> float:
    value = _quantity(text, {"%": Fraction(1, 100)}, "10%")
    if not Fraction(1, 1000) <= value <= 10:
        raise UserError(f"{text!r} is not from 0.1% to 1000%.")
    return float(value)


def precision(text: str) -> float | None:
    if letters(text) in ("off", "none", "false"):
        return None
    value = _quantity(text, {"%": Fraction(1, 100)}, "2%")
    if not Fraction(1, 10_000) <= value <= Fraction(1, 2):
        raise UserError(f"{text!r} is not from 0.01% to 50%.")
    return float(value)


def spelled_seconds(seconds: float) -> str:
    """Return a rough duration."""
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


@dataclass(frozen=True)
class Quantity:
    """A parser for an axis whose values keep their unit. Calling it gives the one spelling of a value."""

    units: Mapping[str, int]
    """The size of each unit, with the largest unit first."""
    example: str
    least: int
    most: int

    def number(self, text: str) -> float:
        return float(_quantity(text, {unit.lower(): size for unit, size in self.units.items()}, self.example))

    def __call__(self, text: str) -> str:
        value = self.number(text)
        if not self.least <= value <= self.most:
            raise UserError(f"{text!r} is not from {self._spelled(self.least)} to {self._spelled(self.most)}.")
        return self._spelled(value)

    def _spelled(self, value: float) -> str:
        unit = next((unit for unit, size in self.units.items() if value and value % size == 0), [*self.units][-1])
        return f"{value / self.units[unit]:f}".rstrip("0").rstrip(".") + unit


def offloads(text: str) -> str:
    names = [DEFAULT, "none", *OFFLOADS]
    # YAML turns an unquoted `off` into false.
    named = set(map(choice(names, {"off": "none", "false": "none"}), text.split("+")))
    if len(named) > 1 and not named <= set(OFFLOADS):
        raise UserError(f"in {text!r}, only features can be joined by +.")
    return "+".join(name for name in names if name in named)


def variant(text: str) -> str:
    name = text.strip().lower().replace("-", "_")
    if not re.fullmatch(r"[a-z0-9][a-z0-9_.]{0,39}", name):
        raise UserError(f"{text!r} is not a name for a variant. Use up to 40 letters, digits, dots and underscores.")
    return name


def path(text: str) -> str:
    """Return the text if it can be a path. Real names have no-break spaces and joiners, so those are allowed."""
    if not text.strip() or any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text):
        raise UserError(f"{text!r} is not a usable path.")
    if len(text.encode()) > _LONGEST_PATH or any(len(name.encode()) > _LONGEST_NAME for name in text.split("/")):
        raise UserError(f"{text[:60]!r}... is longer than a path, or a name in it, can be.")
    try:
        Path(text).expanduser()
    except RuntimeError:
        raise UserError(f"{text!r} begins with the home of no user. For a name with a tilde, write ./{text}") from None
    return text


def cpus(text: str) -> list[int]:
    return [count(0, 8191)(item) for item in split(text)]
