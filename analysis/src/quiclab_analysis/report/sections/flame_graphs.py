"""This section has a flame graph of each profile."""

from collections.abc import Iterator

from ...stats.results import Results
from .. import figures
from ..document import Flame, InStudy, Paragraph, ReportPart, Section
from .cpu import all_profiles

IN_STUDY = InStudy.NOTHING


def sections(results: Results) -> Iterator[Section]:
    run, profiles = results.run, results.profiles
    if not profiles.by_cell:
        return
    flames: list[ReportPart] = [
        Flame(f"flame_{cell.id}_{side}", f"{run.title(cell)}, {side}", profile.flame, figures.CATEGORY_COLOURS)
        for cell, side, profile in all_profiles(profiles)
    ]
    legend = (
        "Each box is a function, drawn above its caller. Its width is its share of the samples, and its colour is the "
        "category that most of those samples have. Point at a box to see its name. The folded stacks are in "
        "raw/*/*/profile-*.folded."
    )
    yield Section("Flame graphs", [Paragraph(legend), *flames])
