"""This section says where the numbers come from: the plan, the hosts, their settings and every source."""

import shlex
from collections.abc import Iterator
from typing import Any

from ...evidence import tap
from ...evidence.names import SET_WHEN_EMPTY, axis_text
from ...evidence.run import Run
from ...evidence.text import as_text, counted
from ...model import circumstances
from ...model.axes import HANDSHAKE_ALGORITHMS, SERVICE
from ...model.options import as_option
from ...model.records import Build, Placement
from ...model.urls import has_hidden_secrets
from ...stats.results import Results
from ..document import Bullets, InStudy, ReportPart, Section, Table, decimal

IN_STUDY = InStudy.NOTHING

_MOST_IN_SUMMARY = 3
_HOST_FACTS = {
    "side": "Side",
    "pair": "Pair",
    "os": "System",
    "kernel": "Kernel",
    "cpu_model": "Processor",
    "cpu_count": "CPUs",
    "cpus": "Pinned to",
    "interface": "Interface",
    "server_interface": "Interface towards the server",
    "forwarding": "Forwarding",
    "driver": "Driver",
    "address": "Address",
}


def sections(results: Results) -> Iterator[Section]:
    run = results.run
    tables = (_plan(run), _hosts(run), _settings(run), _algorithms(run))
    parts: list[ReportPart] = [table for table in tables if table.rows]
    notes = [f"{stack.label}: {stack.note}" for stack in run.stacks.values() if stack.note]
    moved = [
        f"{variant}, {component}: {_words(source)}"
        for variant, sources in run.plan.sources.items()
        for component, source in sources.items()
    ]
    if moved:
        parts.append(Bullets("Sources in place of the pinned ones", moved))
    if notes:
        parts.append(Bullets("Stacks", notes))
    summary = []
    if repeated := differences_from_original(run):
        parts.insert(0, repeated)
        summary.append(f"{repeated.heading}. {' '.join(repeated.lines[:_MOST_IN_SUMMARY])}")
        if (more := len(repeated.lines) - _MOST_IN_SUMMARY) > 0:
            summary.append(f"The report lists {counted(more, 'further difference')}.")
    yield Section("Provenance", [*parts, *_builds(run)], summary)


def differences_from_original(run: Run) -> Bullets | None:
    """Return how the run differs from the run that it repeats, or None if it repeats none."""
    if not run.plan.inputs or not (original := run.plan.inputs.repeats):
        return None
    lines = circumstances.since_the_original(run.manifest) or ["Nothing that was recorded differs."]
    return Bullets(f"This repeats the run {original.id}", lines)


def repeating_command(run: Run) -> str:
    """Return the command that repeats the run, from the root of a checkout or with an installed collection."""
    plan = run.plan
    if plan.inputs:
        words = list(plan.inputs.play)
    else:
        inventory = [word for word in plan.command if word.startswith("--inventory=")]
        if not inventory and not run.manifest.embedded_lab:
            inventory = ["-i", "YOUR_INVENTORY"]
        words = ["scripts/play", *inventory, "playbooks/run_experiment.yml"]
        if run.manifest.embedded_lab and len(plan.pairs) > 1:
            words += as_option("lab_pairs", str(len(plan.pairs)))
    words += as_option("experiment", str(run.directory))
    urls = dict.fromkeys(cell[SERVICE] for cell in run.cells)
    if hidden := [url for url in urls if url and has_hidden_secrets(url)]:
        words += as_option(SERVICE.name, hidden)
    return shlex.join(words)


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={_words(item)}" for key, item in value.items())
    return ", ".join(map(_words, value)) if isinstance(value, list | tuple) else as_text(value)


def _plan(run: Run) -> Table:
    manifest, plan = run.manifest, run.plan
    facts = {
        "Run": f"{plan.name}, {manifest.id}",
        "Began (UTC)": manifest.created,
        "quiclab": circumstances.of_quiclab(manifest.quiclab_version, manifest.checkout),
        "Embedded lab": "yes" if manifest.embedded_lab else "no",
        "Seed": plan.seed,
        "Repetitions": (
            f"at least {plan.reps}, and more for a precision of {plan.precision * 100:g}%. The intervals are "
            "confidence sequences, which stay valid when a run stops at its precision"
            if plan.precision
            else plan.reps
        ),
        "Scale": plan.scale,
        "Switches": vars(run.switches),
        "The runner's messages": _control_path(run),
        **_tap_timestamps(run),
        "In every cell": _fixed(run),
    }
    return Table(
        "The plan.", ["Item", "Value"], [[name, _words(value)] for name, value in facts.items()], text_columns=2
    )


