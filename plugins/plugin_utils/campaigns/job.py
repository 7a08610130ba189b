"""The files of a scheduled night."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.model.errors import UserError
from ...module_utils.model.own_files import RECORD, OwnFiles

_SCRIPT, _VARIABLES, _STARTED = "run", "variables.json", "started"
_LOG, _LOG_CHECKSUM = "nightly.log", ".nightly.log.sha256"
"""The script writes both. It keeps this record for itself, since it must log even when Python does not start."""


def _recognised(directory: Path) -> Iterator[str]:
    """Name the files of a job that was scheduled without a record."""
    script = directory / _SCRIPT
    if script.is_file() and b"\n# Written by quiclab's schedule_nightly.yml" in script.read_bytes():
        yield from (_SCRIPT, _VARIABLES)


def _files(directory: Path) -> OwnFiles:
    return OwnFiles(directory, "job", _recognised)


def require_room(directory: Path, history: Path, dry: bool) -> None:
    _files(directory).require_room([_SCRIPT, _VARIABLES])
    log, checksum = history / _LOG, history / _LOG_CHECKSUM
    if not log.exists() or checksum.exists():
        return
    if (directory / RECORD).exists() or not any(_recognised(directory)):
        raise UserError(f"Nothing was scheduled, because the job would replace {log}. Move it away.")
    # The job that is being replaced wrote it, and recorded nothing.
    if not dry:
        with log.open("rb") as content:
            checksum.write_text(f"{hashlib.file_digest(content, 'sha256').hexdigest()}  {_LOG}\n")


def write(directory: Path, script: str, variables: str, dry: bool) -> bool:
    """Return whether anything differs. The variables and the script's environment may hold secrets."""
    contents = {_SCRIPT: (script.encode(), 0o700), _VARIABLES: (variables.encode(), 0o600)}
    differs = any(
        not (directory / name).is_file() or (directory / name).read_bytes() != content
        for name, (content, _) in contents.items()
    )
    if dry:
        return differs
    directory.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _files(directory).replacing() as draft:
        for name, (content, mode) in contents.items():
            (draft / name).touch(mode)
            (draft / name).write_bytes(content)
    # Missed nights count from now.
    if not (directory / _STARTED).exists():
        (directory / _STARTED).touch(0o600)
    return differs


def remove(directory: Path, dry: bool) -> bool:
    """Return whether there was a job. Its files go even if they were edited, so that no secret stays behind."""
    paths = [directory / name for name in (_SCRIPT, _VARIABLES, _STARTED, RECORD) if (directory / name).is_file()]
    if paths and not dry:
        for path in paths:
            path.unlink()
        if not any(directory.iterdir()):
            directory.rmdir()
    return bool(paths)
