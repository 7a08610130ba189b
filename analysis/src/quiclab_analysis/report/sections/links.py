"""This section shows what the emulated links achieved, how many trials finished on them, and what each link costs."""

from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...evidence.conditions import conditions_of
from ...evidence.names import LINK_AXES, is_direct
from ...evidence.run import Run
from ...evidence.text import Json, counted
from ...model.axes import LINK, LINK_PARAMETERS
from ...model.impairments import LOSS, RATE, RTT
from ...model.links import Link
from ...model.probes import Probe
from ...model.records import Cell
from ...stats.estimates import has_percentile, rank_correlation
from ...stats.results import Results
from .. import figures
from ..document import Paragraph, Picture, ReportPart, Section, Table, decimal, joined, span
from ..headline.rows import subject
from ..papers import closest, introduction, paper_of, ttfb_column
from .fields import absence, cell_and_stack

_MOST_TILES = 400
# Nearly every link has some of these. Each further impairment gets a row, or the table would outgrow the page.
_IN_COLUMNS = (RTT, LOSS, RATE)


def link_name(run: Run, cell: Cell) -> str:
    """Return a name that no other link of the run has."""
    if is_direct(cell):
        return "direct"
    own = [axis for axis in run.varied if axis in LINK_AXES]
    emulated = [axis for axis in LINK_PARAMETERS if cell.axes.get(axis)]
    fixed = emulated if cell[LINK] == LINK.default else [LINK.name]
    name = run.describe(cell, own or fixed).removeprefix("link=")
    return f"direct ({run.describe(cell, emulated)})" if name == "direct" else name


def without_link(run: Run, cell: Cell, also: Collection[str] = ()) -> str:
    shown = [axis for axis in run.varied if axis not in (*LINK_AXES, *also)]
    return run.describe(cell, shown) or run.names.subject(cell)


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    if not any(block.link for block in run.plan.blocks):
        return
    parts: list[ReportPart] = []
    if has_grid(results):
        parts.append(_medians(results))
    if lossy := [cell for cell in run.cells if run.is_lossy(cell) and results.count(cell, "ok", "failed")]:
        parts.append(_tails(results, lossy))
    finished = sum(results.count(cell, "ok") for cell in lossy)
    ended = sum(results.count(cell, "ok", "failed") for cell in lossy)
    summary = [f"Under loss, {finished:,} of {counted(ended, 'trial')} finished."] if lossy else []
    if broken := ended - finished - sum(map(results.failures_from_loss, lossy)):
        summary.append(f"Loss does not explain {broken:,} of the others, which crashed or ended in an error.")
    yield Section("Emulated links", [*parts, *_achieved(run.whole)], summary)
    if "scenarios" in (paper := paper_of(run)):
        yield _beside(results, paper)


class _ProbedLink(NamedTuple):
    name: str
    link: Link
    backends: set[str]
    probes: list[Probe]


def _achieved(run: Run) -> Iterator[Table]:
    names = {cell.block: link_name(run, cell) for cell in run.cells}
    links = {
        names[block.id]: _ProbedLink(names[block.id], block.link, set(), []) for block in run.plan.blocks if block.link
    }
    for stored_slice in run.slices():
        if probe := stored_slice.client.probe.read_if_whole():
            probed = links[names[stored_slice.planned.block]]
            probed.probes.append(probe)
            probed.backends.add(conditions_of(run, stored_slice).achieved["link_backend"])
    probed_links = [probed for probed in links.values() if probed.probes]
    yield _table_of_links(probed_links)
    if rows := [row for probed in probed_links for row in _further_rows(probed)]:
        caption = (
            "The links' further impairments, as requested and as probed. "
            "An upward rate or loss holds from the client to the server, in place of the one above."
        )
        header = ["Link", "Impairment", "Requested", "Achieved"]
        yield Table(caption, header, rows, name="impairments", text_columns=2)


def _table_of_links(links: Sequence[_ProbedLink]) -> Table:
    rows = []
    for name, link, backends, probes in links:
        row = [("Link", name), ("Back end", ", ".join(sorted(backends))), ("Probes", str(len(probes)))]
        for impairment in _IN_COLUMNS:
            row.append((impairment.heading, impairment.requested(link)))
            row.append(("Achieved", _range(impairment.readings(link, probes))))
            row += impairment.remarks(link, probes).items()
        rows.append(row)
    header = [heading for heading, _ in rows[0]] if rows else ["Link", "Back end", "Probes"]
    caption = (
        "Each link as requested, and as probed before every slice. "
        "A value applies to each direction separately, unless it is that of a round trip."
    )
    return Table(caption, header, [[text for _, text in row] for row in rows], name="links", text_columns=2)


