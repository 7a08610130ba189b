"""Turns JSON values into records and back, going by the records' annotations.

A key may be absent if its field has a default, and a field whose default is None is not written while it is None,
unless it is `nullable()`.
A record with a field `other` keeps there the keys that it has no field for.
"""

import dataclasses
import functools
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING
from enum import Enum
from typing import Any, TypeVar, Union

Record = TypeVar("Record")
_Loader = Callable[[Any], Any]

_UNIONS = (Union, getattr(types, "UnionType", Union))
"""The controller's Python is new enough for `X | None`."""
_OTHER = "other"
LOADERS: dict[object, _Loader] = {}
"""A union of records has its loader here, which knows how to tell them apart."""
_SCALARS = {str: "text", int: "a whole number", float: "a number", bool: "true or false", type(None): "null"}


class ShapeError(ValueError):
    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.place: list[object] = []

    def __str__(self) -> str:
        return f"{'.'.join(map(str, reversed(self.place))) or 'it'} {self.args[0]}"


def nullable() -> Any:
    """Return a field that may be absent, and is written as null while it is None."""
    return dataclasses.field(default=None, metadata={"nullable": True})  # pylint: disable=invalid-field-call


def load(kind: type[Record], value: object) -> Record:
    """Return the record, or raise a ShapeError that names the place of the first thing that does not fit."""
    return typing.cast(Record, _loader(typing.cast(Any, kind))(value))


def dump(value: object) -> Any:
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (list, tuple)):
        return [dump(item) for item in value]
    if isinstance(value, Mapping):
        return {key: dump(item) for key, item in value.items()}
    written = {}
    for field in dataclasses.fields(typing.cast(Any, value)):
        item = getattr(value, field.name)
        is_omitted = item is None and field.default is None and not field.metadata.get("nullable")
        if not is_omitted:
            written[field.name] = dump(item)
    return {**written.pop(_OTHER, {}), **written}


@functools.cache
def _loader(kind: Any) -> _Loader:
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if kind in LOADERS:
        return LOADERS[kind]
    if kind in (object, Any):
        return lambda value: value
    if kind in _SCALARS or (origin in _UNIONS and all(member in _SCALARS for member in arguments)):
        return _scalar(arguments or (kind,))
    if origin in _UNIONS:
        present = _loader(arguments[0])
        return lambda value: None if value is None else present(value)
    if origin is Sequence:
        return _list(_loader(arguments[0]))
    if origin is Mapping:
        return _mapping(_loader(arguments[1]))
    if issubclass(kind, Enum):
        return _member(kind)
    if issubclass(kind, dict):
        (base,) = kind.__orig_bases__
        load_items = _mapping(_loader(typing.get_args(base)[1]))
        return lambda value: kind(load_items(value))
    return _row(kind) if issubclass(kind, tuple) else _record(kind)


def _refuse(value: object, expected: str) -> ShapeError:
    return ShapeError(f"is {repr(value)[:40]}, not {expected}")


def _at(place: object, loader: _Loader, value: object) -> Any:
    try:
        return loader(value)
    except ShapeError as error:
        error.place.append(place)
        raise


def _scalar(kinds: tuple[type, ...]) -> _Loader:
    # JSON does not tell 5 from 5.0.
    accepted = (*kinds, int) if float in kinds else kinds

    def load_scalar(value: object) -> object:
        if not isinstance(value, accepted) or (isinstance(value, bool) and bool not in kinds):
            raise _refuse(value, " or ".join(_SCALARS[kind] for kind in kinds))
        return value

    return load_scalar


def _member(kind: type[Enum]) -> _Loader:
    def load_member(value: object) -> Enum:
        try:
            return kind(value)
        except ValueError:
            raise _refuse(value, " or ".join(member.value for member in kind)) from None

    return load_member


def _list(load_item: _Loader) -> _Loader:
    def load_list(value: object) -> list[object]:
        if not isinstance(value, (list, tuple)):
            raise _refuse(value, "a list")
        return [_at(index, load_item, item) for index, item in enumerate(value)]

    return load_list


def _mapping(load_item: _Loader) -> _Loader:
    def load_mapping(value: object) -> dict[str, object]:
        if not isinstance(value, dict):
            raise _refuse(value, "a mapping")
        return {key: _at(key, load_item, item) for key, item in value.items()}

    return load_mapping


def _row(kind: Any) -> _Loader:
    """A named tuple is stored as a list."""
    loaders = [_loader(hint) for hint in typing.get_type_hints(kind).values()]

    def load_row(value: object) -> object:
        if not isinstance(value, (list, tuple)) or len(value) != len(loaders):
            raise _refuse(value, f"a list of {len(loaders)}")
        return kind(*[loader(item) for loader, item in zip(loaders, value)])

    return load_row


def _record(kind: Any) -> _Loader:
    hints, fields = typing.get_type_hints(kind), dataclasses.fields(kind)
    loaders = {field.name: _loader(hints[field.name]) for field in fields if field.name != _OTHER}
    required = [field.name for field in fields if field.default is MISSING and field.default_factory is MISSING]

    def load_record(value: object) -> object:
        if not isinstance(value, dict):
            raise _refuse(value, "a mapping")
        for name in required:
            if name not in value:
                raise ShapeError(f"lacks the key {name!r}")
        known = {name: _at(name, loaders[name], item) for name, item in value.items() if name in loaders}
        if _OTHER in hints:
            known[_OTHER] = {name: item for name, item in value.items() if name not in loaders}
        return kind(**known)

    return load_record
