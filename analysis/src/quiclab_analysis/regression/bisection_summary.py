"""Writes the summary with which a bisection ends, in the form of a night's."""

import math
from collections import defaultdict
from pathlib import Path

from ..evidence.text import as_text
from ..model.bisection import Bisection, Comparison, Judgement
from ..model.errors import UserError
from ..model.own_files import OwnFiles
from ..model.store import BisectionDirectory
from ..report.document import Table
from . import bisection_symptoms as symptoms
from . import exact, overview, phrases, summary, watches
from .measured import Key, Look, side_by_side
from .verdict import bound_of

_NAME = "summary.md"
_MOST_CELLS = 5


def write(directory: Path) -> str:
    """Write summary.md, and return the same for a terminal."""
    files = BisectionDirectory(directory)
    state = files.state.read()
    if not (words := state.summary):
        raise UserError(f"The bisection in {directory} is not finished. Continue it with -e resume={directory}.")
    table = _table(files, state, state.comparisons[words.evidence])
    own = OwnFiles(directory, "summary")
    if why := own.obstacles([_NAME]).get(_NAME):
        # A file that is in the way must not keep the user from learning the result of a long search.
        place = f"Warning: {directory / _NAME} does not hold this summary, because it counts as your file ({why})."
    else:
        with own.replacing() as draft:
            (draft / _NAME).write_text(summary.with_table(words.headline, words.lines, table), encoding="utf-8")
        place = f"Summary: {directory / _NAME}"
    blocks = [as_text(words.headline), "\n".join(f"- {as_text(line)}" for line in words.lines)]
    if table.rows:
        blocks.append(table.text().strip("\n"))
    return "\n\n".join([*blocks, place])


def _table(files: BisectionDirectory, state: Bisection, evidence: Comparison) -> Table:
    judgement = evidence.outcome.judgement if evidence.outcome else None
    if not evidence.symptom:
        return overview.undecided_table([]) if judgement is Judgement.SKIPPED else _cells_table(files, state)
    looks = [look for look in symptoms.looks_of(symptoms.parts_of(files, evidence)) if exact.was_measured(look)]
    finding = symptoms.finding_of(symptoms.migrated(evidence.symptom), looks) if looks else None
    findings = [finding] if finding else []
    return overview.findings_table(findings) if judgement is Judgement.BAD else overview.undecided_table(findings)


def _cells_table(files: BisectionDirectory, state: Bisection) -> Table:
    """Return the cells that leave the largest worsening open, after all the rounds that each has had."""
    by_cell: dict[Key, list[Look]] = defaultdict(list)
    for comparison in state.comparisons:
        for parts in symptoms.parts_of(files, comparison):
            for key, look in side_by_side(parts).items():
                if exact.was_measured(look):
                    by_cell[key].append(look)
    leads = (watches.median_watch(looks, looks[0][1].measure.metric) for looks in by_cell.values())
    compared = sorted((lead for lead in leads if lead and lead.change), key=lambda lead: -_left_open(lead))
    rows = []
    for lead in compared[:_MOST_CELLS]:
        assert lead.shift
        finding, at_worst = lead.finding(), phrases.change(bound_of(lead.measured, lead.shift))
        rows.append([phrases.cell_name(lead.measured), phrases.topic(finding), *phrases.values(finding), at_worst])
    return Table("", overview.BOUNDS_HEADER, rows, text_columns=2)


def _left_open(lead: watches.MedianWatch) -> float:
    """Return the largest worsening that is not ruled out, which is any if the rounds are too few for an interval."""
    return math.inf if math.isnan(lead.worsening.high) else lead.worsening.high
