"""The two changes that are made to a history: accepting a baseline, and removing old raw data."""

from datetime import UTC, datetime

from ..model.errors import UserError
from ..model.nights import BASELINE, CANDIDATE, Acceptance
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


def prune(history: History, keep: int) -> None:
    """Only nights lose anything, and only files that a run writes. A night that was ever accepted keeps all."""
    nights = [entry for entry in history.entries if entry.night is not None]
    old = [entry for entry in nights[: -max(keep, 1)] if not entry.accepted]
    # A table that is damaged can be written again only while raw/ is there.
    due = (entry.with_trials() for entry in old if not all(part.run.files.pruned.exists() for part in entry.parts))
    for files in (part.run.files for entry in due for part in (*entry.parts, *entry.repeats)):
        if not files.pruned.exists():
            files.pruned.write_text("Retention has removed the bulky part of raw/.\n")
            for path in files.bulky_files():
                if path.resolve().is_relative_to(files.path):
                    path.unlink()
    # The sources of a night that cannot be read are not known to be unused, and so they stay.
    needed = {source["sha256"] for entry in history.entries if entry not in old for source in entry.sources.values()}
    for entry in old if not any(entry.damage for entry in history.entries) else ():
        for source in entry.sources.values():
            if source["sha256"] not in needed:
                HistoryDirectory(entry.directory.parent).tree(source).unlink(missing_ok=True)
