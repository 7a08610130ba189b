"""The report's sections, in order. Each builder yields nothing for a run that it has nothing to say about."""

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
    links,
    matrix,
    method,
    over_axis,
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
    over_axis.sections,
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
