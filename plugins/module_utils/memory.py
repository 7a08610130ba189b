"""The directories in a host's memory that a run uses. No other user can have made them, and they go with the hold."""

from __future__ import annotations

import os
import shutil
import stat
import tempfile
from pathlib import Path

from . import host

SHARED = Path("/dev/shm")
"""/dev/shm is large enough for a download, which /run may not be. Every user can write to it."""
_SCRATCH_LINK = "scratch"
_IN_MEMORY = ("tmpfs", "ramfs")


def scratch() -> Path:
    """Return the directory for the trials' files. Its name is random, because any user could take a fixed one first."""
    if found := _own_scratch():
        return found
    made = Path(tempfile.mkdtemp(prefix="quiclab-", dir=SHARED))
    host.VOLATILE.mkdir(mode=0o755, parents=True, exist_ok=True)
    (host.VOLATILE / _SCRATCH_LINK).unlink(missing_ok=True)
    (host.VOLATILE / _SCRATCH_LINK).symlink_to(made)
    return made


def keys() -> Path:
    """Return the directory for the private keys of `cert_dir`, or raise if it would not keep them secret."""
    host.KEYS.mkdir(mode=0o700, parents=True, exist_ok=True)
    for directory, forbidden in ((host.KEYS, 0o077), (host.VOLATILE, 0o022), (host.VOLATILE.parent, 0o022)):
        if not _is_own(directory, forbidden):
            raise host.HostError(
                f"{directory} is a link, belongs to another user or is open to others. Give it to root alone."
            )
    kind = host.run("stat", "--file-system", "--format=%T", str(host.KEYS)).strip()
    if kind not in _IN_MEMORY:
        raise host.HostError(
            f"{host.KEYS} is on a file system of type {kind}, and not in memory. Mount a tmpfs on {host.VOLATILE}."
        )
    return host.KEYS


def clear() -> None:
    """Remove both directories."""
    if host.KEYS.exists():
        shutil.rmtree(host.KEYS)
    if found := _own_scratch():
        shutil.rmtree(found)
    (host.VOLATILE / _SCRATCH_LINK).unlink(missing_ok=True)


def _own_scratch() -> Path | None:
    """Return the directory that was made for this hold, unless it has gone or another user has taken its name since."""
    try:
        directory = (host.VOLATILE / _SCRATCH_LINK).readlink()
        return directory if _is_own(directory, 0o077) else None
    except FileNotFoundError:
        return None


def _is_own(directory: Path, forbidden_mode: int) -> bool:
    found = directory.lstat()
    return stat.S_ISDIR(found.st_mode) and found.st_uid == os.geteuid() and not found.st_mode & forbidden_mode
