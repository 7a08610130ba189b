"""Reads the exchanges whose instructions were counted, and keeps those that ran as they were asked to."""

from collections.abc import Iterator
from pathlib import Path

from ..model.axis import CLIENT, SIDES
from ..model.causes import OF_THE_TESTBED, Status
from ..model.records import Cell
from ..model.store import StoredSlice
from ..model.trials import Trial
from .classify import classify_trial
from .conditions import conditions_of
from .run import Run
from .text import Json


class Instructions:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.exchanges: dict[Cell, list[Trial]] = {}
        self.stacks: dict[Cell, dict[str, Path]] = {}
        """Each side of a cell has a file of folded stacks, summed over the cell's exchanges."""
        self.problems: list[str] = []
        self.remarks: list[tuple[Cell, str]] = []
        self.to_repeat: list[int] = []
        """The ids of the cells whose counts are missing, or were invalidated by a fault of the testbed."""
        # A resumed run has a later slice for a cell that was cut off.
        found = {cell: stored_slice for stored_slice in run.slices() for cell in stored_slice.planned.counted}
        planned = {cell for planned_slice in run.plan.slices for cell in planned_slice.counted}
        if not run.switches.instructions:
            return
        for cell in run.cells:
            if cell.id in planned:
                self._read(cell, found.get(cell.id))
            elif not cell.unsupported and (why := run.plan.why_uncountable(cell)):
                self.remarks.append((cell, f"No instructions were counted, because {why}"))

    def _read(self, cell: Cell, stored_slice: StoredSlice | None) -> None:
        hosts = stored_slice.endpoint_hosts if stored_slice else {}
        files = {self.run.hosts[host].side: stored.counted(cell.id) for host, stored in hosts.items()}
        if not stored_slice or not all(counted.stacks.exists() for counted in files.values()):
            self.to_repeat.append(cell.id)
            self.problems.append(f"{self.run.title(cell)}: its instructions were not counted")
            return
        trials, conditions = files[CLIENT].read_trials(), conditions_of(self.run, stored_slice)
        for trial in trials:
            status, reason, cause = classify_trial(self.run, cell, trial, conditions, None)
            if status is not Status.OK:
                if cause in OF_THE_TESTBED:
                    self.to_repeat.append(cell.id)
                if cell.expect_failure or cell.may_hang or status is Status.UNSUPPORTED:
                    self.remarks.append((cell, f"No instructions were counted ({status}: {reason})"))
                else:
                    self.problems.append(f"{self.run.title(cell)}: no instructions were counted: {status}: {reason}")
                return
        if len(trials) != self.run.plan.counted_exchanges:
            self.to_repeat.append(cell.id)
            self.problems.append(f"{self.run.title(cell)}: {files[CLIENT].trials} lacks some of the counted exchanges")
            return
        self.exchanges[cell] = trials
        self.stacks[cell] = {side: counted.stacks for side, counted in files.items()}

    def rows(self) -> Iterator[Json]:
        """Yield the rows of instructions.csv."""
        for cell, trials in self.exchanges.items():
            columns = {"client": cell.client, "server": cell.server, **self.run.plan.columns(cell), "cell": cell.id}
            for number, trial in enumerate(trials, 1):
                counts = {f"{side}_instructions": trial.side(side).instructions for side in SIDES}
                yield {**columns, "rep": number, **counts}
