"""Builds the sections of a study's report."""

from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ..evidence.names import Names
from ..evidence.text import counted
from ..model.metrics import Metric
from ..regression import differences
from ..report import case_words, figures, headline
from ..report.document import Bullets, CommandLine, Paragraph, Picture, Section, Table, decimal
from ..report.headline.rows import subject
from ..report.sections import fields, findings, method, over_axis, plots, provenance
from . import conditions, details
from .study import Study, StudyCell, varied

_ROWS_PER_FIGURE = 30
_MOST_CURVES = 12
_RATIO = "{name}: {ratio} times the {metric} of {against} ({interval}){credit}."
_UNPAIRED = (
    "A ratio across runs is unpaired. Any drift of the hosts between the runs changes the ratio, and its interval does "
    "not allow for that. The ratio is Hodges and Lehmann's estimate, with the interval of the rank-sum test."
)


class Group:
    """A group holds the cells that have the same measure and metric."""

    def __init__(self, entries: Sequence[StudyCell], prefix: str) -> None:
        self.entries, self.prefix = entries, prefix
        self.metric: Metric = entries[0].metric
        self._names = Names({entry.cell: entry.member.run.manifest for entry in entries}, varied(entries))
        self._axes, self._has_stacks = self._names.varied, len({entry.cell.impl for entry in entries}) > 1
        self._uses = Counter(map(self._name_in_run, entries))
        self._colours = self._entry_colours()

    def _entry_colours(self) -> dict[StudyCell, figures.Colour]:
        """Return the colours of the runs' own reports, unless two runs have a colour in common."""
        by_run = {
            member: plots.cell_colours(member.results.ordinary.run)
            for member in {entry.member for entry in self.entries}
        }
        colours = {entry: by_run[entry.member][entry.cell] for entry in self.entries}
        uses = {(entry.member, colour) for entry, colour in colours.items()}
        if len(uses) == len(set(colours.values())):
            return colours
        along = over_axis.numeric_axes(self._axes, [entry.cell for entry in self.entries])[:1]
        lines = {entry: self._names.line(entry.cell, along) for entry in self.entries}
        # A line may pass through several runs, unless they have measured the same cells.
        if max(self._uses.values()) > 1:
            lines = {entry: f"{line} ({entry.member.label})" for entry, line in lines.items()}
        return figures.by_line(lines)

    def _name_in_run(self, entry: StudyCell) -> str:
        """Return a name that no other cell of the entry's run has."""
        variant = self._names.variant(entry.cell)
        return f"{variant}, {self._names.impl_label(entry.cell.impl)}" if self._has_stacks else variant

    def name(self, entry: StudyCell) -> str:
        plain = self._name_in_run(entry)
        return f"{plain} ({entry.member.label})" if self._uses[plain] > 1 else plain

    def _against(self, entry: StudyCell) -> str:
        """Return the name of the entry's reference. Within one run, the name has only what differs from the entry."""
        other = entry.reference
        if other is None or other is entry:
            return ""
        return self.name(other) if entry.is_unpaired else self._names.reference_name(entry.cell, other.cell)

    def _against_in_table(self, entry: StudyCell) -> str:
        """A table marks an unpaired reference here, while a sentence says "unpaired" beside its interval."""
        return f"{self._against(entry)}, unpaired" if entry.is_unpaired else self._against(entry)

    def sentences(self) -> list[str]:
        return headline.of_table(list(map(self._row, self.entries)), _RATIO)

    def _row(self, entry: StudyCell) -> headline.HeadlineRow:
        credit = self._names.liboqs_clause(entry.cell, entry.reference.cell if entry.reference else None)
        contrast = entry.contrast(self.metric.name)
        pair = headline.protocols.pair_of(self._names, entry.cell, entry.reference.cell) if entry.reference else None
        return headline.HeadlineRow(
            entry.member.results, entry.cell, self.name(entry), credit, contrast, self._against(entry), pair
        )

    def table(self) -> Table:
        rows = [
            [
                *(entry.member.label, self._name_in_run(entry), self._against_in_table(entry), _finished(entry)),
                *(decimal(entry.headline.get("median")), fields.interval(entry.headline, "ci")),
                "reference" if entry.reference is entry else findings.ratio_text(entry.headline),
                fields.interval(entry.headline, "ratio_ci"),
            ]
            for entry in self.entries
        ]
        header = ["Run", "Cell", "Against", "ok", self.metric.heading, "95% interval", "Ratio", "95% interval"]
        note = findings.footnote(entry.headline for entry in self.entries)
        caption = f"The {subject(self.metric)} of each cell, and its ratio to the reference. {note}".strip()
        return Table(caption, header, rows, name=f"{self.prefix}results", text_columns=3)

    def tails(self) -> Iterator[Table]:
        """Yield the table of tails, if any cell has the trials for one."""
        cells = []
        for entry in self.entries:
            statistics = entry.member.results.medians(entry.cell)
            if statistics["n"]:
                cells.append(([entry.member.label, self._name_in_run(entry), _finished(entry)], statistics))
        return findings.tails_table(self.metric, ["Run", "Cell", "ok"], cells, f"{self.prefix}tails")

    def pictures(self) -> Iterator[Picture]:
        drawn = [entry for entry in self.entries if entry.headline["n"]]
        yield from self._lines(drawn)
        for page, first in enumerate(range(0, len(drawn), _ROWS_PER_FIGURE), 1):
            yield from self._boxes_and_ratios(drawn[first : first + _ROWS_PER_FIGURE], plots.page_suffix(page))
        if len(drawn) <= _MOST_CURVES:
            samples = {self.name(entry): entry.member.results.sample(entry.cell, self.metric.column) for entry in drawn}
            colours = {self.name(entry): self._colours[entry] for entry in drawn}
            yield from plots.cdfs(samples, self.metric, self.prefix, colours)

    def _boxes_and_ratios(self, entries: Sequence[StudyCell], suffix: str) -> Iterator[Picture]:
        metric = self.metric
        colours, samples, ratios = {}, [], []
        for entry in entries:
            name = self.name(entry)
            colours[name] = self._colours[entry]
            values = plots.sample_with_deadlines(entry.member.results, entry.cell, metric.column)
            samples.append(pd.DataFrame({"panel": "", "row": name, "value": values}))
            if entry.reference is not entry and "ratio" in entry.headline:
                ratio = _point(entry, "ratio", "ratio_ci", "value")
                ratios.append({"panel": "", "row": name, "paired": not entry.is_unpaired, **ratio})
        caption = f"{metric.label}. A box spans the quartiles, and a trial that did not finish is at its deadline."
        figure = figures.boxes(pd.concat(samples, ignore_index=True), colours, metric.axis_label, {})
        yield Picture(f"{self.prefix}{metric.column}{suffix}", caption, figure)
        if ratios:
            frame = pd.DataFrame(ratios)
            ratio_colours = {name: colours[name] for name in frame["row"]}
            figure = figures.intervals(frame, ratio_colours, f"{metric.title}, times the reference's")
            caption = "Ratios with their 95% intervals. A hollow mark is an unpaired ratio."
            yield Picture(f"{self.prefix}ratios{suffix}", caption, figure)

    def _lines(self, entries: Sequence[StudyCell]) -> Iterator[Picture]:
        for axis in over_axis.numeric_axes(self._axes, [entry.cell for entry in entries]):
            frame = pd.DataFrame(
                {"line": self._names.line(entry.cell, [axis]), "x": place, "colour": self._colours[entry]}
                | _point(entry, "median", "ci", "y")
                for entry in entries
                if (place := over_axis.place_on(axis, entry.cell)) is not None
            )
            if frame["line"].nunique() <= _MOST_CURVES and not frame.duplicated(["line", "x"]).any():
                figure = figures.lines(frame, over_axis.axis_label(axis), self.metric.heading, base=0)
                yield Picture(
                    f"{self.prefix}over_{axis}", f"The {subject(self.metric)}, with its 95% interval.", figure
                )


