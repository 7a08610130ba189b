"""Counts the instructions of an endpoint's exchange with valgrind's callgrind, by call stack."""

from __future__ import annotations

import collections
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..host import HostError, run
from ..model.trials import Side
from .endpoint import RunningEndpoint
from .folding import UNKNOWN, Frame, holder_of
from .patience import SLOW_EXIT_SECONDS

Stacks = collections.Counter[tuple[Frame, ...]]
"""A stack has its innermost frame first."""

_OPTIONS = ("--tool=callgrind", "--quiet", "--demangle=no", "--separate-recs=1", "--vgdb=yes")
# A caller with its callees needs this share of the total, which is half the narrowest box of a flame graph.
_LEAST_CALLER = 0.002
# A stack with less than this share loses all of its callers.
_LEAST_STACK = 0.00002
_NAME = re.compile(r"c?(ob|fn)=\((\d+)\) ?(.*)")


class Counted(RunningEndpoint):
    """The counters start from zero when the endpoint is ready, which leaves out its start and its warm-up."""

    seconds_to_report = SLOW_EXIT_SECONDS
    callers = 0

    def __init__(
        self, argv: Sequence[str], environment: Mapping[str, str], cpus: Sequence[int], interface: str, cwd: Path
    ) -> None:
        self.stacks: Stacks = collections.Counter()
        self._output, self._pipe_prefix = cwd / "callgrind.out", f"--vgdb-prefix={cwd}/vgdb"
        own = [f"--separate-callers={self.callers}", f"--callgrind-out-file={self._output}", self._pipe_prefix]
        super().__init__(["valgrind", *_OPTIONS, *own, *argv], environment, cpus, interface, cwd)

    def await_ready(self, until: float) -> bool:
        in_time = super().await_ready(until)
        if self.ready and not self.ended:
            run("vgdb", f"--pid={self.pid}", self._pipe_prefix, "--max-invoke-ms=1", "--cmd-time-out=30", "zero")
        return in_time

    def _conclude(self, side: Side) -> Side:
        if side.exit_code != 0:
            return side
        with self._output.open(errors="replace") as lines:
            self.stacks = read(lines)
        return replace(side, instructions=sum(self.stacks.values()))


class CountedWithCallers(Counted):
    """Recording the callers takes twice as long, so only a cell's first exchange does it."""

    callers = 100


def read(lines: Iterable[str]) -> Stacks:
    """Read callgrind's format, in which a function's name is followed by its callers', each after an apostrophe."""
    names: dict[tuple[str, str], str] = {}
    current = {"ob": "", "fn": ""}
    own: collections.Counter[str] = collections.Counter()
    holders: dict[str, str] = {}
    total, after_call = None, False
    for line in lines:
        if match := _NAME.match(line):
            name = names.setdefault((match[1], match[2]), match[3])
            if not line.startswith("c"):
                current[match[1]] = name
        elif line.startswith("totals:"):
            total = int(line.split()[1])
        # The line after a call has the cost of the callee.
        elif line[0] in "0123456789+-*" and not after_call:
            own[current["fn"]] += sum(map(int, line.split()[1:2]))
        if line.startswith("fn="):
            holders[current["fn"].partition("'")[0]] = holder_of(current["ob"])
        after_call = line.startswith("calls=")
    if total != sum(own.values()):
        raise HostError(f"callgrind's functions add up to {sum(own.values())} instructions, and its total is {total}.")
    stacks: Stacks = collections.Counter()
    for chain, count in (+own).items():
        # A function without a symbol has its address for a name, which differs between two builds.
        frames = ((holders.get(name, "unknown"), UNKNOWN if name[:2] == "0x" else name) for name in chain.split("'"))
        stacks[tuple(frames)] += count
    return stacks


def summed(exchanges: Sequence[Stacks]) -> Stacks:
    """Share each function's instructions in all exchanges among its callers in the first."""
    everywhere: Stacks = collections.Counter()
    in_first: Stacks = collections.Counter()
    for number, stacks in enumerate(exchanges):
        for stack, count in stacks.items():
            everywhere[stack[:1]] += count
            if number == 0:
                in_first[stack[:1]] += count
    found = everywhere.copy()
    for stack, count in exchanges[0].items() if exchanges else ():
        share = everywhere[stack[:1]] * count // in_first[stack[:1]]
        found[stack] += share
        found[stack[:1]] -= share
    return +found


def condensed(stacks: Stacks) -> Stacks:
    """Leave out the callers that hardly count. Each function keeps its own instructions."""
    with_callees: Stacks = collections.Counter()
    for stack, count in stacks.items():
        for depth in range(len(stack)):
            with_callees[stack[depth:]] += count
    total = sum(stacks.values())
    least = total * _LEAST_CALLER
    shortened: Stacks = collections.Counter()
    for stack, count in stacks.items():
        depth = next((depth for depth in range(1, len(stack)) if with_callees[stack[depth:]] >= least), len(stack))
        shortened[stack[:1] + stack[depth:]] += count
    kept: Stacks = collections.Counter()
    for stack, count in shortened.items():
        kept[stack if count >= total * _LEAST_STACK else stack[:1]] += count
    return kept
