"""These are the report's sections, in order. A builder yields nothing for a run that it has nothing to say about."""

from collections.abc import Callable, Iterable

from ...stats.results import Results
from ..document import Section
from . import (
    bottleneck,
    capacity,
    claims,
    cpu,
    failures,
    findings,
    flight,
    growth,
    independence,
    instructions,
    latency,
    line_plots,
    links,
    matrix,
    method,
    paper_profiles,
    paper_tables,
    phases,
    provenance,
    repetition,
    service,
    timelines,
    transports,
    wire,
)

SECTIONS: tuple[Callable[[Results], Iterable[Section]], ...] = (
    service.sections,
    matrix.sections,
    latency.sections,
    capacity.sections,
    line_plots.sections,
    findings.sections,
    flight.sections,
    timelines.sections,
    links.sections,
    transports.sections,
    repetition.sections,
    phases.sections,
    independence.sections,
    wire.sections,
    bottleneck.sections,
    paper_tables.sections,
    claims.sections,
    paper_profiles.sections,
    instructions.sections,
    growth.sections,
    cpu.sections,
    failures.sections,
    provenance.sections,
    method.sections,
)
