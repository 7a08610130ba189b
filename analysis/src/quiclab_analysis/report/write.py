"""This module writes everything that is derived from a run."""

import base64
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..evidence.profile.rules import Rules
from ..evidence.run import Run
from ..evidence.text import Json, as_text
from ..model.errors import UserError
from ..model.own_files import OwnFiles
from ..model.store import RunDirectory
from ..model.values import switch
from ..stats.results import Results
from ..stats.writing import write_tables
from . import acceptance, figures, recognition
from .document import Flame, Picture, Section, Table
from .sections import build_sections, findings, section_names

_TERMINAL_ROWS = 100
_TERMINAL_REMARKS = 20


class Written(NamedTuple):
    text: str
    problems: list[str]
    page: Path
    results: Results


def write_report(run: Run, rows: Iterable[Json], rules: Rules | None = None) -> Written:
    draws_figures = _draws_figures()
    results = Results(run, rows, rules)
    with OwnFiles(run.files.path, "report", recognition.of_a_run).replacing() as directory:
        draft = RunDirectory(directory)
        write_tables(results, draft)
        problems, warnings = acceptance.problems(results), acceptance.warnings(results)
        leading = [section for name in run.scenario.headline_sections for section in build_sections(name, results)]
        headlines = findings.headlines(results, [line for section in leading for line in section.summary])
        with figures.style():
            sections = [section for name in section_names(run) for section in build_sections(name, results)]
            if not draws_figures:
                _leave_out_pictures(sections)
            images = write_parts(draft, sections)
        context = {"headlines": headlines, "problems": problems, "warnings": warnings, "sections": sections}
        content = render("report.html.j2", results=results, run=run, images=images, **context)
        draft.report.write_text(content, encoding="utf-8")

    page = run.files.report
    table = _shortened(findings.table(results).text().splitlines(), _TERMINAL_ROWS)
    if footnote := findings.footnote(map(results.headline, run.cells)):
        table.append(footnote)
    summaries = [line for section in sections for line in section.summary]
    paragraphs = [
        table,
        [as_text(line) for line in (*headlines, *summaries)],
        _shortened([f"Warning: {warning}" for warning in warnings], _TERMINAL_REMARKS),
        _shortened([f"Problem: {problem}" for problem in problems], _TERMINAL_REMARKS),
        [f"Report: {as_text(page)}"],
    ]
    return Written("\n\n".join("\n".join(lines) for lines in paragraphs if lines), problems, page, results)


def _draws_figures() -> bool:
    try:
        return switch(os.environ.get("QUICLAB_FIGURES", "on"))
    except UserError as error:
        raise UserError(f"QUICLAB_FIGURES: {error}") from None


def _leave_out_pictures(sections: list[Section]) -> None:
    """Drawing the figures takes most of the time of a large run's report."""
    for section in sections:
        section.parts = [part for part in section.parts if not isinstance(part, Picture)]


def _shortened(lines: list[str], limit: int) -> list[str]:
    return [*lines[:limit], f"... and {len(lines) - limit} more in the report"] if len(lines) > limit else lines


def write_parts(files: RunDirectory, sections: list[Section]) -> dict[str, figures.Images]:
    """Write figures/ and tables/ into a draft directory."""
    files.figures.mkdir()
    files.tables.mkdir()
    images = {}
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Picture):
            images[part.name] = figures.save(part.figure, files.figures / part.name)
        elif isinstance(part, Flame):
            (files.figures / f"{part.name}.svg").write_text(render("flame.svg.j2", part=part), encoding="utf-8")
        elif isinstance(part, Table) and part.name:
            (files.tables / f"{part.name}.md").write_text(part.markdown(), encoding="utf-8")
            (files.tables / f"{part.name}.tex").write_text(part.latex(), encoding="utf-8")
    return images


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    finalize=as_text,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["base64"] = lambda content: base64.b64encode(content).decode()


def render(template: str, **context: object) -> str:
    return _TEMPLATES.get_template(template).render(**context)
