"""The profiles beside what a paper prints about its own."""

from collections.abc import Iterator

from ...model.axes import SIDES
from ...stats.results import Results
from ..document import Paragraph, Section, Table, both, decimal
from ..papers import closest, introduction, paper_of


def sections(results: Results) -> Iterator[Section]:
    run, paper, profiles = results.run, paper_of(results.run), results.profiles.by_cell
    if "shares" not in paper and "largest" not in paper:
        return
    entries = paper.get("shares") or paper["largest"]
    found = [(entry, closest(run, paper, entry["stack"], entry["cell"])) for entry in entries]
    compared = [(entry, cell) for entry, cell in found if cell and cell in profiles]
    if not compared:
        return
    if "shares" in paper:
        columns = [(side, position, name) for side in SIDES for position, name in enumerate(paper["categories"])]
        table = Table(
            "Percent of each side's samples, as this run / the paper.",
            ["Cell", *(f"{side.capitalize()}, {name.replace('_', ' ')}" for side, _, name in columns)],
            [
                [
                    run.name(cell),
                    *(
                        both(decimal(profiles[cell][side].percent(name)), decimal(entry[side][at]))
                        for side, at, name in columns
                    ),
                ]
                for entry, cell in compared
            ],
            name="beside_the_paper",
        )
    else:
        rows = []
        for entry, cell in compared:
            profile = profiles[cell][entry["side"]]
            largest = profile.categories.most_common(1)[0][0]
            verdict = "agrees" if largest == entry["category"] else "DISAGREES"
            shares = (profile.percent(largest), profile.percent(largest) * (1 - profile.idle_share))
            rows.append(
                [
                    run.name(cell),
                    entry["side"],
                    verdict,
                    entry["category"],
                    largest,
                    *(decimal(each, 1) for each in shares),
                ]
            )
        header = ["Cell", "Side", "Verdict", "Paper", "This run", "Of CPU time [%]", "With idle time [%]"]
        table = Table("The largest category.", header, rows, name="beside_the_paper", labels=5)
    yield Section(
        "Beside the paper",
        [Paragraph(introduction(run, paper, [(cell, entry["cell"]) for entry, cell in compared])), table],
    )
