"""A plan and its progress in words."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..builds.recipe import build_name
from ..inputs.variables import spelled
from .schedule import steps

Steps = Sequence[Mapping[str, Mapping[str, Any]]]


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _seconds(parallel: Steps) -> float:
    return float(sum(max(each["estimate_s"] for each in step.values()) for step in parallel))


def headline(plan: Mapping[str, Any]) -> str:
    """With every value that is not the default, so that a misreading shows before anything runs."""
    departures = " ".join(f"{name}={','.join(each)}" for name, each in plan.get("departures", {}).items())
    return (
        f"Plan: {_counted(len(plan['cells']), 'cell')}, {_counted(len(plan['trials']), 'trial')}, seed {plan['seed']}. "
        f"Estimated time: {duration(_seconds(steps(plan['slices'])))}, without any compiling."
    ) + (f"\nWith {departures}" if departures else "")


def details(plan: Mapping[str, Any], builds: Sequence[Mapping[str, str]]) -> str:
    """Return the table of cells and the list of builds that a dry run prints."""
    axes = [axis for axis in dict.fromkeys(["kem", "sig", "cipher", *plan["swept"]]) if axis != "impl"]
    rows = [["client", "server", *axes, ""]]
    for cell in plan["cells"]:
        remarks = [
            cell["reference"] == cell["id"] and "reference",
            cell["expect_failure"] and "expected to fail",
            cell["unsupported"] and f"unsupported: {cell['unsupported']}",
        ]
        shown = ["-" if cell["axes"][axis] is None else spelled(axis, cell["axes"][axis]) for axis in axes]
        rows.append([cell["client"], cell["server"], *shown, "; ".join(filter(None, remarks))])
    widths = [max(map(len, column)) for column in zip(*rows)]
    table = ["  ".join(text.ljust(width) for text, width in zip(row, widths)).rstrip() for row in rows]
    names = [
        build_name("-".join(filter(None, [each["role"], each["release"]])), each["flavor"], each["variant"])
        for each in builds
    ]
    return "\n".join([*table, f"Builds, with the TLS libraries that they need: {', '.join(names)}"])


def progress(parallel: Steps, finished: int, elapsed_s: float) -> str:
    """`finished` steps took `elapsed_s`, which corrects the estimates of the others."""
    slices, done = ([each for step in some for each in step.values()] for some in (parallel, parallel[:finished]))
    text = f"Measured {sum(each['count'] for each in done)} of {sum(each['count'] for each in slices)} trials"
    if profiles := sum(len(each["profiles"]) for each in slices):
        text += f" and {sum(len(each['profiles']) for each in done)} of {_counted(profiles, 'profile')}"
    if finished == len(parallel):
        return f"{text} in {duration(elapsed_s)}."
    return f"{text}, about {duration(elapsed_s / _seconds(parallel[:finished]) * _seconds(parallel[finished:]))} left."