def _further_rows(probed: _ProbedLink) -> Iterator[list[str]]:
    for impairment in probed.link.impairments:
        if impairment not in _IN_COLUMNS:
            achieved = _range(impairment.readings(probed.link, probed.probes))
            yield [probed.name, impairment.heading, impairment.requested(probed.link), achieved]


def _range(readings: Sequence[float]) -> str:
    if not readings:
        return ""
    lowest, highest = min(readings), max(readings)
    # Sizes are whole numbers of bytes.
    if all(isinstance(reading, int) for reading in readings):
        return f"{lowest:,}" if lowest == highest else f"{lowest:,} to {highest:,}"
    return decimal(lowest) if decimal(lowest) == decimal(highest) else span(lowest, highest)


def _tails(results: Results, cells: list[Cell]) -> Table:
    run, measure = results.run, results.measure
    points = (50, 10, 5, 1) if measure.metric.higher_is_better else (50, 90, 95, 99)
    rows = []
    for cell in cells:
        found, ended = results.medians(cell), results.count(cell, "ok", "failed")
        values = [decimal(found.get("median")) or "unfinished"]
        for point in points[1:]:
            lacking = "unfinished" if has_percentile(point, ended) else "too few"
            values.append(decimal(found.get(f"p{point}")) or lacking)
        completion = [f"{results.count(cell, 'ok')}/{ended}", decimal(results.completion_percent(cell), 1)]
        rows.append([*cell_and_stack(run, cell), *completion, f"{cell.deadline_s:g}", *values])
    header = ["Cell", "Stack", "Finished", "Completion [%]", "Deadline [s]"]
    caption = (
        f"Percentiles of {measure.metric.label} under loss. A trial that did not finish counts as worse than any "
        "other. The three tails need 10, 20 and 100 trials. Their intervals are in the section Results."
    )
    return Table(
        caption,
        [*header, *(f"p{point} [{measure.metric.unit}]" for point in points)],
        rows,
        name="loss",
        text_columns=2,
    )


def has_grid(results: Results) -> bool:
    """Return whether the run compares emulated links, with few enough cells to give each a tile."""
    run = results.run
    compares_links = any(block.link for block in run.plan.blocks) and not set(run.varied).isdisjoint(LINK_AXES)
    return compares_links and bool(results.measured_cells) and len(run.cells) <= _MOST_TILES


def grid(results: Results, tile: Callable[[Cell], tuple[float | None, str]]) -> pd.DataFrame:
    run = results.run
    return pd.DataFrame(
        {"panel": run.panel(cell), "row": without_link(run, cell), "column": link_name(run, cell)}
        | dict(zip(("value", "text"), tile(cell), strict=True))
        for cell in run.cells
    )


def _medians(results: Results) -> Picture:
    metric = results.measure.metric

    def median(cell: Cell) -> tuple[float | None, str]:
        value = results.headline(cell).get("median")
        return value, decimal(value, 1) or absence(results, cell).replace(" ", "\n")

    figure = figures.heat(grid(results, median), metric.heading)
    return Picture("by_link", f"The {subject(metric)} on each link.", figure)


def _beside(results: Results, paper: Json) -> Section:
    run, rows, compared = results.run, [], []
    times: dict[str, list[tuple[float, float]]] = {link: [] for link in paper["links"]}
    for axis, algorithms in paper["scenarios"].items():
        for name, printed in algorithms.items():
            wanted = [{**paper["fixed"], axis: name, "link": link} for link in paper["links"]]
            cells = [closest(run, paper, paper["stack"], axes) for axes in wanted]
            compared += [(cell, axes) for cell, axes in zip(cells, wanted, strict=True) if cell]
            row = []
            for link, cell, theirs in zip(paper["links"], cells, printed, strict=True):
                ours = results.median(cell, ttfb_column(run)) if cell else None
                if ours:
                    times[link].append((ours, theirs))
                row.append(joined(decimal(ours) or absence(results, cell), decimal(theirs)) if cell else "")
            if any(cells):
                rows.append([run.manifest.algorithms[axis][name].label, *row])
    summary = []
    for link, pairs in times.items():
        if not pairs:
            continue
        ratio = decimal(float(np.median([measured / printed for measured, printed in pairs])))
        correlation = decimal(rank_correlation(*zip(*pairs, strict=True)), 3) or "undefined"
        said = f"Beside the paper, {link}: rank correlation {correlation}"
        summary.append(f"{said}; times are {ratio} times the paper's at the median.")
    caption = "Median TTFB in ms, as this run / the paper."
    table = Table(caption, ["Algorithm", *paper["links"]], rows, name="beside_the_paper_links")
    return Section("Beside the paper", [Paragraph(introduction(run, paper, compared)), table], summary)
