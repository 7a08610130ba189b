"""This section says how the run was made, in a paragraph that a paper can use, and gives the command to repeat it."""

from collections.abc import Iterator

from ...evidence import peers, tap
from ...evidence.run import Run
from ...evidence.text import counted
from ...model.axes import OBJECTS
from ...model.axis import BRIDGE, CLIENT, MIDDLE, SIDES
from ...stats.results import Results
from ..document import CommandLine, InStudy, Paragraph, ReportPart, Section
from . import provenance

IN_STUDY = InStudy.NOTHING

_REPEATING = (
    "This command repeats the run with the same cells, settings and commits. For a copy of the run, name the copy's "
    "directory, and put any secret back in place of REDACTED."
)


def sections(results: Results) -> Iterator[Section]:
    repeating: list[ReportPart] = [Paragraph(_REPEATING), CommandLine(provenance.repeating_command(results.run))]
    yield Section("Method", [Paragraph(paragraph(results)), *repeating])


def _joined(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def _hosts(run: Run) -> str:
    described = {
        side: {
            f"{host.cpu_model or 'an unknown CPU'}, {str(host.os).capitalize()}, Linux {host.kernel}"
            for host in run.hosts.values()
            if host.side == side
        }
        for side in SIDES
    }
    client, server = ("; ".join(sorted(hosts)) or "not recorded" for hosts in described.values())
    if run.manifest.embedded_lab:
        return f"two network namespaces of one machine ({client}), joined by a virtual link"
    return f"two hosts ({client})" if client == server else f"a client ({client}) and a server ({server})"


def _middle_hosts(run: Run) -> Iterator[str]:
    middles = [host for host in run.hosts.values() if host.side == MIDDLE]
    if not middles:
        return
    whose = "The test link" if len(middles) == len(run.plan.pairs) else "The test link of some pairs"
    if all(host.forwarding == BRIDGE for host in middles):
        yield f"{whose} ran through a bridge on a middle host."
    else:
        yield f"{whose} ran through a middle host, which forwarded by a configuration of its own."
    if kinds := tap.timestamp_kinds(run):
        yield f"That host captured the packets on its interface towards the client, with {_joined(kinds)} timestamps."


def _software(run: Run) -> list[str]:
    def version(name: str) -> str:
        # An endpoint's own build may have no version, and then its library's has the stack's name.
        builds = filter(None, map(run.builds.get, (run.stacks[name].build or name, name)))
        found = next((build.version for build in builds if build.version), "")
        if found and not found[0].isdigit():
            found = f"({found})"
        return f"{run.stacks[name].label} {found}".strip()

    providers = {provider for cell in run.cells for provider in cell.providers.values()}
    libraries = [provider for provider in providers if provider.startswith("liboqs")]
    return [*map(version, run.stacks), *sorted(libraries)]


def paragraph(results: Results) -> str:
    run, plan, metric = results.run, results.run.plan, results.measure.metric
    sentences = [
        f"quiclab {run.manifest.quiclab_version} measured {_joined(_software(run))} on {run.manifest.created[:10]}, "
        f"between {_hosts(run)}.",
        *_middle_hosts(run),
    ]
    if any(block.link for block in plan.blocks):
        sentences.append("The conditions on the link were emulated, and probed before the trials.")
    counts = [results.planned[cell.id] for cell in run.cells]
    trials = f"{min(counts):,}" if min(counts) == max(counts) else f"{min(counts):,} to {max(counts):,}"
    sentences.append(
        f"{counted(len(run.cells), 'cell')} had {trials} trials each, in shuffled rounds, with new processes that were "
        f"pinned to their CPUs and {'warmed up' if run.switches.warmup else 'cold'}."
    )
    sentences += dict.fromkeys(filter(None, (peers.at(run, cell, CLIENT).method_remark for cell in run.cells)))
    if metric.meaning:
        sentences.append(metric.meaning)
    if any((cell[OBJECTS] or 1) > 1 for cell in run.cells):
        sentences.append("The objects of a page were requested at once on one connection, and count as one response.")
    observers = "the endpoints and a capture" if run.switches.capture else "the endpoints"
    sentences.append(
        f"A trial counts only if {observers} show the requested algorithms and every requested byte, which is true "
        f"of {len(results.ok):,} of {results.planned.total():,}."
    )
    if results.has_unfinished:
        sentences.append("A trial that did not finish counts as worse than any that did.")
    if faults := [cell for cell in run.whole.case_cells if cell.fault]:
        sentences.append(
            f"In {counted(len(faults), 'further cell')}, one packet was lost, delayed, doubled or split, which "
            "captures on both sides of the fault prove."
        )
    return " ".join([*sentences, _statistics(results)])


def _statistics(results: Results) -> str:
    metric = results.measure.metric
    if metric.is_median:
        values, interval = "Values are medians, ratios are medians of paired trials", "the sign test's"
    else:
        values = f"Values are the {metric.statistic} of a cell's trials, ratios are those of two such percentiles"
        interval = "those of order statistics"
    if results.is_sequential:
        interval = "confidence sequences, which allow for stopping at a precision"
    return f"{values}, and the 95% intervals are {interval}."
