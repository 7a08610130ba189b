"""Writes a study's sections as a LaTeX document."""

from collections.abc import Iterator, Sequence

from ..report import latex
from ..report.document import Bullets, Paragraph, Picture, Section, Table


def text(title: str, sections: Sequence[Section]) -> str:
    return latex.article(title, [block for section in sections for block in _blocks(section)])


def _blocks(section: Section) -> Iterator[str]:
    """Commands appear only on the HTML page, since a printed column is too narrow for an unbreakable line."""
    # Figures and tables float away, and would leave a heading with nothing under it.
    if section.summary or any(isinstance(part, Paragraph | Bullets) for part in section.parts):
        yield latex.heading(section.title)
    yield from map(latex.prose, section.summary)
    for part in section.parts:
        if isinstance(part, Paragraph):
            yield latex.prose(part.text)
        elif isinstance(part, Bullets):
            yield latex.bullets(part.heading, part.lines)
        elif isinstance(part, Picture):
            yield latex.figure(part.name, part.caption)
        elif isinstance(part, Table) and part.name:
            yield latex.table_input(part.name)
