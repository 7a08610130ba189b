"""Each section of a report is a module here. Its function `sections` yields nothing if it has nothing to say."""

from collections.abc import Iterable
from importlib import import_module

from ...evidence import peers
from ...evidence.run import Run
from ...model.axis import SIDES
from ...stats.results import Results
from ..document import Section

CLOSING = (
    *("paper_tables", "claims", "paper_profiles", "instructions", "growth", "cpu"),
    *("failures", "provenance", "method"),
)
"""These modules end the report of every scenario."""


def section_names(run: Run) -> list[str]:
    """Return the modules that make up a run's report, in order. Its peers and its scenario name their own."""
    of_peers = (name for cell in run.cells for side in SIDES for name in peers.at(run, cell, side).sections)
    return [*dict.fromkeys(of_peers), *run.scenario.sections, *CLOSING]


def build_sections(name: str, results: Results) -> Iterable[Section]:
    built: Iterable[Section] = import_module(f".{name}", __name__).sections(results)
    return built
