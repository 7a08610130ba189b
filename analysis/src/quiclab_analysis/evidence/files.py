"""Reads JSON so that a missing key names its file, and writes files in one step."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TextIO

from .errors import AnalysisError


class _Record(dict[str, Any]):
    __slots__ = ("place",)
    place: object

    def __missing__(self, key: str) -> NoReturn:
        raise AnalysisError(f"{self.place} is damaged: it lacks the key {key!r}")


def parse_json(text: bytes, place: object) -> Any:
    def record(pairs: list[tuple[str, Any]]) -> _Record:
        made = _Record(pairs)
        made.place = place
        return made

    return json.loads(text, object_pairs_hook=record)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = parse_json(path.read_bytes(), path)
    except FileNotFoundError:
        raise AnalysisError(f"{path} is missing") from None
    except ValueError as error:
        raise AnalysisError(f"{path} is damaged: {error}") from None
    if not isinstance(content, dict):
        raise AnalysisError(f"{path} is damaged: it is no JSON object")
    return content


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """The old file stays until the new one is whole, for a crash and for a collector that reads at any time."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def replace(path: Path, content: str) -> None:
    with replacing(path) as file:
        file.write(content)
