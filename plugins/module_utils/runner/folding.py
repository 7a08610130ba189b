"""Turns a recording into folded stacks, on the host that has the binaries."""

from __future__ import annotations

import bisect
import collections
import functools
import re
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..host import HostError, run

Frame = tuple[str, str]
"""A frame names the object file that holds a function, and the function."""

UNKNOWN = "[unknown]"
_SAMPLE = re.compile(r"\s*(-?\d+)\s+(\d+\.\d+):\s+(\d+)\s*$")
_FRAME = re.compile(r"\s+[0-9a-f]+ (\S+) \((.*)\)$")
_LOST = re.compile(r"PERF_RECORD_LOST lost (\d+)")
# What a process does after its result belongs to no connection.
_ENDING = {("kernel", "do_exit"), ("kernel", "do_group_exit"), ("libc", "__run_exit_handlers")}


@dataclass
class Folded:
    weights: collections.Counter[tuple[Frame, ...]] = field(default_factory=collections.Counter)
    """The event has a count for each stack, whose innermost frame comes first."""
    samples: int = 0
    lost: int = 0


@functools.lru_cache(maxsize=1 << 16)
def _frame(line: str) -> Frame:
    match = _FRAME.match(line)
    symbol, path = (match[1], match[2]) if match else (UNKNOWN, UNKNOWN)
    if ".ko" in path or (path.startswith("[") and path not in (UNKNOWN, "[vdso]", "[heap]", "[stack]")):
        return "kernel", symbol
    return holder_of(path), symbol


def holder_of(path: str) -> str:
    """Return an object file's name without its version."""
    return re.sub(r"(-[\d.]+)?\.so.*|[\[\]]", "", path.rpartition("/")[2])


def fold(lines: Iterable[str], windows: Sequence[tuple[float, float]], runner: int) -> Folded:
    """Read `perf script`. Keep the samples that lie in one of the sorted windows and are not the runner's."""
    folded, starts = Folded(), [start for start, __ in windows]
    stack: list[Frame] = []
    weight = 0
    for line in lines:
        if line.startswith("\t"):
            if weight:
                stack.append(_frame(line))
            continue
        if weight and _ENDING.isdisjoint(stack):
            folded.weights[tuple(stack) or (("unknown", UNKNOWN),)] += weight
            folded.samples += 1
        stack, weight = [], 0
        if match := _SAMPLE.match(line):
            moment = float(match[2])
            window = bisect.bisect_right(starts, moment) - 1
            if int(match[1]) != runner and window >= 0 and moment <= windows[window][1]:
                weight = int(match[3])
        elif match := _LOST.search(line):
            folded.lost += int(match[1])
    return folded


def script(program: str, data: Path) -> Iterator[str]:
    argv = [program, "script", f"--input={data}", "--fields=pid,time,period,ip,sym,dso", "--ns"]
    argv += ["--no-demangle", "--no-inline", "--show-lost-events"]
    with tempfile.TemporaryFile() as said:
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=said, text=True, errors="replace") as perf:
            yield from perf.stdout or ()
        if perf.returncode != 0:
            said.seek(0)
            raise HostError(f"perf cannot read its recording: {said.read().decode(errors='replace')[-500:]}")
    yield "\n"


def origins(prefixes: Iterable[str]) -> dict[str, str]:
    """Return the static library that each function came from, which the linked program no longer says."""
    found = {}
    for archive in (archive for prefix in prefixes for archive in sorted(Path(prefix).glob("lib/*.a"))):
        symbols = re.findall(r"(?m)^(\S+) [Tt] ", run("nm", "--portability", "--defined-only", str(archive)))
        found.update(dict.fromkeys(symbols, archive.stem))
    return found


def text(folded: Folded, libraries: Mapping[str, str]) -> str:
    """Return a line for each stack: LIBRARY`FUNCTION from the outermost frame on, and the weight."""
    frames = sorted({frame for stack in folded.weights for frame in stack})
    # c++filt does not know a Rust symbol that has LLVM's suffix.
    symbols = "".join(re.sub(r"\.llvm\.\d+", "", symbol) + "\n" for __, symbol in frames)
    readable = run("c++filt", "--no-params", "--no-verbose", stdin=symbols).splitlines()
    names = {}
    for (holder, symbol), name in zip(frames, readable):
        linked = holder not in ("kernel", "unknown") and not holder.startswith("lib")
        library = libraries.get(symbol, holder) if linked else holder
        # AWS-LC is a libcrypto too, with a prefix on each of its symbols.
        name, is_aws_lc = re.subn(r"^aws_lc_\d+_\d+_\d+_", "", name)
        library = "libcrypto" if is_aws_lc else library
        plain = re.sub(r"::h[0-9a-f]{16}\b|@.*", "", name).replace(";", ",")
        names[holder, symbol] = f"{library}`{plain}"
    lines: collections.Counter[str] = collections.Counter()
    for stack, weight in folded.weights.items():
        lines[";".join(names[frame] for frame in reversed(stack))] += weight
    return "".join(f"{line} {weight}\n" for line, weight in sorted(lines.items()))
