"""Writes and checks a response's body as a file, for plain programs.

The endpoints make the same body in `payload/text.rs`.
"""

from __future__ import annotations

import functools
import shutil
from pathlib import Path

from .. import memory
from ..host import HostError

_PERIOD, _LINE, _WORD = 16_381, 64, b"quiclab "
_PERIODS_A_BLOCK = 64


@functools.cache
def period() -> bytes:
    """Return the pattern that the payload repeats."""
    pattern, state = bytearray(), 1
    for offset in range(_PERIOD):
        if offset % _LINE < len(_WORD):
            pattern.append(_WORD[offset % _LINE])
        elif offset % _LINE == _LINE - 1:
            pattern += b"\n"
        else:
            state = (state * 1_664_525 + 1_013_904_223) % 2**32
            pattern.append(ord("0") + (state >> 26))
    return bytes(pattern)


@functools.cache
def block() -> bytes:
    return period() * _PERIODS_A_BLOCK


def require_room(size: int) -> None:
    if (free := shutil.disk_usage(memory.SHARED).free) < size:
        raise HostError(f"size: a program keeps its file in {memory.SHARED}, which has {free} of {size} bytes free.")


def serve(size: int) -> Path:
    """Return a directory that has the file of this size, whose name is the size. The file stays until the run ends."""
    path = memory.scratch() / "www" / str(size)
    if not path.exists() or path.stat().st_size != size:
        path.parent.mkdir(parents=True, exist_ok=True)
        require_room(size)
        with path.open("wb") as file:
            for offset in range(0, size, len(block())):
                file.write(block()[: size - offset])
    return path.parent


def fault(path: Path, size: int) -> str | None:
    """Return what is wrong with a download."""
    if not path.is_file():
        return f"it left no file {path.name} in DOWNLOADS"
    if path.stat().st_size != size:
        return f"its download has {path.stat().st_size} of {size} bytes"
    with path.open("rb") as file:
        for offset in range(0, size, len(block())):
            if (part := file.read(len(block()))) != block()[: len(part)]:
                wrong = next(index for index, byte in enumerate(part) if byte != block()[index])
                return f"byte {offset + wrong} of its download is wrong"
    return None
