"""This section shows where the CPU time goes, according to the profiles."""

from collections import Counter
from collections.abc import Callable, Iterator

import pandas as pd

from ...evidence.profile.profiles import Profile, Profiles
from ...evidence.profile.rules import CATEGORIES, UNCATEGORIZED
from ...evidence.run import Run
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import InStudy, Paragraph, Picture, ReportPart, Section, Table, decimal
from .plots import ROWS_PER_FIGURE, page_suffix

IN_STUDY = InStudy.TABLES_AND_FIGURES

_MOST_SENTENCES = 4
_MOST_SYMBOLS = 12
# A category below this share of a bar cannot be seen, so it takes no room in the legend.
_LEAST_VISIBLE_PERCENT = 0.5
_RECORDING = ("Trials", "Samples", "Lost", "Rate [Hz]", "Unseen [%]")
_CATEGORY_NAMES = {
    "tls_other": "other TLS",
    "packet_io": "packet I/O",
    "file_io": "file I/O",
    "waiting": "waiting for a CPU",
}


def sections(results: Results) -> Iterator[Section]:
    run, profiles = results.run, results.profiles
    if not profiles.by_cell:
        return
    extra = f" The rules in {profiles.rules.extra.name} were tried first." if profiles.rules.extra else ""
    parts: list[ReportPart] = [
        Paragraph(f"The profiles come from separate trials, so profiling does not slow the results above.{extra}"),
        *bars(profiles, _percentages, "cpu", "Share of CPU time [%]", "Each side's CPU time by category."),
        _categories(profiles),
        _costs(profiles),
        *_unmatched(profiles),
    ]
    summary = [_summary(run, cell, sides) for cell, sides in profiles.by_cell.items()]
    yield Section("Where the CPU time goes", parts, summary if len(summary) <= _MOST_SENTENCES else [])


def category_name(category: str) -> str:
    """Return a category of profile.csv in words."""
    return _CATEGORY_NAMES.get(category, category.replace("_", " "))


def all_profiles(profiles: Profiles) -> Iterator[tuple[Cell, str, Profile]]:
    return ((cell, side, sides[side]) for cell, sides in profiles.by_cell.items() for side in SIDES)


def _summary(run: Run, cell: Cell, sides: dict[str, Profile]) -> str:
    largest = {side: sides[side].categories.most_common(1)[0][0] for side in SIDES}
    shares = (f"{sides[side].percent(name):.0f}% {category_name(name)} on the {side}" for side, name in largest.items())
    return f"CPU time of {run.title(cell)}: {', '.join(shares)}{run.names.liboqs_clause(cell)}."


def _percentages(profile: Profile) -> dict[str, float]:
    return {category: profile.percent(category) for category in CATEGORIES}


def bars(
    profiles: Profiles, parts_of: Callable[[Profile], dict[str, float]], name: str, label: str, caption: str
) -> Iterator[Picture]:
    """Draw a bar for each profile. `parts_of` returns the percentage of each part of the bar."""
    cells = list(profiles.by_cell)
    for page, first in enumerate(range(0, len(cells), ROWS_PER_FIGURE), 1):
        rows = []
        for cell in cells[first : first + ROWS_PER_FIGURE]:
            for side, profile in profiles.by_cell[cell].items():
                rows.append({"panel": side.capitalize(), "row": profiles.run.title(cell), **parts_of(profile)})
        frame = pd.DataFrame(rows).fillna(0)
        shown = {part: category_name(part) for part in frame.columns.drop(["panel", "row"]) if frame[part].any()}
        colours = [figures.CATEGORY_COLOURS[part] for part in shown]
        figure = figures.shares(frame, list(frame["row"].unique()), shown, label, {}, colours, _LEAST_VISIBLE_PERCENT)
        yield Picture(name + page_suffix(page), caption, figure)


def _share(profile: Profile, category: str) -> str:
    share, (low, high) = profile.percent(category), profile.interval(category)
    return f"{decimal(share, 1)} ± {decimal(max(share - low, high - share), 1)}"


def _categories(profiles: Profiles) -> Table:
    totals = sum((profile.categories for *_, profile in all_profiles(profiles)), Counter[str]())
    shown = [name for name in CATEGORIES if name == UNCATEGORIZED or totals[name]]
    rows = [
        [profiles.run.title(cell), side, *(_share(profile, name) for name in shown)]
        for cell, side, profile in all_profiles(profiles)
    ]
    caption = "Each category's percentage of a side's CPU time. The margin is the larger half of its 95% interval."
    return Table(caption, ["Cell", "Side", *map(category_name, shown)], rows, name="cpu_categories", text_columns=2)


def cost_text(run: Run, profile: Profile) -> str:
    cost = profile.total / run.scenario.cost_units(profile.trials, profile.payload_bytes)
    if run.scenario.cost_unit.in_millions:
        return f"{decimal(cost / 1e6, 3)} {'million cycles' if profile.event == 'cycles' else 'ms'}"
    return f"{decimal(cost, 3)} {profile.unit}"


def _costs(profiles: Profiles) -> Table:
    run = profiles.run
    libraries = sum((profile.libraries for *_, profile in all_profiles(profiles)), Counter[str]())
    shown = [name for name, _ in libraries.most_common()]
    rows = []
    for cell, side, profile in all_profiles(profiles):
        shares = (decimal(profile.libraries[name] * 100 / profile.total, 1) for name in shown)
        counts = (decimal(count, 0) for count in (profile.trials, profile.samples, profile.lost, profile.granted_hz))
        unseen = decimal(profile.unseen_percent, 1)
        rows.append([run.title(cell), side, cost_text(run, profile), *shares, *counts, unseen])
    events = " and ".join(sorted({profile.event for *_, profile in all_profiles(profiles)}))
    return Table(
        f"The cost under perf ({events}), and the percentage of it that each library's own code took. Unseen is the "
        "share of all CPU time that the network card's interrupts took on other CPUs. The cost does not include it.",
        ["Cell", "Side", f"Per {run.scenario.cost_unit.name}", *shown, *_RECORDING],
        rows,
        name="cpu_cost",
        text_columns=2,
    )


def _unmatched(profiles: Profiles) -> Iterator[Table]:
    largest: dict[str, tuple[float, str]] = {}
    for cell, side, profile in all_profiles(profiles):
        for symbol, weight in profile.uncategorized.items():
            here = (weight * 100 / profile.total, f"{profiles.run.title(cell)}, {side}")
            largest[symbol] = max(here, largest.get(symbol, here))
    ranked = sorted(largest.items(), key=lambda item: -item[1][0])[:_MOST_SYMBOLS]
    if ranked:
        yield Table(
            "The largest uncategorized symbols, each with the profile in which it is largest.",
            ["Symbol", "Profile", "Share [%]"],
            [[symbol, where, decimal(share)] for symbol, (share, where) in ranked],
            name="uncategorized",
            text_columns=2,
        )
