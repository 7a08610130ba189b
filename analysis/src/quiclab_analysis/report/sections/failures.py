"""This section lists the trials that are not ok, and the attempts that do not count."""

from collections.abc import Iterator

from ...evidence.text import counted
from ...model.records import Cell
from ...stats.results import Results
from ..document import Paragraph, Section, Table, count_text
from .fields import cell_and_stack

_STATUSES = ("invalid", "failed", "unsupported")
_MOST_REASONS = 5


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    cells = [cell for cell in run.cells if results.count(cell, *_STATUSES)]
    if not cells:
        none = Paragraph("No trial in the results failed, was invalid or was unsupported.")
        yield Section("Failures", [none, *_attempts(results)])
        return
    rows = [row for cell in cells for row in _reasons(results, cell)]
    header = ["Cell", "Stack", "Status", "Reason", "Trials"]
    table = Table("The trials that are not ok. trials.csv has each one.", header, rows, "failures", 4)
    yield Section("Failures", [table, *_attempts(results)])


def _attempts(results: Results) -> Iterator[Table]:
    counts = results.attempts["reason"].fillna("it was measured again").value_counts()
    if len(counts):
        rows = [[str(reason), count_text(count)] for reason, count in counts.iloc[: _MOST_REASONS * 2].items()]
        caption = "Attempts that the testbed invalidated. No result includes them, and attempts.csv has each one."
        yield Table(caption, ["Reason", "Attempts"], rows, "attempts")


def _reasons(results: Results, cell: Cell) -> Iterator[list[str]]:
    for status in _STATUSES:
        if not results.count(cell, status):
            continue
        counts = results.not_ok(cell, status)["reason"].value_counts()
        reasons = {str(reason): count for reason, count in counts.iloc[:_MOST_REASONS].items()}
        if len(counts) > _MOST_REASONS:
            reasons[counted(len(counts) - _MOST_REASONS, "other reason")] = counts.iloc[_MOST_REASONS:].sum()
        expected = " as expected" if status == "failed" and cell.expect_failure else ""
        for reason, count in reasons.items():
            yield [*cell_and_stack(results.run, cell), status + expected, reason, count_text(count)]