def _finished(entry: StudyCell) -> str:
    results = entry.member.results
    return f"{results.count(entry.cell, 'ok')}/{results.planned[entry.cell.id]}"


def _point(entry: StudyCell, key: str, prefix: str, name: str) -> dict[str, object]:
    return {name: entry.headline[key], **{end: entry.headline.get(f"{prefix}_{end}") for end in ("low", "high")}}


def groups(study: Study) -> list[Group]:
    by_metric: dict[tuple[str, str], list[StudyCell]] = {}
    for entry in study.entries:
        by_metric.setdefault(entry.member.quantity, []).append(entry)
    if len(by_metric) == 1:
        return [Group(study.entries, prefix="")]
    return [Group(entries, prefix=f"{measure}_{metric}_") for (measure, metric), entries in by_metric.items()]


def of_cases(study: Study) -> list[str]:
    """Return each run's headline about its cases. `compare` says whether a case is worse in one run than in another."""
    return [
        f"{member.label}: {line}"
        for member in study.members
        for line in case_words.headline(member.own.run, member.own.cases)
    ]


def across_runs(study: Study) -> list[str]:
    """Return what differs between the two runs of each unpaired ratio."""
    spans = {
        (entry.reference.member, entry.member): entry
        for entry in study.entries
        if entry.reference and entry.is_unpaired
    }
    lines = []
    for (first, second), entry in spans.items():
        assert entry.reference
        found = differences.between(first.run, entry.reference.cell, second.run, entry.cell)
        what = f"these differ: {'; '.join(found)}" if found else "the hosts and the builds are the same"
        lines.append(f"From {first.label} to {second.label}, {what}.")
    return [_UNPAIRED, *lines] if lines else []


def methods(study: Study) -> list[str]:
    """Return the paragraphs on the method. Runs that were made in the same way share one."""
    alike: dict[str, list[str]] = {}
    for member in study.members:
        results = member.results.ordinary if member.results.ordinary.run.cells else member.results
        alike.setdefault(method.paragraph(results), []).append(member.label)
    return [f"{', '.join(labels)}: {text}" for text, labels in alike.items()]


def _runs_table(study: Study) -> Table:
    rows = []
    for member in study.members:
        manifest, results = member.run.manifest, member.results.ordinary
        fault = manifest.error or ("partial" if member.results.missing else "")
        finished = f"{len(results.ok)}/{results.planned.total()}"
        rows.append([member.label, str(member.given), manifest.created, fault, finished])
    caption = f"{counted(len(rows), 'run')}, by name and id."
    return Table(caption, ["Run", "Directory", "Began (UTC)", "Fault", "ok"], rows, name="runs", text_columns=4)


def sections(study: Study, found: Sequence[Group]) -> Iterator[Section]:
    yield conditions.section(study)
    for group in found:
        yield Section(group.metric.title, [*group.pictures(), group.table(), *group.tails()])
    if lines := across_runs(study):
        yield Section("Across runs", [Paragraph(lines[0]), Bullets("Hosts and builds", lines[1:])])
    for number, member in enumerate(study.members, 1):
        yield from details.sections(member, f"run{number}_")
    yield Section("Runs", [_runs_table(study)])
    commands = [
        CommandLine(f"{provenance.repeating_command(member.run)}  # {member.label}") for member in study.members
    ]
    yield Section("Method", [*map(Paragraph, methods(study)), *commands])
