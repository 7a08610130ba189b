"""A plan and its progress in words."""

from __future__ import annotations

from ...module_utils.model.axes import CODE_POINT_KEYS, IMPL
from ...module_utils.model.records import Plan, build_name
from ...module_utils.model.values import spelled_seconds
from ..inputs.variables import spelled
from . import needs
from .schedule import Parallel, in_parallel

_MIXED = "\nThe cells without a service need a server of quiclab's, so the service's host is provisioned and tuned."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def seconds(parallel: Parallel) -> float:
    return sum(max(each.estimate_s for each in step.values()) for step in parallel)


def headline(plan: Plan) -> str:
    """With every value that is not the default, so that a misreading shows before anything runs."""
    departures = " ".join(f"{name}={','.join(each)}" for name, each in plan.departures.items())
    return (
        f"Plan: {counted(len(plan.cells), 'cell')}, {counted(len(plan.trials), 'trial')}, seed {plan.seed}. "
        f"Estimated time: {spelled_seconds(seconds(in_parallel(plan.slices)))}, without any compiling."
        + (f" More rounds may follow for up to {spelled_seconds(plan.time_limit_s)}." if plan.time_limit_s else "")
        + (f"\nWith {departures}" if departures else "")
        + (_MIXED if len({block.spares_server for block in plan.blocks}) > 1 else "")
    )


def details(plan: Plan) -> str:
    """Return the table of cells and the list of builds that a dry run prints."""
    axes = [axis for axis in dict.fromkeys([*CODE_POINT_KEYS, *plan.swept]) if axis != IMPL.name]
    rows = [["client", "server", *axes, ""]]
    for cell in plan.cells:
        remarks = [
            "reference" * (cell.reference == cell.id),
            "expected to fail" * cell.expect_failure,
            cell.unsupported and f"unsupported: {cell.unsupported}",
        ]
        shown = [
            "-" if value is None else spelled(axis, value) for axis, value in zip(axes, map(cell.columns.get, axes))
        ]
        rows.append([cell.client, cell.server, *shown, "; ".join(filter(None, remarks))])
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = ["  ".join(text.ljust(width) for text, width in zip(row, widths)).rstrip() for row in rows]
    names = [
        build_name("-".join(filter(None, [each.role, each.release])), each.flavor, each.variant)
        for each in needs.of([plan]).builds
    ]
    return "\n".join([*table, f"Builds, with the TLS libraries that they need: {', '.join(names)}"])


def progress(parallel: Parallel, finished: int, elapsed_s: float) -> str:
    """`finished` steps took `elapsed_s`, which corrects the estimates of the others."""
    slices, done = ([each for step in some for each in step.values()] for some in (parallel, parallel[:finished]))
    text = f"Measured {sum(each.count for each in done)} of {sum(each.count for each in slices)} trials"
    if profiles := sum(len(each.profiles) for each in slices):
        text += f" and {sum(len(each.profiles) for each in done)} of {counted(profiles, 'profile')}"
    if cells := sum(len(each.counted) for each in slices):
        text += f" and the instructions of {sum(len(each.counted) for each in done)} of {counted(cells, 'cell')}"
    if finished == len(parallel):
        return f"{text} in {spelled_seconds(elapsed_s)}."
    left_s = elapsed_s / seconds(parallel[:finished]) * seconds(parallel[finished:])
    return f"{text}, about {spelled_seconds(left_s)} left."
