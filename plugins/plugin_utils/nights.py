"""A history's directory, as far as planning a night needs it. The analysis judges it; see docs/nightly.md."""

from __future__ import annotations

import fcntl
import os
import shutil
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..module_utils.host import read_json, write_json
from . import controller
from .builds import trees
from .errors import UserError
from .inputs import stacks
from .inputs.sources import PINNED, Source

BASELINE, CANDIDATE = "baseline", "candidate"

Components = dict[str, Source]


def directory(text: str) -> Path:
    path = Path(text).expanduser().absolute()
    existing = next(each for each in [path, *path.parents] if each.exists())
    if not existing.is_dir() or not os.access(existing, os.W_OK | os.X_OK):
        raise UserError(f"history: cannot write to {path}, because {existing} is no directory that you may write to.")
    if (path / "manifest.json").exists() or (path / "night.json").exists():
        raise UserError(f"history: {path} is one run. Name the directory that holds them all.")
    return path


def candidate(values: Mapping[str, Any]) -> Components:
    """Return the one variant that a night tests. Without `sources`, that is the pinned packages."""
    sources = values.get("sources", {})
    names = [name for name in values["variant"] if name != PINNED]
    if len(names) > 1 or not set(names) <= set(sources):
        raise UserError(f"variant: a night tests one of the variants in `sources`: {', '.join(sources) or 'none'}.")
    return stacks.trees() | (sources[names[0]] if names else {})


def paired(values: Mapping[str, Any], sources: Mapping[str, Components]) -> dict[str, Any]:
    """Return the values with each cell once for each of `sources`, and the baseline as the reference."""
    variants = {"variant": list(sources)}
    reference = {"reference": {"variant": BASELINE}} if BASELINE in sources else {}
    sweeps = [{**sweep, **variants} for sweep in values["sweeps"]]
    return {**values, **variants, **reference, "sweeps": sweeps, "sources": dict(sources)}


def begin(history: Path) -> Path:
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
    note(night, created=time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), finished=False, errors=[])
    return night


def note(night: Path, **facts: Any) -> None:
    write_json(night / "night.json", {**(read_json(night / "night.json") or {}), **facts})


def end(night: Path, errors: list[str]) -> None:
    note(night, finished=True, errors=errors)


def release(history: Path) -> None:
    (history / ".running").unlink(missing_ok=True)


def baseline(history: Path) -> Components | None:
    """Return the sources that were accepted last, with their snapshots back in the cache."""
    try:
        records = [(read_json(path), path) for path in history.glob("*/accepted.json")]
        if not records:
            return None
        record, path = max(records, key=lambda each: each[0]["accepted"])
        components: Components = record["sources"]
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"history: an accepted.json in {history} is damaged ({error!r}). Accept a night again."
        ) from None
    for component, source in components.items():
        cached = trees.path(source["sha256"])
        if not _copy(history / "sources" / cached.name, cached):
            raise UserError(
                f"history: the {component} of the baseline {path.parent.name} is gone. Accept another night."
            )
    return components


def keep(history: Path, components: Components) -> None:
    """A night may become the baseline long after its ref has moved on and the cache was emptied."""
    for source in components.values():
        cached = trees.path(source["sha256"])
        _copy(cached, history / "sources" / cached.name)


def _copy(origin: Path, place: Path) -> bool:
    if not place.exists() and origin.exists():
        place.parent.mkdir(parents=True, exist_ok=True)
        Path(shutil.copyfile(origin, place.with_name(f".{os.getpid()}"))).replace(place)
    return place.exists()
