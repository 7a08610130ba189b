"""Reads and writes a history's directory while a night is planned. The analysis judges it; see docs/nightly.md."""

from __future__ import annotations

import contextlib
import fcntl
import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

from ...module_utils.host import read_json
from ...module_utils.model import limits
from ...module_utils.model.errors import StoreError, UserError
from ...module_utils.model.files import write_json
from ...module_utils.model.nights import CANDIDATE, Commits, Night
from ...module_utils.model.own_files import OwnFiles
from ...module_utils.model.store import EXPORTS, HistoryDirectory, NightDirectory, RunDirectory
from .. import controller
from ..builds import repository, trees
from . import output
from .staging import timestamp
from .variants import Components


def checked(given: Path) -> Path:
    """Return the history's absolute path, or refuse a directory in which nights cannot be kept."""
    path = given.absolute()
    output.require_writable("history", path)
    if RunDirectory(path).manifest.path.exists() or NightDirectory(path).night.path.exists():
        raise UserError(f"history: {path} is one run. Name the directory that holds them all.")
    # Once there are nights, a file in the way must not stop them, and their verdicts name it instead.
    if path.is_dir() and not any(NightDirectory(entry).exists() for entry in path.iterdir() if _is_accessible(entry)):
        OwnFiles(path, "verdict").require_room(EXPORTS)
    return path


def _is_accessible(entry: Path) -> bool:
    return entry.is_dir() and os.access(entry, os.X_OK)


def begin(history: Path, bisect: str | None = None) -> Path:
    """Make tonight's directory, unless the last night is still running."""
    history.mkdir(parents=True, exist_ok=True)
    with (history / ".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        marker = history / ".running"
        running = read_json(limits.RECORD.checked(marker)) if marker.exists() else None
        if running and controller.is_running(running):
            raise UserError(f"history: a night is still running here: {running['user']}, process {running['pid']}.")
        write_json(marker, controller.identity())
        while (night := history / time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())).exists():
            time.sleep(0.2)
        night.mkdir()
    NightDirectory(night).night.write(Night(timestamp(), finished=False, errors=[], bisect=bisect))
    return night


def end(night: Path, errors: list[str]) -> None:
    file = NightDirectory(night).night
    file.write(replace(file.read(), finished=True, errors=errors))


def record_commits(
    night: Path, wanted: Components, after: Components, baseline: Components, previous: Components | None = None
) -> None:
    """Write into night.json which commits `after` has beyond the others, since the analysis has no repository.

    `wanted` has the URLs as they were given, with their logins. The others are as `trees.resolve` returns them.
    """
    file = NightDirectory(night).night
    commits = _commits(wanted, baseline, after) or None
    new_commits = _commits(wanted, previous or {}, after) or None
    file.write(replace(file.read(), commits=commits, new_commits=new_commits))


def _commits(wanted: Components, before: Components, after: Components) -> list[Commits]:
    found = []
    for component, source in after.items():
        old, new = before.get(component, {}).get("commit"), source.get("commit")
        if old and new and old != new:
            found.append(Commits(component, old, new, *repository.log(wanted[component]["git"], old, new)))
    return found


def last_candidate(history: Path) -> Components:
    """Return the sources of the latest night that has a run which can be read."""
    for night in sorted(filter(_is_accessible, history.iterdir()), reverse=True):
        for run in RunDirectory(night).runs() if NightDirectory(night).night.path.exists() else ():
            # The verdict names a damaged night.
            with contextlib.suppress(UserError, OSError):
                return run.manifest.read().plan.sources.get(CANDIDATE, {})
    return {}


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
        if not copy_if_missing(stored.tree(source), trees.path(source["sha256"])):
            raise UserError(
                f"history: the {component} of the baseline {night.path.name} is gone. Accept another night."
            )
    return acceptance.sources


def keep(history: Path, components: Components) -> None:
    """Copy the snapshots into the history. A night may be accepted after its ref has moved and the cache is gone."""
    for source in components.values():
        copy_if_missing(trees.path(source["sha256"]), HistoryDirectory(history).tree(source))


def copy_if_missing(origin: Path, place: Path) -> bool:
    """Copy a tree's snapshot unless `place` exists, and return whether it exists now."""
    if not place.exists() and origin.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(limits.TREE.checked(origin), place.with_name(f".{os.getpid()}"))).replace(place)
    return place.exists()
