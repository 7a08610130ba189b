"""A history's entries: each a night with its runs, or a run that stands alone."""

import contextlib
import gc
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..evidence.errors import AnalysisError
from ..evidence.files import read_json
from ..evidence.run import Json, runs_in
from .measured import CANDIDATE, Key, Measured, Part

AGAIN = "-again"
_LONG_AGO = "1970-01-01T00:00:00Z"


@dataclass(eq=False)
class Entry:
    directory: Path
    created: str
    parts: list[Part] = field(default_factory=list)
    repeats: list[Part] = field(default_factory=list)
    """Suspect cells, measured again."""
    night: Json | None = None
    accepted: str | None = None
    damage: str | None = None
    """Why it cannot be read."""

    @property
    def name(self) -> str:
        return self.directory.name

    @cached_property
    def cells(self) -> dict[Key, Measured]:
        return {key: each for part in self.parts for key, each in part.candidate.items()}

    @cached_property
    def baseline(self) -> dict[Key, Measured]:
        return {key: each for part in self.parts for key, each in part.baseline.items()}

    @property
    def sources(self) -> Json:
        """What its candidate was built from."""
        variants = [part.run.plan.get("sources", {}) for part in self.parts]
        return dict(next((each[CANDIDATE] for each in variants if CANDIDATE in each), {}))

    def faults(self) -> list[str]:
        """Why the entry is no whole measurement."""
        if self.damage:
            return [self.damage]
        night = self.night or {"errors": [], "finished": True}
        found = [*night["errors"], *(fault for part in (*self.parts, *self.repeats) for fault in part.faults())]
        if not night["finished"]:
            found.append(f"The night {self.name} is still running, or was cut off.")
        return list(dict.fromkeys(found)) or ([] if self.parts else [f"{self.name} holds no run."])

    def with_trials(self) -> "Entry":
        """Of most entries, only the summaries are read."""
        try:
            for part in (*self.parts, *self.repeats):
                len(part.trials)
        except (AnalysisError, OSError) as error:
            return replace(self, parts=[], repeats=[], damage=str(error))
        return self


def load(directory: Path) -> Entry:
    try:
        night, accepted = (_optional(directory / name) for name in ("night.json", "accepted.json"))
        runs = runs_in(directory)
        if not runs and night is None:
            raise AnalysisError(f"{directory} is not a run: there is no {directory / 'manifest.json'}")
        parts = [Part(run) for run in runs if not run.name.endswith(AGAIN) or run == directory]
        repeats = [Part(run) for run in runs if run.name.endswith(AGAIN) and run != directory]
        created = (parts[0].run.manifest if night is None else night)["created"]
        entry = Entry(directory, created, parts, repeats, night, None if accepted is None else accepted["accepted"])
        pd.Timestamp(entry.created)
        entry.faults()
    except (ValueError, TypeError, IndexError) as error:
        raise AnalysisError(f"{directory} is damaged: {error!r}") from error
    return entry


def _optional(path: Path) -> Json | None:
    return read_json(path) if path.exists() else None


def load_or_damaged(directory: Path) -> Entry:
    """Of an entry that cannot be read, what can be. Its `created` is empty if that is not known."""
    try:
        return load(directory)
    except (AnalysisError, OSError) as error:
        entry = Entry(directory, "", damage=str(error), night={} if (directory / "night.json").exists() else None)
    for path in (*(run / "manifest.json" for run in runs_in(directory)), directory / "night.json"):
        with contextlib.suppress(AnalysisError, OSError, ValueError, TypeError):
            entry.created = pd.Timestamp(read_json(path)["created"]).strftime("%Y-%m-%dT%H:%M:%SZ")
    if (directory / "accepted.json").exists():
        # Unless it says otherwise, it may have been accepted last.
        entry.accepted = "9999"
        with contextlib.suppress(AnalysisError, OSError):
            entry.accepted = str(read_json(directory / "accepted.json")["accepted"])
    return entry


class History(NamedTuple):
    entries: list[Entry]
    """Oldest first."""

    @property
    def accepted(self) -> Entry:
        """The baseline: the entry that was accepted last, or else the first that is whole or may have been."""
        chosen = [entry for entry in self.entries if entry.accepted]
        whole = (entry for entry in self.entries if not entry.faults() or (entry.damage and entry.night is None))
        return max(chosen, key=lambda entry: entry.accepted or "") if chosen else next(whole, self.entries[-1])


def scan(directory: Path) -> History:
    if not directory.is_dir():
        raise AnalysisError(f"{directory} is not a directory")
    history = History([])
    for path in sorted(directory.iterdir()):
        if path.is_dir() and not path.is_symlink() and (runs_in(path) or (path / "night.json").exists()):
            entry = load_or_damaged(path)
            # Without a date, its name places it.
            entry.created = entry.created or (history.entries[-1].created if history.entries else _LONG_AGO)
            history.entries.append(entry)
            # All of it is kept, so the garbage collector would walk it again and again for nothing.
            gc.freeze()
    if not history.entries:
        raise AnalysisError(f"{directory} holds no run.")
    history.entries.sort(key=lambda entry: (pd.Timestamp(entry.created).timestamp(), entry.name))
    return history
