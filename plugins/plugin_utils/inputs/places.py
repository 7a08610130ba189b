"""Splits a list of paths or URLs, which may themselves have commas, quotes, brackets and spaces."""

from __future__ import annotations

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils.model import values
from ...module_utils.model.axes import NONE
from ...module_utils.model.errors import UserError
from ...module_utils.model.urls import without_secrets

_LONGEST_NAME = 255
_ITEM = re.compile(r"""\s*(?:"([^"]*)"\s*|'([^']*)'\s*|([^,]*))(?:,|\Z)""")
_URL_START = rf"(?:\w+://|{NONE}\s*(?:,|\Z))"
# -e takes the outer quotes from 'URL','URL', and leaves those in the middle.
_BETWEEN_URLS = re.compile(rf"""(?:",\s*"|',\s*'|,\s*)(?={_URL_START})|,\s+(?=\S)""", re.IGNORECASE)
_BEFORE_ANOTHER_URL = re.compile(
    r"""[\s;|]['"*-]?(?=https://)|,(?=www\.|(?:[a-z0-9-]+\.)+[a-z]{2,}(?::[0-9]+|/))""", re.IGNORECASE
)


class Whole(str):
    """An item of a list in YAML or JSON. It is one place, whatever characters it has."""

    __slots__ = ()


class _Reading(NamedTuple):
    """One way of reading the start of a text as paths. It is a linked list, so that readings share their starts."""

    last: str
    before: _Reading | None

    def paths(self) -> list[str]:
        found, way = [], self
        while way.before:
            found.append(way.last)
            way = way.before
        return found[::-1]


def paths(text: str, base: Path) -> list[str]:
    """Return the paths that a text names, each joined to `base`. What exists decides which commas separate."""
    if isinstance(text, Whole):
        found: Sequence[str] = [text]
    elif values.is_bracketed(text):
        found = _bracketed_paths(text, base)
    else:
        found = _only_reading(text, _readings(text, base), base)
    return [NONE if _is_none(item) else str(_joined(base, values.path(item))) for item in found]


def urls(text: str) -> list[str]:
    """Return the URLs in a text. A comma separates only before another URL, a space or `none`."""
    if isinstance(text, Whole):
        may_be_several = re.search(r"\s\S?https://", text.strip())
        return [_one_url(text) if may_be_several else text]
    text = text.strip()
    if values.is_bracketed(text):
        return [url for item in _items(text[1:-1]) for url in urls(Whole(item))]
    if text.startswith(("'", '"')):
        return urls(f"[{text}]")
    if re.match(r"-\s*https://", text):
        raise _url_list_error(text)
    items = [item.strip() for item in _BETWEEN_URLS.split(text)]
    if len(items) > 1:
        items[-1] = items[-1].removesuffix(",")
    elif text.endswith(","):
        raise _two_url_readings(text, [text[:-1]])
    # A query may itself hold a list of URLs, as in ?mirrors=https://a/,https://b/
    if any("://" in item.partition("?")[2] for item in items[:-1]):
        raise _two_url_readings(text, items)
    return [_one_url(item) for item in items]


def _one_url(text: str) -> str:
    if found := _BEFORE_ANOTHER_URL.search(text):
        first, rest = text[: found.start()].rstrip("-*;| \n"), text[found.end() :]
        raise _two_url_readings(text, [first, rest if "://" in rest else f"https://{rest}"])
    return text


def _url_list_error(text: str) -> UserError:
    listed = _as_list([without_secrets(url) for url in re.findall(r"https://\S*", text)])
    return UserError(f"a dash begins an item only in a file, with a space after it. Write {listed}.")


def _two_url_readings(text: str, items: Sequence[str]) -> UserError:
    one = without_secrets(re.sub(r"\s", "%20", text))
    several = [without_secrets(item) for item in items]
    return UserError(f"this can be one URL or a list. Write {_as_list([one])} for the one, or {_as_list(several)}.")


def _as_list(items: Sequence[str]) -> str:
    return json.dumps(list(items), ensure_ascii=False)


