"""Keeps the plans of runs that have not begun, so that they can be resumed too."""

from __future__ import annotations

import contextlib
import hashlib
import time
from collections.abc import Sequence

from ...module_utils.model.records import Manifest
from ...module_utils.model.store import ManifestFile, RunDirectory
from .. import paths
from .steps import StagedRun

_KEPT_SECONDS = 30 * 86400


def _cached(run: RunDirectory) -> ManifestFile:
    digest = hashlib.sha256(bytes(run.path.resolve())).hexdigest()[:16]
    return ManifestFile(paths.cache() / "planned" / f"{digest}-plan.json")


def remember(parts: Sequence[StagedRun]) -> None:
    """Keep the plans in the cache while the hosts are provisioned. A run that a host refuses leaves no directory."""
    for other in (paths.cache() / "planned").glob("*-plan.json"):
        with contextlib.suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                other.unlink()
    # An earlier experiment that was given this directory may have had other parts.
    top = parts[0].directory if len(parts) == 1 else RunDirectory(parts[0].directory.path.parent)
    for run in (top, *top.by_measure()):
        _cached(run).path.unlink(missing_ok=True)
    for part in parts:
        _keep(part, _cached(part.directory))


def move_to_directories(parts: Sequence[StagedRun]) -> None:
    """Move the plans of the waiting runs from the cache into their directories, once the first run has begun."""
    for part in parts:
        if part.directory.manifest.path.exists():
            part.directory.planned.path.unlink(missing_ok=True)
        else:
            _keep(part, part.directory.planned)
        _cached(part.directory).path.unlink(missing_ok=True)


def _keep(part: StagedRun, place: ManifestFile) -> None:
    place.path.parent.mkdir(parents=True, exist_ok=True)
    place.write(part.staging.manifest.read())


def manifest_of(run: RunDirectory) -> Manifest | None:
    """Return the run's manifest, or else the one that it would have begun with."""
    return next((file.read() for file in (run.manifest, run.planned, _cached(run)) if file.path.exists()), None)
