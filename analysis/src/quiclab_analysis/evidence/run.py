"""Reads a run's directory, as docs/run-format.md describes it."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from . import references
from .errors import AnalysisError
from .files import parse_json, read_json
from .text import as_text

FORMAT_VERSION = 1
USUAL_MTU = 1500
PRUNED = "pruned.txt"
SIDES = ("client", "server")
ALGORITHM_AXES = ("kem", "sig", "cipher")
LINK_AXES = ("link", "rtt", "loss", "rate")
_RECORD_KEYS = ("port", "started", *SIDES)
_SIZE_AXES = ("size", "rcvbuf", "sndbuf")
_UNITS = {"GiB": 2**30, "GB": 10**9, "MiB": 2**20, "MB": 10**6, "KiB": 2**10, "B": 1}

Json = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Cell:
    id: int
    client: str
    server: str
    axes: Json
    kem_provider: str
    sig_provider: str
    certificate: str
    block: int
    reference: int | None
    requested: bool
    unsupported: str | None
    expect_failure: bool
    min_ok: float
    deadline_s: float

    @property
    def impl(self) -> str:
        return self.client if self.client == self.server else f"{self.client}:{self.server}"


@dataclass(frozen=True)
class Slice:
    """What one pair of hosts wrote in one slice."""

    id: int
    block: int
    trials: Collection[int]
    pair: str | None
    directory: Path
    settings_files: dict[str, Path]
    profiles: list[int]
    """The cells that it profiles, in place of any numbered trial."""

    def records(self) -> Iterator[Json]:
        """Where the slice was cut off, without its last trials, whose evidence had not been written yet."""
        proven = self.proven_below()
        return (record for record in self.written() if record["trial"] < proven)

    def proven_below(self) -> float:
        return min((each["proven"] for each in self.settings().values() if "proven" in each), default=math.inf)

    def written(self) -> Iterator[Json]:
        path = self.directory / "trials.jsonl"
        lines = path.read_bytes().splitlines() if path.exists() else []
        seen = set()
        for number, line in enumerate(lines, 1):
            try:
                record = parse_json(line, f"{path}: line {number}")
            except ValueError as error:
                if number == len(lines):
                    return  # Torn when the run was cut off. Its trial counts as missing.
                raise AnalysisError(f"{path}: line {number} is not JSON: {error}") from error
            trial = record.get("trial") if isinstance(record, dict) else None
            if not isinstance(trial, int) or trial not in self.trials or trial in seen:
                raise AnalysisError(f"{path}: line {number} repeats a trial, or has one that the plan puts elsewhere")
            if not record.get("skipped") and (lacking := [key for key in _RECORD_KEYS if not record.get(key)]):
                raise AnalysisError(f"{path}: line {number} lacks {' and '.join(lacking)}")
            seen.add(trial)
            yield record

    def probe(self) -> Json:
        return read_evidence(self.directory / "link.json")

    def settings(self) -> dict[str, Json]:
        return {host: read_evidence(path) for host, path in self.settings_files.items()}


def read_evidence(path: Path) -> Json:
    """A file that is missing or torn proves nothing, which the judge then holds against its trials."""
    try:
        content = parse_json(path.read_bytes(), path)
    except (FileNotFoundError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def is_run(directory: Path) -> bool:
    """Also one that has lost its manifest."""
    return any((directory / name).exists() for name in ("manifest.json", "raw", "trials.csv"))


def runs_in(directory: Path) -> list[Path]:
    """The directory if it is a run, and else the runs of an experiment with several parts."""
    if is_run(directory):
        return [directory]
    names = (measure + suffix for suffix in ("", "-again") for measure in ("handshake", "goodput"))
    return [directory / name for name in names if is_run(directory / name)]


class Run:
    def __init__(self, directory: Path, manifest: Json) -> None:
        self.directory = directory
        self.manifest = manifest
        self.plan: Json = manifest["plan"]
        self.hosts: dict[str, Json] = manifest.get("hosts") or {}
        self.stacks: dict[str, Json] = manifest["stacks"]
        self.algorithms: dict[str, dict[str, Json]] = manifest["algorithms"]
        self.trials: list[list[int]] = self.plan["trials"]
        self.switches: dict[str, bool] = self.plan["switches"]
        self.requested_settings: dict[int, Json] = {block["id"]: block["settings"] for block in self.plan["blocks"]}
        self.links: dict[int, Json] = {block["id"]: block.get("link") or {} for block in self.plan["blocks"]}
        """By block, what an emulated link is to be."""
        self.cells = [Cell(**{key.name: cell[key.name] for key in fields(Cell)}) for cell in self.plan["cells"]]
        if "reference" not in self.plan:
            mended = references.of_older_plan(self.plan["cells"])
            self.cells = [replace(cell, reference=each) for cell, each in zip(self.cells, mended, strict=True)]

    @classmethod
    def load(cls, directory: Path) -> "Run":
        path = directory / "manifest.json"
        if not path.is_file():
            raise AnalysisError(f"{directory} is not a run: there is no {path}")
        try:
            manifest = read_json(path)
            version = manifest["format_version"]
            if version != FORMAT_VERSION:
                raise AnalysisError(
                    f"{path} has format version {version!r}, and this quiclab reads version {FORMAT_VERSION}. "
                    "Analyse it with the quiclab that wrote it, or a newer one."
                )
            return cls(directory.resolve(), manifest)
        except (ValueError, TypeError) as error:
            raise AnalysisError(f"{path} is damaged: {error}") from error

    def slices(self) -> Iterator[Slice]:
        raw = self.directory / "raw"
        for planned in self.plan["slices"]:
            name = f"slice-{planned['id']:04d}"
            trials: Collection[int] = range(planned["first"], planned["first"] + planned["count"])
            trials = frozenset(planned["numbers"]) if "numbers" in planned else trials
            for client, host in self.hosts.items():
                if host["side"] == "client" and (raw / client / name).is_dir():
                    pair = [other for other, entry in self.hosts.items() if entry.get("pair") == host.get("pair")]
                    settings = {other: raw / other / name / "settings.json" for other in pair}
                    yield Slice(
                        planned["id"],
                        planned["block"],
                        trials,
                        host.get("pair"),
                        raw / client / name,
                        settings,
                        planned.get("profiles", []),
                    )

    def algorithm(self, cell: Cell, axis: str) -> Json:
        return self.algorithms[axis][cell.axes[axis]]

    def certificate(self, cell: Cell) -> Json:
        """Its sizes. Empty if the run ended before it was made."""
        return dict((self.manifest.get("certificates") or {}).get(cell.certificate, {}))

    def moved(self, cell: Cell) -> Json:
        """By component, the sources that replace the pinned ones."""
        return dict(self.plan.get("sources", {}).get(cell.axes.get("variant"), {}))

    @cached_property
    def builds(self) -> Json:
        """By the name that is listed, as in quiche+native@candidate."""
        return {name: build for host in self.hosts.values() for name, build in (host.get("builds") or {}).items()}

    def build_of(self, cell: Cell, side: str) -> Json:
        stack, flavor, variant = getattr(cell, side), cell.axes.get("build"), cell.axes.get("variant")
        name = self.stacks[stack].get("build", stack) + (f"+{flavor}" if flavor == "native" else "")
        return dict(self.builds.get(name if variant in (None, "default") else f"{name}@{variant}", {}))

    @cached_property
    def broken_builds(self) -> list[str]:
        builds = (build for host in self.hosts.values() for build in (host.get("builds") or {}).values())
        return list(dict.fromkeys(build["broken"] for build in builds if build.get("broken")))

    def is_lossy(self, cell: Cell) -> bool:
        return bool(self.links[cell.block].get("loss"))

    def is_program(self, cell: Cell, side: str) -> bool:
        """Whether that side is a stack's own program, which reports nothing."""
        return "client" in self.stacks[getattr(cell, side)]

    def has_program(self, cell: Cell) -> bool:
        return any(self.is_program(cell, side) for side in SIDES)

    def is_captured(self, part: Slice) -> bool:
        """Without `capture`, the handshakes of a program still are."""
        programs = (self.has_program(self.cells[self.trials[trial][0]]) for trial in part.trials)
        return self.switches["capture"] or any(programs)

    def timing(self, cell: Cell) -> str:
        return "capture" if self.is_program(cell, "client") else "endpoint"

    def is_quic(self, cell: Cell) -> bool:
        return bool(self.stacks[cell.server]["transport"] == "udp")

    def is_alike(self, quic: Cell, tcp: Cell) -> bool:
        """Whether the first is over QUIC and the second over TCP, on one link and alike in each axis that TCP has."""
        own = (axis for axis in self.varied if tcp.axes.get(axis) is not None or axis in LINK_AXES)
        return self.is_quic(quic) and not self.is_quic(tcp) and all(quic.axes.get(a) == tcp.axes.get(a) for a in own)

    @cached_property
    def axes(self) -> list[str]:
        return list(dict.fromkeys(axis for cell in self.cells for axis in cell.axes))

    @cached_property
    def varied(self) -> list[str]:
        """The axes that tell the cells of one stack apart."""
        return [axis for axis in self.plan["swept"] if axis != "impl"]

    @cached_property
    def impls(self) -> list[str]:
        return list(dict.fromkeys(cell.impl for cell in self.cells))

    def reference(self, cell: Cell) -> Cell | None:
        """The other cell that this one is compared with."""
        return None if cell.reference is None or cell.reference == cell.id else self.cells[cell.reference]

    def variant(self, cell: Cell) -> str:
        """What sets a cell apart from the others of its stacks."""
        # Among many axes, one that is left alone is not worth its room.
        axes = [axis for axis in self.varied if len(self.varied) < 3 or cell.axes.get(axis) != "default"]
        return describe_axes(cell, axes) or describe_axes(cell, self.subject)

    @property
    def subject(self) -> list[str]:
        """The algorithms that this kind of run is about."""
        return ["cipher"] if self.plan["measure"] == "goodput" else ["kem", "sig"]

    def name(self, cell: Cell) -> str:
        return f"{self.variant(cell)} on {cell.impl}" if len(self.impls) > 1 else self.variant(cell)

    def impl_label(self, impl: str) -> str:
        return " to ".join(self.stacks[stack]["label"] for stack in impl.split(":"))


def axis_text(axis: str, value: Any) -> str:
    """A value as a user would type it."""
    if axis in _SIZE_AXES and isinstance(value, int):
        for unit, size in _UNITS.items():
            if value % size == 0:
                return f"{value // size}{unit}"
    return as_text(value)


def describe_axes(cell: Cell, axes: list[str]) -> str:
    values = {axis: axis_text(axis, cell.axes[axis]) for axis in axes if cell.axes.get(axis) is not None}
    if values.get("link") == "direct" and any(part in values for part in LINK_AXES[1:]):
        del values["link"]
    return ", ".join(value if axis in ALGORITHM_AXES else f"{axis}={value}" for axis, value in values.items())
