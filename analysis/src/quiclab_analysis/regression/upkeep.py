"""The two changes that are made to a history: accepting a baseline, and removing old raw data."""

import contextlib
import json
import re
from datetime import UTC, datetime

from ..evidence.errors import AnalysisError
from ..evidence.files import replace
from ..evidence.run import PRUNED
from .entries import Entry, History

_BULKY = re.compile(r"capture\.pcap|keys\.log|trials\.jsonl|\d+\.qlog|profile-\d+\.(data|folded|jsonl)")


def accept(entry: Entry) -> None:
    if faults := entry.faults():
        raise AnalysisError(f"{entry.directory} cannot be a baseline: {faults[0]}")
    if others := {name for part in entry.parts for name in part.run.plan.get("sources", {})} - {
        "baseline",
        "candidate",
    }:
        raise AnalysisError(
            f"{entry.directory} cannot be a baseline: it was not made by nightly.yml, "
            f"and has the variant {min(others)}."
        )
    entry.accepted = datetime.now(UTC).isoformat(timespec="microseconds")
    replace(
        entry.directory / "accepted.json", json.dumps({"accepted": entry.accepted, "sources": entry.sources}) + "\n"
    )


def prune(history: History, keep: int) -> None:
    """Only nights lose anything, and only files that a run writes. A night that was ever accepted keeps all."""
    nights = [entry for entry in history.entries if entry.night is not None]
    old = [entry for entry in nights[: -max(keep, 1)] if not entry.accepted]
    # A table that is damaged can be written again only while raw/ is there.
    due = (entry.with_trials() for entry in old if not all((p.run.directory / PRUNED).exists() for p in entry.parts))
    for directory in (part.run.directory for entry in due for part in (*entry.parts, *entry.repeats)):
        if not (directory / PRUNED).exists():
            (directory / PRUNED).write_text("Retention has removed the bulky part of raw/.\n")
            for path in directory.glob("raw/*/slice-*/*"):
                if _BULKY.fullmatch(path.name) and path.resolve().is_relative_to(directory):
                    path.unlink()
    # The sources of a night that cannot be read are not known to be unused, and so they stay.
    needed = {source["sha256"] for entry in history.entries if entry not in old for source in entry.sources.values()}
    for entry in old if not any(entry.damage for entry in history.entries) else ():
        for digest in {source["sha256"] for source in entry.sources.values()} - needed:
            with contextlib.suppress(FileNotFoundError):
                (entry.directory.parent / "sources" / f"{digest}.tar.gz").unlink()
