"""This section compares the run's profiles with the profiles that a paper prints."""

from collections.abc import Iterator
from itertools import product

from ...evidence.profile.profiles import Profile
from ...evidence.text import Json
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.estimates import Estimate
from ...stats.results import Results
from .. import verdicts
from ..document import InStudy, Paragraph, Section, Table, decimal, span
from ..papers import closest, introduction, paper_of
from .cpu import category_name

IN_STUDY = InStudy.NOTHING

Compared = list[tuple[Json, Cell]]


def sections(results: Results) -> Iterator[Section]:
    run, paper = results.run, paper_of(results.run)
    entries = paper.get("shares") or paper.get("largest", [])
    found = [(entry, closest(run, paper, entry["stack"], entry["cell"])) for entry in entries]
    compared = [(entry, cell) for entry, cell in found if cell and cell in results.profiles.by_cell]
    if compared:
        table, judged = _shares(results, paper, compared) if "shares" in paper else _largest(results, compared)
        opening = Paragraph(introduction(run, paper, [(cell, entry["cell"]) for entry, cell in compared]))
        yield Section("Beside the paper", [opening, table], verdicts.summary(judged))


def _share(profile: Profile, category: str) -> Estimate:
    return Estimate(profile.percent(category), *profile.interval(category))


def _shown(share: Estimate) -> list[str]:
    return [decimal(share.value), span(share.low, share.high)]


def _shares(results: Results, paper: Json, compared: Compared) -> tuple[Table, list[verdicts.PaperVerdict]]:
    rows, judged = [], []
    for (entry, cell), side in product(compared, SIDES):
        for category, printed in zip(paper["categories"], entry[side], strict=True):
            share = _share(results.profiles.by_cell[cell][side], category)
            judged.append(verdicts.of_value(printed, share))
            names = [results.run.title(cell), side, category_name(category)]
            rows.append([*names, judged[-1].size, decimal(printed), *_shown(share)])
    header = ["Cell", "Side", "Category", "Size", "Paper [%]", "This run [%]", "95% interval"]
    caption = f"Shares of each side's samples. {verdicts.SIZE_RULE}"
    return Table(caption, header, rows, name="beside_the_paper", text_columns=4), judged


def _largest(results: Results, compared: Compared) -> tuple[Table, list[verdicts.PaperVerdict]]:
    rows, judged = [], []
    for entry, cell in compared:
        profile, category = results.profiles.by_cell[cell][entry["side"]], entry["category"]
        rival = next((name for name, _ in profile.categories.most_common() if name != category), "uncategorized")
        own, other = _share(profile, category), _share(profile, rival)
        lead = Estimate(own.value - other.value, own.low - other.high, own.high - other.low)
        judged.append(verdicts.of_direction(is_more=True, change=lead))
        names = [results.run.title(cell), entry["side"], category_name(category)]
        with_idle = own.value * profile.busy_share
        rows.append([*names, judged[-1].direction, *_shown(own), decimal(other.value), decimal(with_idle)])
    shares = ["Share of CPU time [%]", "95% interval", "Largest other category [%]", "With idle time [%]"]
    header = ["Cell", "Side", "Category", "Direction", *shares]
    caption = "The category that the paper finds largest. The paper prints no number, so no size is judged."
    return Table(caption, header, rows, name="beside_the_paper", text_columns=4), judged
