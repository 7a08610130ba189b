"""Lays a whole verdict out as tables and lists, for the terminal, a notification and the trend page."""

from collections.abc import Sequence

from ..evidence.text import as_text
from ..report.document import Bullets, Table
from . import commits, phrases, wording
from .verdict import Finding, FindingKind, Verdict, VerdictRow

BISECT = "To find the commit"
BOUNDS_HEADER = ["Cell", "Metric", "Before", "Now", "Change", "At worst"]
_MOST_SUBJECTS = 10


def findings_table(findings: Sequence[Finding]) -> Table:
    """Return a table of the findings that have a size."""
    rows = []
    for finding in findings:
        if any(values := phrases.values(finding)):
            rows.append([phrases.name_beside_topic(finding), phrases.topic(finding), *values])
    return Table("", ["Cell", "What is worse", "Before", "Now", "Change"], rows, text_columns=2)


def undecided_table(findings: Sequence[Finding]) -> Table:
    """Return the range of changes that each finding leaves open. The middle of so wide a range would only mislead."""
    rows = []
    for finding in findings:
        ends = [phrases.change(end) for end in finding.change[1:]] if finding.change else []
        still_open = " to ".join(ends) if ends and all(ends) else ""
        rows.append([phrases.name_beside_topic(finding), phrases.topic(finding), still_open])
    return Table("", ["Cell", "Undecided", "Possible change"], rows, text_columns=2)


def bounds_table(verdict: Verdict) -> Table:
    """Return the compared cells of a pass. The cell that leaves the largest worsening open comes first."""
    compared = [] if verdict.is_baseline else wording.compared(verdict)
    compared.sort(key=lambda row: -(row.bound or 0) * row.measured.measure.metric.sign)
    rows = [[row.measured.name, phrases.metric_name(row.measured.measure.metric), *_medians(row)] for row in compared]
    return Table("", BOUNDS_HEADER, rows, text_columns=2)


def _medians(row: VerdictRow) -> list[str]:
    metric = row.measured.measure.metric
    medians = [phrases.quantity(value, metric) for value in (row.before, row.now)]
    return [*medians, phrases.change(row.change), phrases.change(row.bound)]


def state(verdict: Verdict, row: VerdictRow) -> str:
    label = row.measured.label
    if any(finding.cell == label for finding in verdict.regressions):
        return "regression"
    if not row.measured.works:
        return "no result"
    is_undecided = any(finding.cell == label for finding in verdict.undecided)
    # One label may begin with another, as "on quiche:lsquic" does with "on quiche".
    has_fault = any(fault.startswith(f"{label} ") for fault in verdict.faults)
    # A fault that names no cell, such as a broken build, may have left this one without a baseline.
    is_uncompared = bool(verdict.faults) and row.change is None
    return "not judged" if is_undecided or has_fault or is_uncompared else "ok"


def cells_table(verdict: Verdict) -> Table:
    header = ["Cell", "Verdict", "Baseline", "Now", "Change", "At worst", "Pairs"]
    has_counts = any(row.instructions for row in verdict.rows.values())
    if has_counts:
        header.append("Instructions C/S")
    caption = (
        "Each cell's medians. If the builds ran in pairs, the change is the median change of the pairs, and not the "
        'change of the medians. "At worst" is the worse end of its 95% interval. A cell with a regression shows only '
        "what is confirmed."
    )
    return Table(
        caption, header, [_cell_row(verdict, row)[: len(header)] for row in verdict.rows.values()], text_columns=2
    )


def _cell_row(verdict: Verdict, row: VerdictRow) -> list[str]:
    label, lead = row.measured.label, row.measured.measure.metric
    findings = [finding for finding in verdict.regressions if finding.cell == label]
    medians = _medians(row)
    counts = " / ".join(map(phrases.change, row.instructions.values()))
    if not findings:
        return [label, state(verdict, row), *medians, as_text(row.pairs), counts]
    word = "REGRESSION"
    if not any(
        finding.metric is lead and finding.kind in (FindingKind.PAIRED, FindingKind.COMPARED) for finding in findings
    ):
        word, medians = f"REGRESSION in {_short_topic(findings[0])}", ["", "", "", ""]
    confirmed = {finding.metric.column for finding in findings if finding.metric}
    sides = [
        phrases.change(share) if f"{side}_instructions" in confirmed else "-"
        for side, share in row.instructions.items()
    ]
    counts = " / ".join(sides) if any(side != "-" for side in sides) else ""
    return [label, word, *medians, as_text(row.pairs), counts]


def _short_topic(finding: Finding) -> str:
    words = {
        FindingKind.TAIL: "stalls",
        FindingKind.LOST_GAIN: "a lost gain",
        FindingKind.OVER_TIME: "a step over time",
    }
    return words.get(finding.kind) or phrases.topic(finding)


def described(finding: Finding) -> str:
    """Return the claim with its evidence."""
    claim = phrases.clause(finding)
    # For these findings the claim would only repeat the evidence.
    if finding.kind is FindingKind.EXACT or not any(phrases.values(finding)):
        return f"{finding.service or phrases.cell_name(finding.measured)}: {finding.text}"
    return f"{claim}. {finding.text}"


def lists(verdict: Verdict) -> list[Bullets]:
    undecided = [f"{phrases.name(found)}: {found.text}" for found in verdict.undecided]
    moved = commits.of_verdict(verdict) if verdict.regressions else []
    by_heading = {
        "Regressions": list(map(described, verdict.regressions)),
        "Commits": [commits.in_words(commit_range, _MOST_SUBJECTS) for commit_range in moved],
        "Could not judge": [*verdict.faults, *undecided],
        "News about the host, which does not fail the night": list(map(described, verdict.host_news)),
        "Notes": verdict.notes,
    }
    return [Bullets(heading, lines) for heading, lines in by_heading.items() if lines]


def text(verdict: Verdict) -> str:
    """Return the verdict for a terminal.

    The headline comes first, where a chat or a mail shows it. Its first sentence is repeated last, where the reader of
    a log looks.
    """
    blocks = [as_text(wording.headline(verdict))]
    for bullets in lists(verdict):
        # A broken build's log keeps its lines.
        items = ("- " + "\n  ".join(map(as_text, line.splitlines())) for line in bullets.lines)
        blocks.append("\n".join([f"{bullets.heading}:", *items]))
    blocks += [f"{BISECT}:\n\n    {as_text(command)}" for command in wording.bisections(verdict)]
    if verdict.rows:
        blocks.append(cells_table(verdict).text())
    if verdict.rows or verdict.cases:
        blocks.append(as_text(wording.statement(verdict).lead))
    return "\n\n".join(blocks)
