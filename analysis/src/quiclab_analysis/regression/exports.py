"""Writes a verdict's files, and replaces no file of the user's."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..model.own_files import OwnFiles
from ..model.store import EXPORTS, NightDirectory
from ..report.recognition import page_at, text_at
from . import ci_exports, summary, trend_page
from .entries import History
from .verdict import Verdict

_VERDICT = re.compile(r'\{\n  "outcome": "\w+",\n  "exit_code": \d,\n  "headline": ".*",\n  "run": ')
_SUMMARY = re.compile(
    r"# (No regression\.|Regression:|Could not judge:|Baseline:) .*\n(\n(- .*\n)+)?(\n\| Cell \|.*\n(\|.*\|\n)+)?"
)
# Version 0.1.0 wrote every cell into its summary.
_LONG_SUMMARY = re.compile(
    r"# (No regression|Regression|Could not judge).*\n\| Cell \| Verdict \| Baseline \|", re.DOTALL
)


def _recognised(directory: Path) -> Iterator[str]:
    """Name the exports in a directory that has no record of them. An export is recognised by its content."""
    if page_at(directory / "trend.html"):
        yield "trend.html"
    if text_at(directory / "junit.xml").startswith('<testsuite name="quiclab" '):
        yield "junit.xml"
    if text_at(directory / "quiclab.prom").startswith("# HELP quiclab_verdict "):
        yield "quiclab.prom"
    # A night's own verdict.json looks the same, but is not an export.
    if _VERDICT.match(text_at(directory / "verdict.json")) and not NightDirectory(directory).night.path.exists():
        yield "verdict.json"
    comment = text_at(directory / "summary.md")
    if _SUMMARY.fullmatch(comment) or (_LONG_SUMMARY.match(comment) and comment.endswith(" |\n")):
        yield "summary.md"


def _files(directory: Path) -> OwnFiles:
    return OwnFiles(directory, "verdict", _recognised)


def as_json(verdict: Verdict) -> str:
    return json.dumps(ci_exports.answer(verdict), indent=2) + "\n"


def write(verdict: Verdict, directory: Path, history: History | None = None, names: Sequence[str] = EXPORTS) -> None:
    """Write all of these exports, or none if a file of the user's is in the way."""
    earlier = history.entries[:-1] if history else [verdict.baseline]
    contents = {
        "verdict.json": as_json(verdict),
        "junit.xml": ci_exports.junit(verdict),
        "summary.md": summary.of_verdict(verdict),
        "quiclab.prom": ci_exports.prometheus(verdict, earlier),
        "trend.html": trend_page.page(verdict, history.entries if history else [verdict.entry]),
    }
    with _files(directory).replacing() as draft:
        for name in names:
            (draft / name).write_text(contents[name], encoding="utf-8")


def write_free(verdict: Verdict, directory: Path, history: History) -> list[str]:
    """Write the exports that replace no file of the user's, and return their names. Warn of each of the others."""
    blocked = _files(directory).obstacles(EXPORTS)
    verdict.notes += [
        f"Warning: {directory / name} does not hold this verdict, because it counts as your file ({why}). "
        "Move it away or delete it to have it written again."
        for name, why in blocked.items()
    ]
    free = [name for name in EXPORTS if name not in blocked]
    write(verdict, directory, history, free)
    return free
