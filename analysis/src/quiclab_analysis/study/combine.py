"""Writes a study's tables, figures, page and LaTeX document."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..evidence.text import as_text, counted
from ..model.errors import UserError
from ..model.own_files import OwnFiles
from ..model.store import RunDirectory
from ..report import case_table, figures, recognition
from ..report.document import Bullets, Section
from ..report.write import render, write_parts
from ..stats import choices
from ..stats.writing import STATISTICS, STATUSES, cell_fields, profile_rows, write_csv
from . import article, conditions, sections
from .study import RUN, Study

_TERMINAL_ROWS = 100
_TERMINAL_REMARKS = 20
_PROFILE_COLUMNS = (
    *("side", "category", "share_percent", "share_ci_low", "share_ci_high"),
    *("unit", "per_byte", "per_handshake", "event", "samples", "lost_samples"),
)


def combine(directories: Sequence[Path], output: Path, reference: str | None, metric: str | None) -> str:
    files = RunDirectory(output)
    if files.manifest.path.exists():
        raise UserError(f"--output: {output} is a run, whose report would be replaced. Give another directory.")
    wanted = None if reference is None else choices.reference(reference, [RUN])
    study = Study(directories, wanted, metric and choices.metric(metric))
    groups, title = sections.groups(study), f"A study of {counted(len(study.members), 'run')}"
    findings = [*sections.of_cases(study), *(line for group in groups for line in group.sentences())]
    across = sections.across_runs(study)
    problems, warnings = conditions.problems(study), conditions.warnings(study)
    remarks = [("problems", "Runs that are not acceptable", problems), ("warnings", "Warnings", warnings)]

    with OwnFiles(output, "study", recognition.of_a_study).replacing() as directory:
        draft = RunDirectory(directory)
        _write_tables(study, draft)
        with figures.style():
            made = list(sections.sections(study, groups))
            images = write_parts(draft, made)
        page = render("study.html.j2", title=title, headlines=findings, remarks=remarks, sections=made, images=images)
        draft.report.write_text(page, encoding="utf-8")
        opening = [Section(heading, [*lists]) for _, heading, lists in remarks if lists]
        document = article.text(title, [Section("Findings", [], findings), *opening, *made])
        (directory / recognition.STUDY_DOCUMENT).write_text(document, encoding="utf-8")

    shown = ["\n".join(group.table().text().splitlines()[: _TERMINAL_ROWS + 1]) for group in groups]
    paragraphs = [
        *shown,
        "\n".join(findings),
        "\n".join(across[: _TERMINAL_ROWS // 10]),
        _remarks("Warning", warnings),
        _remarks("Problem", problems),
        f"Report: {as_text(files.report)}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _remarks(kind: str, groups: Sequence[Bullets]) -> str:
    lines = [f"{kind} ({group.heading}): {line}" for group in groups for line in group.lines]
    if len(lines) > _TERMINAL_REMARKS:
        lines[_TERMINAL_REMARKS:] = [f"... and {len(lines) - _TERMINAL_REMARKS} more in the report"]
    return "\n".join(lines)


def _write_tables(study: Study, files: RunDirectory) -> None:
    others = [name for member in study.members for name in member.results.trials.columns]
    columns = list(dict.fromkeys(["pair", "client", "server", *study.axes, *others]))

    trials = (
        (member.label, *row)
        for member in study.members
        for row in member.results.trials.reindex(columns=columns).itertuples(index=False, name=None)
    )
    write_csv(files.trials_table, [RUN, *columns], trials)
    statistics = [*STATISTICS, "reference_run"]
    header = [RUN, "client", "server", *study.axes, "cell", "metric", "planned", *STATUSES, *statistics]
    write_csv(files.summary_table, header, _summary_rows(study, statistics))
    if cases := [[member.label, *row] for member in study.members for row in case_table.rows(member.own, study.axes)]:
        write_csv(files.cases_table, [RUN, "client", "server", *study.axes, "cell", *case_table.COLUMNS], cases)
    profiles = [
        [member.label, *row]
        for member in study.members
        for row in profile_rows(member.own, study.axes, _PROFILE_COLUMNS)
    ]
    if profiles:
        write_csv(files.profile_table, [RUN, "client", "server", *study.axes, "cell", *_PROFILE_COLUMNS], profiles)


def _summary_rows(study: Study, statistics: Sequence[str]) -> Iterator[list[object]]:
    for entry in study.entries:
        results, cell = entry.member.results, entry.cell
        counts = [results.planned[cell.id], *(results.count(cell, status) for status in STATUSES)]
        place = [entry.member.label, *cell_fields(entry.member.run, cell, study.axes)]
        for metric in dict.fromkeys(metric for _, metric in results.summary):
            yield [*place, metric, *counts, *map(entry.statistics(metric).get, statistics)]
