"""Writes everything that is derived from a run."""

import base64
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import jinja2

from ..evidence.files import replace
from ..evidence.profile.rules import Rules
from ..evidence.run import Run
from ..evidence.text import Json, as_text
from ..model.store import RunDirectory
from ..stats.results import Results
from ..stats.writing import write_tables
from . import acceptance, figures
from .document import Flame, Picture, Section, Table
from .sections import SECTIONS, findings, steps

_TERMINAL_ROWS = 100
_TERMINAL_REMARKS = 20


class Written(NamedTuple):
    text: str
    problems: list[str]
    page: Path
    results: Results


def write_report(run: Run, rows: Iterable[Json], rules: Rules | None = None) -> Written:
    results = Results(run, rows, rules)
    write_tables(results)
    problems, warnings = acceptance.problems(results), acceptance.warnings(results)
    headlines = [*steps.headlines(results), *findings.headlines(results)]
    with figures.style():
        sections = [section for build in SECTIONS for section in build(results)]
        images = write_parts(run.files, sections)

    page = run.files.report
    context = {"headlines": headlines, "problems": problems, "warnings": warnings, "sections": sections}
    replace(page, render("report.html.j2", results=results, run=run, images=images, **context))

    table = findings.table(results).text().splitlines()
    paragraphs = [
        _shortened(table, _TERMINAL_ROWS),
        [as_text(line) for line in (*headlines, *(line for section in sections for line in section.gist))],
        _shortened([f"Warning: {warning}" for warning in warnings], _TERMINAL_REMARKS),
        _shortened([f"Problem: {problem}" for problem in problems], _TERMINAL_REMARKS),
        [f"Report: {as_text(page)}"],
    ]
    return Written("\n\n".join("\n".join(lines) for lines in paragraphs if lines), problems, page, results)


def _shortened(lines: list[str], limit: int) -> list[str]:
    return [*lines[:limit], f"... and {len(lines) - limit} more in the report"] if len(lines) > limit else lines


def write_parts(files: RunDirectory, sections: list[Section]) -> dict[str, figures.Images]:
    """Writes figures/ and tables/."""
    for directory, endings in {files.figures: (".png", ".pdf", ".svg"), files.tables: (".md", ".tex")}.items():
        directory.mkdir(exist_ok=True)
        # What an earlier analysis drew may no longer be true.
        for path in directory.iterdir():
            if path.suffix in endings:
                path.unlink()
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
