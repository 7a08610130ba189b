"""Reads the profiles of a run, and keeps those whose trials hold up."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .. import causes
from ..classify import classify_trial
from ..conditions import conditions_of
from ..errors import AnalysisError
from ..files import parse_json
from ..run import SIDES, Cell, Json, Run, Slice, read_evidence
from .flame import Box, Tree
from .rules import UNCATEGORIZED, Rules

MOST_UNCATEGORIZED_PERCENT = 5
_MOST_UNSEEN_PERCENT = 5
_MOST_NAMELESS = 0.2
_FEW_SAMPLES = 500
_UNRECORDED = "it was not recorded"


@dataclass
class Profile:
    """One side of one cell. The counters hold the event's count: cycles, or nanoseconds for cpu-clock."""

    event: str
    samples: int
    lost: int
    trials: int
    """With a `duration`, the handshakes."""
    idle_share: float
    granted_hz: int | None = None
    unseen_percent: float | None = None
    """Of the side's CPU time, what the card's interrupts took on other CPUs, where perf does not sample."""
    categories: Counter[str] = field(default_factory=Counter)
    libraries: Counter[str] = field(default_factory=Counter)
    uncategorized: Counter[str] = field(default_factory=Counter)
    nameless: int = 0
    flame: list[Box] = field(default_factory=list)

    @property
    def total(self) -> int:
        return self.categories.total()

    @property
    def unit(self) -> str:
        return "cycles" if self.event == "cycles" else "ns"

    def percent(self, *categories: str) -> float:
        return sum(self.categories[category] for category in categories) * 100 / self.total


class Profiles:
    def __init__(self, run: Run, rules: Rules) -> None:
        self.run, self.rules = run, rules
        self.by_cell: dict[Cell, dict[str, Profile]] = {}
        self.problems: list[str] = []
        self.remarks: list[tuple[Cell, str]] = []
        self.unrecorded = False
        self.to_repeat: list[int] = []
        """The cells whose profile is missing, or spoiled by the testbed."""
        # A resumed run has a later slice for a profile that was cut off.
        found = {cell: part for part in run.slices() for cell in part.profiles}
        planned = {cell for part in run.plan["slices"] for cell in part.get("profiles", [])}
        for cell in (cell for cell in run.cells if cell.id in planned):
            if fault := self._read(cell, found[cell.id]) if cell.id in found else _UNRECORDED:
                if fault == _UNRECORDED:
                    self.unrecorded = True
                    self.to_repeat.append(cell.id)
                if cell.expect_failure or fault.startswith("unsupported"):
                    self.remarks.append((cell, f"No profile ({fault})"))
                else:
                    self.problems.append(f"{run.name(cell)}: there is no profile: {fault}")

    def _read(self, cell: Cell, part: Slice) -> str | None:
        """Returns why the cell has no profile."""
        stems = {
            self.run.hosts[host]["side"]: file.with_name(f"profile-{cell.id}")
            for host, file in part.settings_files.items()
        }
        counts = {side: read_evidence(stem.with_suffix(".json")) for side, stem in stems.items()}
        if not all(counts.values()):
            return _UNRECORDED
        records, conditions = list(_records(stems["client"].with_suffix(".jsonl"))), conditions_of(self.run, part)
        if not records:
            return _UNRECORDED
        for record in records:
            outcome = classify_trial(self.run, cell, record, conditions, None)
            if outcome.cause in causes.OF_THE_TESTBED:
                self.to_repeat.append(cell.id)
            if outcome.status != "ok":
                return f"{outcome.status}: {outcome.reason}"
        sides, trials = {}, sum(record["client"]["report"].get("handshakes", 1) for record in records)
        for side in SIDES:
            known = {key: counts[side][key] for key in ("event", "samples", "lost")}
            sides[side] = profile = Profile(**known, trials=trials, idle_share=_idle_share(records, side))
            profile.granted_hz = counts[side].get("granted_hz")
            if (elsewhere := counts[side].get("interrupt_s")) is not None:
                profile.unseen_percent = elsewhere and elsewhere * 100 / (elsewhere + _busy_seconds(records, side))
            self._attribute(cell, profile, stems[side].with_suffix(".folded"))
            if not profile.total:
                return f"perf took no sample of the {side}"
            if profile.nameless > profile.total * _MOST_NAMELESS:
                share = profile.nameless / profile.total
                return f"{share:.0%} of the {side}'s samples have no symbol. Is its program stripped?"
        self.by_cell[cell] = sides
        self.remarks += [(cell, remark) for side in SIDES for remark in _doubts(side, sides[side])]
        return None

    def _attribute(self, cell: Cell, profile: Profile, path: Path) -> None:
        tree = Tree()
        with path.open(encoding="utf-8", errors="replace") as lines:
            for number, line in enumerate(lines, 1):
                text, _, count = line.rstrip().rpartition(" ")
                if not text or not count.isdecimal():
                    raise AnalysisError(f"{path}: line {number} is not a folded stack")
                stack, weight = text.split(";"), int(count)
                category, library, culprit = self.rules.attribute(stack, cell.axes["kem"], cell.axes["sig"])
                profile.categories[category] += weight
                profile.libraries[library] += weight
                profile.nameless += weight * stack[-1].endswith("[unknown]")
                if category == UNCATEGORIZED:
                    profile.uncategorized[culprit] += weight
                tree.add(stack, category, weight)
        profile.flame = tree.boxes() if profile.total else []


def _records(path: Path) -> Iterator[Json]:
    try:
        yield from (parse_json(line, path) for line in path.read_bytes().splitlines())
    except ValueError as error:
        raise AnalysisError(f"{path} is damaged: {error}") from error


def _idle_share(records: list[Json], side: str) -> float:
    # The side that was ready first has also waited for the other.
    wall = sum(min(record[name]["usage"]["wall_s"] for name in SIDES) for record in records)
    return float(max(0, 1 - _busy_seconds(records, side) / wall))


def _busy_seconds(records: list[Json], side: str) -> float:
    return float(sum(record[side]["usage"]["user_s"] + record[side]["usage"]["system_s"] for record in records))


def _doubts(side: str, profile: Profile) -> Iterator[str]:
    if profile.lost:
        yield f"perf lost samples of the {side}"
    if (profile.unseen_percent or 0) > _MOST_UNSEEN_PERCENT:
        yield f"The {side}'s profile lacks the {profile.unseen_percent:.0f}% that interrupts took on other CPUs"
    if profile.samples < _FEW_SAMPLES:
        yield f"The {side}'s profile has fewer than {_FEW_SAMPLES} samples"
    if profile.percent(UNCATEGORIZED) > MOST_UNCATEGORIZED_PERCENT:
        yield f"More than {MOST_UNCATEGORIZED_PERCENT}% of the {side}'s profile is uncategorized"