def _items(inner: str) -> list[str]:
    """Split what stands in brackets, where every comma separates unless it is in quotes."""
    found: list[str] = []
    with contextlib.suppress(ValueError, RecursionError):
        from_json = json.loads(f"[{inner}]")
        if all(isinstance(item, str) for item in from_json):
            found = from_json
    inner = inner.rstrip()
    position = len(inner) if found else 0
    while position < len(inner):
        match = _ITEM.match(inner, position)
        if not match:
            raise AssertionError("match is missing")
        found.append(match[1] or match[2] or (match[3] or "").strip())
        position = match.end()
    if not found or not all(found):
        raise UserError("the list has an empty item." if found else "the list is empty.")
    return found


def _bracketed_paths(text: str, base: Path) -> Sequence[str]:
    """Return the paths in a text in brackets, which is either a list or one path with brackets in its name."""
    try:
        items = _items(text.strip()[1:-1])
    except UserError:
        if _exists(base, text):
            return [text]
        raise
    if not _exists(base, text):
        return items
    if all(_exists(base, item) for item in items):
        raise _two_path_readings(text, [text], items)
    return [text]


def _only_reading(text: str, readings: Sequence[Sequence[str]], base: Path) -> Sequence[str]:
    if len(readings) > 1:
        raise _two_path_readings(text, *readings)
    if readings:
        return readings[0]
    words = [word for word in (word.lstrip("-").rstrip(";") for word in text.split()) if word]
    if words and words != [text] and all(_exists(base, word) for word in words):
        raise UserError(
            f"{_joined(base, text)} does not exist. For a list, write {_as_list(words)}, or in a file begin each "
            "line with a dash and a space."
        )
    if "," not in text:
        return [text]
    items = [item.strip(" '\"") for item in _items(text)]
    missing = next((item for item in items if not _exists(base, item)), items[0])
    raise UserError(
        f"as one path, {_joined(base, text)} does not exist, and as a list, {_joined(base, missing)} does not."
    )


def _two_path_readings(text: str, one: Sequence[str], other: Sequence[str]) -> UserError:
    return UserError(
        f"{text!r} can be read in two ways, and the paths of both exist. Write {_as_list(one)} or {_as_list(other)}."
    )


def _readings(text: str, base: Path) -> list[list[str]]:
    """Return up to two ways of cutting a text at its commas so that every part exists."""
    pieces = text.split(",")
    # The readings are indexed by the number of pieces that they cover.
    ways: list[list[_Reading]] = [[] for __ in range(len(pieces) + 1)]
    ways[0].append(_Reading("", None))
    for start in range(len(pieces)):
        if not ways[start]:
            continue
        for end, path in _paths_from(pieces, start, base):
            ways[end] += [_Reading(path, way) for way in ways[start]]
            del ways[end][2:]
    # A list may end in a comma.
    ends = [len(pieces)] if pieces[-1].strip() or len(pieces) == 1 else [len(pieces), len(pieces) - 1]
    return [way.paths() for end in ends for way in ways[end]][:2]


def _paths_from(pieces: Sequence[str], start: int, base: Path) -> Iterator[tuple[int, str]]:
    """Yield each existing path that begins with this piece, after the number of the piece that follows it."""
    for end in range(start + 1, len(pieces) + 1):
        typed = ",".join(pieces[start:end])
        spellings = list(dict.fromkeys([typed, typed.strip(), typed.strip().strip("'\"")]))
        if path := next((spelling for spelling in spellings if _exists(base, spelling)), None):
            yield end, path
        # No longer text can be a path once the folder is missing, or the name is too long for any file system.
        folders = [spelling.rpartition("/") for spelling in (*spellings, typed.lstrip(" '\""))]
        if not any(
            len(name) < _LONGEST_NAME and _exists(base, folder + slash or ".") for folder, slash, name in folders
        ):
            return


def _is_none(item: str) -> bool:
    return item.strip().lower() == NONE


def _joined(base: Path, item: str) -> Path:
    try:
        return base / Path(item).expanduser()
    except (RuntimeError, ValueError):
        return base / item


def _exists(base: Path, item: str) -> bool:
    return _is_none(item) or (bool(item) and os.path.lexists(_joined(base, item)))
