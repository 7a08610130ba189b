"""Writes cases.csv, which has one row for each case."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..evidence.run import Run
from ..evidence.text import Json
from ..model.store import SliceFiles
from ..stats.cases import Case, CaseOutcome
from ..stats.results import Results
from ..stats.writing import cell_fields, write_csv
from . import case_commands, case_words

COLUMNS = (
    *("name", "action", "side", "fault_hit", "faults", "verdict", "outcome"),
    *("trials", "finished", "hung", "aborted", "costly"),
    *("cost_ms", "timeouts", "classical_cost_ms", "classical_timeouts", "allowed_ms"),
    *("trial", "reason", "capture", "command"),
)


def write(results: Results, path: Path) -> None:
    axes = results.run.axes
    write_csv(path, ["client", "server", *axes, "cell", *COLUMNS], rows(results, axes))


def rows(results: Results, axes: Sequence[str]) -> Iterator[list[object]]:
    """Yield the rows of a cases.csv that has these axes."""
    for case in results.cases:
        row = _row(results, case)
        yield [*cell_fields(results.run, case.cell, axes), *map(row.get, COLUMNS)]


def _row(results: Results, case: Case) -> Json:
    run = results.run
    row: Json = {
        "name": case_words.handshake_name(run, case, typed=True),
        "action": case.action,
        "side": case.side,
        "fault_hit": case.packet,
        "faults": " ".join(map(str, sorted(cell.fault for cell in case.cells if cell.fault))),
        "verdict": str(case.verdict),
        "outcome": str(case.outcome),
        "trials": len(case.trials),
        "finished": len(case.having(CaseOutcome.FINISHES)),
        "hung": len(case.having(CaseOutcome.HANGS)),
        "aborted": len(case.having(CaseOutcome.ABORTED)),
        "cost_ms": case.cost_ms,
        "timeouts": case.timeouts,
        "command": case_commands.repeating_command(run, case),
    }
    if classical := case.classical:
        row |= {"classical_cost_ms": classical.cost_ms, "classical_timeouts": classical.timeouts}
        row |= {"allowed_ms": classical.allowed_ms, "costly": len(case.costly_trials)}
    if example := case.example:
        row |= {"trial": example.number, "reason": example.reason}
        if files := client_files(results, example.number):
            row["capture"] = in_run(run, files.capture)
    return row


def client_files(results: Results, trial: int) -> SliceFiles | None:
    """Return the client's files of the slice that has the trial, if that slice still has its capture."""
    place = results.places.get(trial)
    stored_slice = results.run.slices_by_id.get(place.slice) if place else None
    return stored_slice.client if stored_slice and stored_slice.client.capture.exists() else None


def in_run(run: Run, path: Path) -> str:
    return path.relative_to(run.directory).as_posix()
