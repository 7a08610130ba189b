"""Describes a plan and its progress in words."""

from __future__ import annotations

from ...module_utils.model.axes import CODE_POINT_KEYS, IMPL, PROTOCOL
from ...module_utils.model.records import Cell, Plan, build_name
from ...module_utils.model.values import spelled_seconds
from ..inputs.variables import spelled
from . import each_fault, needs
from .schedule import Parallel, in_parallel

_MIXED = "The cells without a service need a server of quiclab's, so the service's host is provisioned and tuned."


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def seconds(parallel: Parallel) -> float:
    return sum(max(planned.estimate_s for planned in step.values()) for step in parallel)


def headline(plan: Plan) -> str:
    """Return the plan's size and time, and each value that is not the default, so that a misreading shows at once."""
    text = (
        f"Plan: {counted(len(plan.cells), 'cell')}, {counted(len(plan.trials), 'trial')}, seed {plan.seed}. "
        f"Estimated time: {spelled_seconds(seconds(in_parallel(plan.slices)))}, without any compiling."
    )
    if added := len(each_fault.expected_faults(plan)):
        text += (
            f" fault=each then adds a cell for each fault, roughly {added}, which take about "
            f"{spelled_seconds(each_fault.expected_seconds(plan))} if none hangs."
        )
    if plan.time_limit_s:
        text += f" More rounds may follow for up to {spelled_seconds(plan.time_limit_s)}."
    if plan.departures:
        text += "\nWith " + " ".join(f"{name}={','.join(values)}" for name, values in plan.departures.items())
    if clients := dict.fromkeys(cell.client for cell in plan.cells if cell.is_inquiry):
        text += f"\nInquiries by {' and '.join(clients)} find out the service's protocols and its preferred group."
    if len({block.spares_server for block in plan.blocks}) > 1:
        text += f"\n{_MIXED}"
    return text


def details(plan: Plan) -> str:
    """Return the table of cells and the list of builds that a dry run prints."""
    axes = [axis for axis in dict.fromkeys([*CODE_POINT_KEYS, *plan.swept]) if axis != IMPL.name]
    if any(cell.is_inquiry for cell in plan.cells) and PROTOCOL.name not in axes:
        axes.append(PROTOCOL.name)
    rows = [["client", "server", *axes, ""]]
    for cell in plan.cells:
        columns = plan.columns(cell)
        shown = ["-" if columns.get(axis) is None else spelled(axis, columns[axis]) for axis in axes]
        rows.append([cell.client, cell.server, *shown, _remarks(cell)])
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = ["  ".join(text.ljust(width) for text, width in zip(row, widths)).rstrip() for row in rows]
    needed = needs.of([plan])
    names = [
        build_name("-".join(filter(None, [build.role, build.release])), build.flavor, build.variant)
        for build in needed.builds
    ]
    lines = [*table, f"Builds, with the TLS libraries that they need: {', '.join(names) or 'none'}"]
    if browsers := sorted(set(needed.browsers.values())):
        lines.append(f"Browsers, which the client's host gets: {', '.join(browsers)}")
    return "\n".join(lines)


def _remarks(cell: Cell) -> str:
    remarks = []
    if cell.reference == cell.id:
        remarks.append("reference")
    if cell.is_inquiry:
        remarks.append("inquiry")
    if cell.tries_each_fault and not cell.unsupported:
        remarks.append("then each fault")
    if cell.expect_failure:
        remarks.append("expected to fail")
    if cell.unsupported:
        remarks.append(f"unsupported: {cell.unsupported}")
    return "; ".join(remarks)


def _totals(parallel: Parallel) -> tuple[int, int, int]:
    """Return the numbers of trials, of profiles and of cells whose instructions are counted."""
    slices = [planned for step in parallel for planned in step.values()]
    return (
        sum(planned.count for planned in slices),
        sum(len(planned.profiles) for planned in slices),
        sum(len(planned.counted) for planned in slices),
    )


def progress(parallel: Parallel, finished: int, elapsed_s: float) -> str:
    """Return the line that follows a step. The time of the `finished` steps corrects the estimates of the others."""
    trials, profiles, cells = _totals(parallel)
    trials_done, profiles_done, cells_done = _totals(parallel[:finished])
    text = f"Measured {trials_done} of {trials} trials"
    if profiles:
        text += f" and {profiles_done} of {counted(profiles, 'profile')}"
    if cells:
        text += f" and the instructions of {cells_done} of {counted(cells, 'cell')}"
    if finished == len(parallel):
        return f"{text} in {spelled_seconds(elapsed_s)}."
    left_s = elapsed_s / seconds(parallel[:finished]) * seconds(parallel[finished:])
    return f"{text}, about {spelled_seconds(left_s)} left."
