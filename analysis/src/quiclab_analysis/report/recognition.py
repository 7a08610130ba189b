"""This module tells quiclab's files from the user's in a run or a study that has no record of them.

Version 0.1.0 kept no record, and a copy may have lost it. But the page holds every figure and table that was written
with it, so a file that equals its part of the page is quiclab's, and nobody has changed it.
"""

import base64
import html
import re
from collections.abc import Iterator
from pathlib import Path

from ..model import limits
from ..model.store import RunDirectory
from . import latex
from .document import Table

STUDY_DOCUMENT = "study.tex"
_TABLE = re.compile(r'<figcaption>([^<]*)</figcaption>\s*<div class="table">(.*?)</table>', re.DOTALL)
_PICTURE = re.compile(r'<img alt="([^"]*)"[^>]* src="data:image/png;base64,([^"]*)"')
_TEXT = re.compile(r"<(?:p|li|strong|h1|h2|h3)\b[^>]*>([^<]*)<")
_MOST_HEADER_BYTES = 1 << 16


def page_at(path: Path) -> str:
    """Return the file's text if it is a page of quiclab's, and otherwise an empty string."""
    text = text_at(path)
    return text if " · quiclab</title>\n" in text else ""


def text_at(path: Path) -> str:
    return _content(path).decode(errors="replace")


def _content(path: Path) -> bytes:
    """Return the file's bytes. A file beyond the size limit is not read, so it counts as the user's."""
    return path.read_bytes() if path.is_file() and path.stat().st_size <= limits.MANIFEST.size else b""


def of_a_run(directory: Path) -> Iterator[str]:
    files = RunDirectory(directory)
    yield from _csv_tables(files)
    yield from _page_and_its_parts(files, page_at(files.report))


def of_a_study(directory: Path) -> Iterator[str]:
    files = RunDirectory(directory)
    page = page_at(files.report)
    if "<title>A study of " not in page:
        return
    yield from _csv_tables(files)
    yield from _page_and_its_parts(files, page)
    if _is_made_from_page(text_at(directory / STUDY_DOCUMENT), page):
        yield STUDY_DOCUMENT


def _csv_tables(files: RunDirectory) -> Iterator[str]:
    for path in files.csv_tables:
        if path.is_file():
            with path.open("rb") as table:
                if {b"cell", b"client", b"server"} <= set(table.readline(_MOST_HEADER_BYTES).rstrip(b"\n").split(b",")):
                    yield path.name


def _page_and_its_parts(files: RunDirectory, page: str) -> Iterator[str]:
    if not page:
        return
    yield files.report.name
    for path in (*_figures(files.figures, page), *_tables(files.tables, page)):
        yield path.relative_to(files.path).as_posix()


def _figures(folder: Path, page: str) -> Iterator[Path]:
    pictures = {encoded for _, encoded in _PICTURE.findall(page)}
    for path in folder.glob("*.png"):
        if base64.b64encode(_content(path)).decode() in pictures:
            yield path
            # Any program that saves a PDF again puts its own name or a date into it.
            pdf = text_at(path.with_suffix(".pdf"))
            if "/Producer (Matplotlib pdf backend" in pdf and not re.search("/(Creation|Mod)Date", pdf):
                yield path.with_suffix(".pdf")
    for path in folder.glob("*.svg"):
        if (drawing := text_at(path)).startswith("<svg") and drawing in page:
            yield path


def _tables(folder: Path, page: str) -> Iterator[Path]:
    paths = [*folder.glob("*.md"), *folder.glob("*.tex")]
    texts = {path: text_at(path) for path in paths}
    for caption, body in _TABLE.findall(page):
        header, *rows = (
            [html.unescape(value) for value in re.findall(r"<t[hd]\b[^>]*>([^<]*)<", row)]
            for row in re.findall(r"<tr>(.*?)</tr>", body)
        )
        table = Table(html.unescape(caption), header, rows, text_columns=body.count('<th class="words">'))
        markdown, tex_caption = table.markdown(), latex.escaped(table.caption)
        for path, text in texts.items():
            table.name = path.stem
            if text == markdown or (tex_caption in text and text == table.latex()):
                yield path


def _is_made_from_page(document: str, page: str) -> bool:
    """Return whether each line of the document is one that `combine` makes from the page's texts."""
    texts = [html.unescape(text) for text in _TEXT.findall(page)]
    if not document or not texts:
        return False
    captions = [html.unescape(caption) for caption, _ in _PICTURE.findall(page)]
    pictures = dict(zip(re.findall(r"\\label\{fig:(.*)\}\\end", document), captions, strict=False))
    tables = re.findall(r"\\input\{tables/(\w*results|\w*tails|runs|run\d+_\w+)\.tex\}", document)
    blocks = [
        *map(latex.heading, [*texts, "Findings"]),
        *map(latex.prose, texts),
        # Version 0.1.0 wrote its paragraphs like this.
        *map(latex.escaped, [*texts, "No cell has a ratio."]),
        *(latex.bullets(text, [text]) for text in texts),
        *(latex.figure(name, caption) for name, caption in pictures.items()),
        *map(latex.table_input, tables),
        latex.CLEAR_PAGE,
    ]
    return set(document.splitlines()) <= set(latex.article(texts[0], blocks).splitlines())
