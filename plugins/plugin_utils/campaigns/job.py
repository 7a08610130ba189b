"""Writes and removes the files of a scheduled night."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

from ...module_utils.model.errors import UserError
from ...module_utils.model.own_files import RECORD, OwnFiles, is_plain_file

_SCRIPT, _VARIABLES, _STARTED = "run", "variables.json", "started"
_LOG, _LOG_CHECKSUM = "nightly.log", ".nightly.log.sha256"
"""The job's script writes the log and its checksum itself, because it must log even when Python does not start."""
# A night's output ends with its verdict, and perhaps Ansible's recap.
_VERDICT = re.compile(rb"^(Trends: .*/trend\.html$|Could not judge: )", re.MULTILINE)
_LOG_TAIL_BYTES = 1 << 16


def _recognised(directory: Path) -> Iterator[str]:
    """Name the files of a job that was scheduled without a record."""
    script = directory / _SCRIPT
    if script.is_file() and b"\n# Written by quiclab's schedule_nightly.yml" in script.read_bytes():
        yield from (_SCRIPT, _VARIABLES)


def _files(directory: Path) -> OwnFiles:
    return OwnFiles(directory, "job", _recognised)


def require_room(directory: Path, history: Path, check_mode: bool) -> None:
    _files(directory).require_room([_SCRIPT, _VARIABLES])
    if _has_unrecorded_log(history) and not adopt_log(directory, history, check_mode):
        raise UserError(f"Nothing was scheduled, because the job would replace {history / _LOG}. Move it away.")


def _has_unrecorded_log(history: Path) -> bool:
    """Return whether there is a log without a checksum. An empty log, as logrotate leaves it, has nothing to lose."""
    log = history / _LOG
    return log.exists() and log.stat().st_size > 0 and not (history / _LOG_CHECKSUM).exists()


def adopt_log(directory: Path, history: Path, check_mode: bool) -> bool:
    """Record the log of a job that recorded nothing, and return whether there is such a log."""
    log = history / _LOG
    if not _has_unrecorded_log(history) or not is_plain_file(history, _LOG):
        return False
    has_unrecorded_job = not (directory / RECORD).exists() and any(_recognised(directory))
    with log.open("rb") as content:
        content.seek(max(0, log.stat().st_size - _LOG_TAIL_BYTES))
        if not has_unrecorded_job and not _VERDICT.search(content.read()):
            return False
        if not check_mode:
            content.seek(0)
            (history / _LOG_CHECKSUM).write_text(f"{hashlib.file_digest(content, 'sha256').hexdigest()}  {_LOG}\n")
    return True


def write(directory: Path, script: str, variables: str, check_mode: bool) -> bool:
    """Write the job, and return whether it changed. Only its owner may read it, because it may hold secrets."""
    contents = {_SCRIPT: (script.encode(), 0o700), _VARIABLES: (variables.encode(), 0o600)}
    differs = any(
        not (directory / name).is_file() or (directory / name).read_bytes() != content
        for name, (content, __) in contents.items()
    )
    if check_mode:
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


def remove(directory: Path, check_mode: bool) -> bool:
    """Remove the job, and return whether there was one. Edited files go too, so that no secret stays behind."""
    names = _files(directory).written()
    if names:
        names.add(RECORD)
    # Every job has this empty file, so it shows whose the variables are even if the script is gone.
    if is_plain_file(directory, _STARTED) and (directory / _STARTED).stat().st_size == 0:
        names |= {_STARTED, _VARIABLES}
    paths = [directory / name for name in sorted(names) if is_plain_file(directory, name)]
    if paths and not check_mode:
        for path in paths:
            path.unlink()
        if not any(directory.iterdir()):
            directory.rmdir()
    return bool(paths)