def _tap_timestamps(run: Run) -> dict[str, list[str]]:
    kinds = tap.timestamp_kinds(run)
    return {"The middle host's timestamps": kinds} if kinds else {}


def _control_path(run: Run) -> str:
    controls = (part.client.control.read_if_whole() for part in run.slices())
    paths = {control.on_test_link for control in controls if control}
    if True in paths:
        return "on the test link, between trials"
    return "on the management network" if False in paths else "not recorded"


def _fixed(run: Run) -> dict[str, str]:
    values = {axis: {cell.axes.get(axis) for cell in run.cells} - {None} for axis in run.axes if axis not in run.varied}
    # A link's profile or an algorithm may set one of these in only some of the cells.
    partial = {axis for axis in SET_WHEN_EMPTY if any(cell.axes.get(axis) is None for cell in run.cells)}
    return {axis: axis_text(axis, *value) for axis, value in values.items() if len(value) == 1 and axis not in partial}


def _placement(cpu: Placement) -> str:
    remarks = {
        "isolated": cpu.isolated,
        "an efficiency core": cpu.efficiency,
        "not the card's node": not cpu.near_card,
        "shares its core with an endpoint or interrupts": cpu.shared,
    }
    return ", ".join([f"CPU {cpu.cpu} on node {cpu.node}", *(text for text, holds in remarks.items() if holds)])


def _hosts(run: Run) -> Table:
    hosts = run.hosts.values()
    rows = [[label, *(_words(getattr(host, key)) for host in hosts)] for key, label in _HOST_FACTS.items()]
    rows.append(["Placement", *("; ".join(map(_placement, host.placement)) for host in hosts)])
    rows.append(["Memory [GiB]", *(decimal((host.memory_bytes or 0) / 2**30 or None, 1) for host in hosts)])
    return Table("The hosts.", ["Host", *run.hosts], [row for row in rows if any(row[1:])], text_columns=len(hosts) + 1)


def _settings(run: Run) -> Table:
    columns = {f"Block {block.id}": block.settings for block in run.plan.blocks}
    names = dict.fromkeys(name for settings in columns.values() for name in settings)
    columns |= {f"{name} as found": host.original for name, host in run.hosts.items()}
    return Table(
        "Requested host settings. A trial is ok only if the hosts read them back before and after it.",
        ["Setting", *columns],
        [[name, *(_words(settings.get(name)) for settings in columns.values())] for name in names],
    )


def _algorithms(run: Run) -> Table:
    names: dict[str, dict[str, None]] = {}
    for axis in HANDSHAKE_ALGORITHMS:
        for cell in run.cells:
            if axis.name in cell.algorithms:
                names.setdefault(cell.providers[axis.name], {})[run.algorithm(cell, axis.name).label] = None
    rows = [[provider, ", ".join(algorithms)] for provider, algorithms in names.items()]
    return Table("The library that provided each algorithm.", ["Provider", "Algorithms"], rows, text_columns=2)


def _builds(run: Run) -> Iterator[Bullets]:
    builds: dict[tuple[str, str], tuple[Build, list[str]]] = {}
    for host, record in run.hosts.items():
        for name, build in record.builds.items():
            builds.setdefault((name, build.key), (build, []))[1].append(host)
    for (name, key), (build, hosts) in builds.items():
        patches = [f"{patch} ({digest[:12]})" for patch, digest in (build.patches or {}).items()]
        facts = {
            "Note": build.note,
            "Broken": build.broken,
            "Driver": build.driver,
            "Source": {"tree": build.tree["sha256"]} if build.tree else build.source,
            "Patches": patches,
            "Flags": build.flags,
            "Toolchain": build.toolchain,
            "Build": f"{key} on {' and '.join(hosts)}",
        }
        lines = [f"{label}: {_words(value)}" for label, value in facts.items() if value]
        yield Bullets(", version ".join(filter(None, [name, as_text(build.version)])), lines)
