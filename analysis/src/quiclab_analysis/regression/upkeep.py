"""The two changes that are made to a history: accepting a baseline, and removing old raw data."""

from datetime import UTC, datetime
from pathlib import Path

from ..evidence.files import replace
from ..evidence.run import Run
from ..model.errors import UserError
from ..model.nights import BASELINE, CANDIDATE, Acceptance
from ..model.own_files import OwnFiles, is_plain_file
from ..model.store import HistoryDirectory
from .entries import Entry, History


def accept(entry: Entry) -> None:
    if faults := entry.faults():
        raise UserError(f"{entry.directory} cannot be a baseline: {faults[0]}")
    if others := {name for part in entry.parts for name in part.run.plan.sources} - {BASELINE, CANDIDATE}:
        raise UserError(
            f"{entry.directory} cannot be a baseline: it was not made by nightly.yml, "
            f"and has the variant {min(others)}."
        )
    entry.accepted = datetime.now(UTC).isoformat(timespec="microseconds")
    entry.files.acceptance.write(Acceptance(entry.accepted, entry.sources))


def _bulky_files(run: Run) -> OwnFiles:
    """Without a record of their checksums, the manifest still says which names the run gave to its files."""
    return OwnFiles(run.files.path, "raw", lambda _: run.files.bulky_files(run.manifest))


def record_raw_files(night: Entry) -> None:
    """Record what retention may remove one day, so that a capture which the user has annotated since stays."""
    for part in (*night.parts, *night.repeats):
        _bulky_files(part.run).record(part.run.files.bulky_files(part.run.manifest))


def _remove_snapshot(history: Path, snapshot: Path) -> None:
    # Its name comes from a manifest, and a linked folder may be shared with another history.
    if snapshot.parent.parent == history and is_plain_file(history, str(snapshot.relative_to(history))):
        snapshot.unlink()


def prune(history: History, keep: int) -> None:
    """Only nights lose anything, and only files that a run writes. A night that was ever accepted keeps all."""
    nights = [entry for entry in history.entries if entry.night is not None]
    old = [entry for entry in nights[: -max(keep, 1)] if not entry.accepted]
    # A table that is damaged can be written again only while raw/ is there.
    due = (entry.with_trials() for entry in old if not all(part.run.files.pruned.exists() for part in entry.parts))
    for run in (part.run for entry in due for part in (*entry.parts, *entry.repeats)):
        if not run.files.pruned.exists() and not run.files.path.is_symlink():
            replace(run.files.pruned, "Retention has removed the bulky part of raw/.\n")
            _bulky_files(run).remove()
    # The sources of a night that cannot be read are not known to be unused, and so they stay.
    needed = {source["sha256"] for entry in history.entries if entry not in old for source in entry.sources.values()}
    for entry in old if not any(entry.damage for entry in history.entries) else ():
        for source in entry.sources.values():
            if source["sha256"] not in needed:
                _remove_snapshot(entry.directory.parent, HistoryDirectory(entry.directory.parent).tree(source))
