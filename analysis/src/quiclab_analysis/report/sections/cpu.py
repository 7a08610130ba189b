"""This section shows where the CPU time goes, according to the profiles."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from ...evidence.profile.profiles import Profile, Profiles
from ...evidence.profile.rules import CATEGORIES, UNCATEGORIZED
from ...evidence.run import Run
from ...evidence.scenarios.base import Extra
from ...model.axis import SIDES
from ...model.records import Cell
from ...stats.results import Results
from .. import figures
from ..document import Flame, Paragraph, Picture, ReportPart, Section, Table, decimal, joined, signed
from .plots import ROWS_PER_FIGURE, page_suffix

_PROTECTION = ("packet_protection", "header_protection")
_MOST_GISTS = 4
_MOST_SYMBOLS = 12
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
        *_bars(profiles, idle=False),
        *(_bars(profiles, idle=True) if Extra.IDLE_TIME in run.scenario.extras else ()),
        _categories(profiles),
        _costs(profiles),
        *_predictions(results),
        *_unmatched(profiles),
    ]
    summary = [_gist(run, cell, sides) for cell, sides in profiles.by_cell.items()]
    yield Section("Where the CPU time goes", parts, summary if len(summary) <= _MOST_GISTS else [])
    flames: list[ReportPart] = [
        Flame(f"flame_{cell.id}_{side}", f"{run.title(cell)}, {side}", profile.flame, figures.CATEGORY_COLOURS)
        for cell, side, profile in _all_profiles(profiles)
    ]
    legend = (
        "Each box is a function, drawn above its caller. Its width is its share of the samples, and its colour is the "
        "category that most of those samples have. Point at a box to see its name. The folded stacks are in "
        "raw/*/*/profile-*.folded."
    )
    yield Section("Flame graphs", [Paragraph(legend), *flames])


def category_name(category: str) -> str:
    """Return a category of profile.csv in words."""
    return _CATEGORY_NAMES.get(category, category.replace("_", " "))


def _all_profiles(profiles: Profiles) -> Iterator[tuple[Cell, str, Profile]]:
    return ((cell, side, sides[side]) for cell, sides in profiles.by_cell.items() for side in SIDES)


def _gist(run: Run, cell: Cell, sides: dict[str, Profile]) -> str:
    largest = {side: sides[side].categories.most_common(1)[0][0] for side in SIDES}
    shares = (f"{sides[side].percent(name):.0f}% {category_name(name)} on the {side}" for side, name in largest.items())
    return f"CPU time of {run.title(cell)}: {', '.join(shares)}{run.names.liboqs_clause(cell)}."


def _bars(profiles: Profiles, idle: bool) -> Iterator[Picture]:
    cells = list(profiles.by_cell)
    name, label = ("cpu_with_idle", "Share of the transfer's time [%]") if idle else ("cpu", "Share of CPU time [%]")
    caption = "Each side's CPU time by category."
    if idle:
        caption = "Each side's time by category, with the time in which it was idle or other work had its CPU."
    for page, first in enumerate(range(0, len(cells), ROWS_PER_FIGURE), 1):
        rows = []
        for cell in cells[first : first + ROWS_PER_FIGURE]:
            for side, profile in profiles.by_cell[cell].items():
                busy = profile.busy_share if idle else 1
                shares = {category: profile.percent(category) * busy for category in CATEGORIES}
                shares["waiting"] = profile.waiting_share * 100 if idle else 0
                shares["idle"] = profile.idle_share * 100 if idle else 0
                rows.append({"panel": side.capitalize(), "row": profiles.run.title(cell), **shares})
        frame = pd.DataFrame(rows).fillna(0)
        shown = {part: category_name(part) for part in (*CATEGORIES, "waiting", "idle") if frame[part].any()}
        colours = [figures.CATEGORY_COLOURS[part] for part in shown]
        figure = figures.shares(frame, list(frame["row"].unique()), shown, label, {}, colours)
        yield Picture(name + page_suffix(page), caption, figure)


def _share(profile: Profile, category: str) -> str:
    share, (low, high) = profile.percent(category), profile.interval(category)
    return f"{decimal(share, 1)} ± {decimal(max(share - low, high - share), 1)}"


def _categories(profiles: Profiles) -> Table:
    totals = sum((profile.categories for *_, profile in _all_profiles(profiles)), Counter[str]())
    shown = [name for name in CATEGORIES if name == UNCATEGORIZED or totals[name]]
    rows = [
        [profiles.run.title(cell), side, *(_share(profile, name) for name in shown)]
        for cell, side, profile in _all_profiles(profiles)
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
    libraries = sum((profile.libraries for *_, profile in _all_profiles(profiles)), Counter[str]())
    shown = [name for name, _ in libraries.most_common()]
    rows = []
    for cell, side, profile in _all_profiles(profiles):
        shares = (decimal(profile.libraries[name] * 100 / profile.total, 1) for name in shown)
        counts = (decimal(count, 0) for count in (profile.trials, profile.samples, profile.lost, profile.granted_hz))
        unseen = decimal(profile.unseen_percent, 1)
        rows.append([run.title(cell), side, cost_text(run, profile), *shares, *counts, unseen])
    events = " and ".join(sorted({profile.event for *_, profile in _all_profiles(profiles)}))
    return Table(
        f"The cost under perf ({events}), and the percentage of it that each library's own code took. Unseen is the "
        "share of all CPU time that the network card's interrupts took on other CPUs. The cost does not include it.",
        ["Cell", "Side", f"Per {run.scenario.cost_unit.name}", *shown, *_RECORDING],
        rows,
        name="cpu_cost",
        text_columns=2,
    )


def _predicted_gain(sides: dict[str, Profile]) -> float:
    """Return the factor by which goodput would rise if protection cost nothing and the busier side set the pace."""
    before = max(profile.busy_share for profile in sides.values())
    after = max(profile.busy_share * (1 - profile.percent(*_PROTECTION) / 100) for profile in sides.values())
    return before / after


def _predictions(results: Results) -> Iterator[Table]:
    run, rows = results.run, []
    if Extra.NOOP_GAIN not in run.scenario.extras:
        return
    for cell, sides in results.profiles.by_cell.items():
        noop_axes = {**cell.axes, "cipher": "noop"}
        noop = next((other for other in run.cells if other.impl == cell.impl and other.axes == noop_axes), None)
        if noop and cell.axes["cipher"] not in ("noop", "noenc"):
            found = results.compare(noop, cell, results.measure.metric.column)
            measured, low, high = (
                signed((found[key] - 1) * 100, 1) if key in found else ""
                for key in ("ratio", "ratio_ci_low", "ratio_ci_high")
            )
            shares = joined(*(decimal(sides[side].percent(*_PROTECTION), 1) for side in SIDES))
            predicted = signed((_predicted_gain(sides) - 1) * 100, 1)
            rows.append([run.title(cell), shares, predicted, measured, joined(low, high, " to ")])
    if rows:
        yield Table(
            "The gain in goodput from noop. The prediction takes packet and header protection out of both sides' "
            "CPU time, and lets the busier side set the pace. It is an upper bound, since noop still copies the data.",
            ["From", "Protection, client / server [%]", "Predicted gain [%]", "Measured gain [%]", "95% interval"],
            rows,
            name="noop_gain",
        )


def _unmatched(profiles: Profiles) -> Iterator[Table]:
    largest: dict[str, tuple[float, str]] = {}
    for cell, side, profile in _all_profiles(profiles):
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
