"""Makes the two changes that a history can undergo: it accepts a baseline, and it removes old raw data."""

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
    for part in night.all_parts:
        _bulky_files(part.run).record(part.run.files.bulky_files(part.run.manifest))


def _remove_bulky_files(night: Entry) -> None:
    if all(part.run.files.pruned.exists() for part in night.parts):
        return
    # A damaged table can be written again only from raw/. A night with one has no parts here, and so keeps its files.
    for part in night.with_trials().all_parts:
        files = part.run.files
        if not files.pruned.exists() and not files.path.is_symlink():
            replace(files.pruned, "Retention has removed the bulky part of raw/.\n")
            _bulky_files(part.run).remove()


def _remove_snapshot(history: Path, snapshot: Path) -> None:
    # The snapshot's name comes from a manifest, and a linked folder may be shared with another history.
    if snapshot.parent.parent == history and is_plain_file(history, str(snapshot.relative_to(history))):
        snapshot.unlink()


def prune(history: History, keep: int) -> None:
    """Remove the bulky files of all but the last `keep` nights.

    Only files that a run writes are removed. A run that is not a night, and a night that was ever accepted, keep all
    their files.
    """
    nights = [entry for entry in history.entries if entry.night is not None]
    old = [entry for entry in nights[: -max(keep, 1)] if not entry.accepted]
    for entry in old:
        _remove_bulky_files(entry)
    # A night that cannot be read may still need any of the sources, and so they all stay.
    if any(entry.damage for entry in history.entries):
        return
    needed = {source["sha256"] for entry in history.entries if entry not in old for source in entry.sources.values()}
    for entry in old:
        for source in entry.sources.values():
            if source["sha256"] not in needed:
                _remove_snapshot(entry.directory.parent, HistoryDirectory(entry.directory.parent).tree(source))
