"""A history's directory, as far as planning a night needs it. The analysis judges it; see docs/nightly.md."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

from ...module_utils.host import read_json
from ...module_utils.model.errors import StoreError, UserError
from ...module_utils.model.files import write_json
from ...module_utils.model.nights import Night
from ...module_utils.model.store import HistoryDirectory, NightDirectory, RunDirectory
from .. import controller
from ..builds import trees
from .staging import timestamp
from .variants import Components


def checked(given: Path) -> Path:
    path = given.absolute()
    existing = next(each for each in [path, *path.parents] if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise UserError(f"history: cannot write to {path}, because {existing} is no directory that you may write to.")
    if RunDirectory(path).manifest.path.exists() or NightDirectory(path).night.path.exists():
        raise UserError(f"history: {path} is one run. Name the directory that holds them all.")
    return path


def begin(history: Path, bisect: str | None = None) -> Path:
    """Make tonight's directory, unless the last night is still running."""
    history.mkdir(parents=True, exist_ok=True)
    with (history / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        running = read_json(history / ".running")
        if running and controller.is_running(running):
            raise UserError(f"history: a night is still running here: {running['user']}, process {running['pid']}.")
        write_json(history / ".running", controller.identity())
        while (night := history / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())).exists():
            time.sleep(0.2)
        night.mkdir()
    NightDirectory(night).night.write(
        Night(created=timestamp(), finished=False, errors=[], bisect=bisect and trees.public(bisect))
    )
    return night


def end(night: Path, errors: list[str]) -> None:
    file = NightDirectory(night).night
    file.write(replace(file.read(), finished=True, errors=errors))


def release(history: Path) -> None:
    (history / ".running").unlink(missing_ok=True)


def baseline(history: Path) -> Components | None:
    """Return the sources that were accepted last, with their snapshots back in the cache."""
    stored = HistoryDirectory(history)
    try:
        accepted = stored.baseline()
    except StoreError as error:
        raise UserError(f"history: {error}. Accept a night again.") from None
    if not accepted:
        return None
    night, acceptance = accepted
    for component, source in acceptance.sources.items():
        if not _copy(stored.tree(source), trees.path(source["sha256"])):
            raise UserError(
                f"history: the {component} of the baseline {night.path.name} is gone. Accept another night."
            )
    return acceptance.sources


def keep(history: Path, components: Components) -> None:
    """A night may become the baseline long after its ref has moved on and the cache was emptied."""
    for source in components.values():
        _copy(trees.path(source["sha256"]), HistoryDirectory(history).tree(source))


def _copy(origin: Path, place: Path) -> bool:
    if not place.exists() and origin.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(origin, place.with_name(f".{os.getpid()}"))).replace(place)
    return place.exists()
