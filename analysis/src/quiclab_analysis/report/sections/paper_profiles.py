"""The profiles beside what a paper prints about its own."""

from collections.abc import Iterator

from ...evidence.profile.profiles import Profile
from ...evidence.text import Json
from ...model.axes import SIDES
from ...model.records import Cell
from ...stats.estimates import Estimate
from ...stats.results import Results
from .. import verdicts
from ..document import Paragraph, Section, Table, both, decimal
from ..papers import closest, introduction, paper_of

Compared = list[tuple[Json, Cell]]


def sections(results: Results) -> Iterator[Section]:
    run, paper = results.run, paper_of(results.run)
    entries = paper.get("shares") or paper.get("largest", [])
    found = [(entry, closest(run, paper, entry["stack"], entry["cell"])) for entry in entries]
    if compared := [(entry, cell) for entry, cell in found if cell and cell in results.profiles.by_cell]:
        table = _shares(results, paper, compared) if "shares" in paper else _largest(results, compared)
        opening = Paragraph(introduction(run, paper, [(cell, entry["cell"]) for entry, cell in compared]))
        judged = [row[table.header.index("Verdict")] for row in table.rows]
        gist = verdicts.summary(judged, "share" if "shares" in paper else "finding")
        yield Section("Beside the paper", [opening, table], gist)


def _share(profile: Profile, category: str) -> Estimate:
    return Estimate(profile.percent(category), *profile.interval(category))


def _shown(share: Estimate) -> list[str]:
    return [decimal(share.value), both(decimal(share.low), decimal(share.high), " to ")]


def _shares(results: Results, paper: Json, compared: Compared) -> Table:
    rows = [
        [
            *(results.run.title(cell), side, category.replace("_", " ")),
            *(verdicts.of_number(printed, share, is_change=False), decimal(printed), *_shown(share)),
        ]
        for entry, cell in compared
        for side in SIDES
        for category, printed in zip(paper["categories"], entry[side], strict=True)
        for share in [_share(results.profiles.by_cell[cell][side], category)]
    ]
    header = ["Cell", "Side", "Category", "Verdict", "Paper [%]", "This run [%]", "95% interval"]
    return Table(f"Shares of each side's samples. {verdicts.RULE}", header, rows, name="beside_the_paper", labels=4)


def _largest(results: Results, compared: Compared) -> Table:
    rows = []
    for entry, cell in compared:
        profile, category = results.profiles.by_cell[cell][entry["side"]], entry["category"]
        rival = next((name for name, _ in profile.categories.most_common() if name != category), "uncategorized")
        own, other = _share(profile, category), _share(profile, rival)
        lead = Estimate(own.value - other.value, own.low - other.high, own.high - other.low)
        rows.append(
            [
                *(results.run.title(cell), entry["side"], category.replace("_", " ")),
                *(verdicts.of_direction(is_more=True, change=lead), *_shown(own), decimal(other.value)),
                decimal(own.value * profile.busy_share),
            ]
        )
    shares = ["Of CPU time [%]", "95% interval", "The largest other [%]", "With idle time [%]"]
    header = ["Cell", "Side", "Category", "Verdict", *shares]
    return Table("The category that the paper finds largest.", header, rows, name="beside_the_paper", labels=4)
