"""Gives a call stack its category and its library, by the built-in rules and a user's own."""

import fnmatch
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from ...model import limits
from ...model.errors import UserError
from ...model.yaml_bounds import Bounded

UNCATEGORIZED = "uncategorized"
CATEGORIES = (
    *("packet_protection", "header_protection", "key_exchange", "signature", "tls_other"),
    *("packet_io", "file_io", "connection", "harness", UNCATEGORIZED),
)
OTHER_LIBRARY = "other"
_SHARED = ("symbols", "key_exchange", "signature")
_NAMED_BY_CATEGORY = ("within", "own", "without_caller")
_NAMED = (*_NAMED_BY_CATEGORY, "libraries", "components")
_LISTS = ("helpers", "foreign")
_COMMON = Path(__file__).with_name("attribution.yml")
# This is a symlink to the collection's roles. The dot in its name keeps setuptools from seeing packages there.
_ROLES = Path(__file__).with_name("roles.d")


class _Frame(NamedTuple):
    within: str | None
    own: str | None
    library: str | None
    helper: bool


class Attribution(NamedTuple):
    category: str
    library: str
    culprit: str
    """The frame that decided the category, or that no rule matches."""


class Rules:
    def __init__(self, extra: Path | None = None) -> None:
        self.extra = extra
        files = [_read(extra), built_in()] if extra else [built_in()]
        self._named = {
            key: [(name, _compiled(patterns)) for file in files for name, patterns in file.get(key, {}).items()]
            for key in _NAMED
        }
        self._helpers, self._foreign = (
            _compiled([pattern for file in files for pattern in file.get(key, [])]) for key in _LISTS
        )
        self._shared = [
            {key: _compiled(entry[key]) for key in _SHARED} for file in files for entry in file.get("shared", [])
        ]
        self._known: dict[str, _Frame] = {}

    def _frame(self, frame: str) -> _Frame:
        if frame not in self._known:
            within, own, library = (self._first_match(key, frame) for key in ("within", "own", "libraries"))
            self._known[frame] = _Frame(within, own, library, bool(self._helpers.match(frame)))
        return self._known[frame]

    def _first_match(self, key: str, frame: str) -> str | None:
        return next((name for name, pattern in self._named[key] if pattern.match(frame)), None)

    def components(self, frame: str) -> list[str]:
        """Return the components that a frame may belong to. Several TLS libraries have a libcrypto."""
        return [name for name, pattern in self._named["components"] if pattern.match(frame)]

    def is_foreign(self, frame: str) -> bool:
        """Return whether a frame belongs to the system, a language's runtime, a crypto library or quiclab's harness."""
        return bool(self._foreign.match(frame))

    def attribute(self, stack: Sequence[str], kem: str, sig: str) -> Attribution:
        """Return the category and the library of a call stack, which begins with its outermost frame."""
        frames = [(name, self._frame(name)) for name in reversed(stack)]
        library = next((frame.library for _, frame in frames if frame.library), OTHER_LIBRARY)
        for name, frame in frames:
            if frame.within:
                return Attribution(frame.within, library, name)
        culprit = frames[0][0]
        for name, frame in frames:
            if frame.own:
                return Attribution(frame.own, library, name)
            if not name.endswith("[unknown]"):
                culprit = name
            if not frame.helper:
                break
        if category := self._first_match("without_caller", culprit):
            return Attribution(category, library, culprit)
        # Code that key exchanges and signatures share can be attributed if only one of the cell's two uses it.
        algorithms = {"key_exchange": kem, "signature": sig}
        for entry in self._shared:
            users = [category for category, algorithm in algorithms.items() if entry[category].match(algorithm)]
            if len(users) == 1 and entry["symbols"].match(culprit):
                return Attribution(users[0], library, culprit)
        return Attribution(UNCATEGORIZED, library, culprit)


def built_in(roles: Path = _ROLES) -> dict[str, Any]:
    """Return the rules of attribution.yml in their order, with the patterns of each role's profile.yml added."""
    paths = sorted(roles.glob("*/profile.yml"))
    if not paths:
        raise UserError(
            f"{roles} has no profile rules. Install the analysis from a full checkout that has its symlinks"
        )
    rules = _read(_COMMON)
    for added in map(_read, paths):
        for key in _NAMED:
            for name, patterns in added.get(key, {}).items():
                rules[key].setdefault(name, []).extend(patterns)
        for key in ("shared", *_LISTS):
            rules[key] += added.get(key, [])
    return rules


def _compiled(patterns: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)")


class _RulesLoader(Bounded, yaml.SafeLoader):
    pass


def _read(path: Path) -> dict[str, Any]:
    written = limits.YAML.read(path)
    try:
        content = yaml.load(written, _RulesLoader)
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise UserError(f"{path} is not YAML: {' '.join(str(error).split())}") from None
    keys = (*_NAMED, "shared", *_LISTS)
    if not isinstance(content, dict) or not set(content) <= set(keys):
        raise UserError(f"{path}: attribution rules have only the keys {', '.join(keys)}")
    shared = content.get("shared", [])
    if not isinstance(shared, list) or not all(isinstance(rule, dict) and set(rule) == set(_SHARED) for rule in shared):
        raise UserError(f"{path}: shared must be a list of entries with {', '.join(_SHARED)}")
    for key in _NAMED:
        if not isinstance(content.get(key, {}), dict):
            raise UserError(f"{path}: {key} must map names to lists of patterns")
        for name in content.get(key, {}):
            if key in _NAMED_BY_CATEGORY and name not in CATEGORIES[:-1]:
                raise UserError(f"{path}: {key}: {name!r} is none of {', '.join(CATEGORIES[:-1])}")
    for lists in (*shared, *(content.get(key, {}) for key in _NAMED), {key: content.get(key, []) for key in _LISTS}):
        for name, patterns in lists.items():
            if not isinstance(patterns, list) or not all(isinstance(pattern, str) for pattern in patterns):
                raise UserError(f"{path}: {name} must be a list of patterns")
    return content
