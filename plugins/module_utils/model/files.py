"""Reads and writes one record as a file of JSON."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, Optional

from . import codec, limits
from .codec import Record
from .errors import StoreError


def write_json(path: Path, value: object) -> None:
    """Replace the file in one step, so that no reader and no crash sees half of it."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(json.dumps(value, separators=(",", ":")) + "\n")
        partial.replace(path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


@contextmanager
def naming(path: object) -> Iterator[None]:
    """Turn what goes wrong in reading a file into a message that names it."""
    try:
        yield
    except FileNotFoundError:
        raise StoreError(f"{path} is missing") from None
    except (ValueError, RecursionError) as error:
        raise StoreError(f"{path} is damaged: {error}") from None


@dataclass(frozen=True)
class RecordFile(Generic[Record]):
    path: Path
    kind: type[Record]
    limit: limits.Limit = limits.RECORD

    def read(self) -> Record:
        with naming(self.path):
            return codec.load(self.kind, json.loads(self.limit.read(self.path)))

    def read_if_whole(self) -> Optional[Record]:
        """Return None for a file that is missing or torn. It proves nothing, so its trials become invalid."""
        try:
            return self.read()
        except limits.LimitError:
            raise
        except StoreError:
            return None

    def write(self, record: Record) -> None:
        write_json(self.path, codec.dump(record))
