"""Each module here is the analysis of one kind of peer. No other code asks which kind a peer is."""

from ...model.peers import Browser, Endpoint, Program, Service
from ...model.records import Cell
from ..run import Run
from .base import CompletedTrial, PeerAnalysis
from .browser import BrowserAnalysis, BrowserRefusals
from .endpoint import EndpointAnalysis
from .program import ProgramAnalysis
from .service import Observations, ServiceAnalysis

__all__ = ["BY_MODEL", "BrowserRefusals", "CompletedTrial", "Observations", "PeerAnalysis", "at"]

BY_MODEL: dict[type, type[PeerAnalysis]] = {
    Endpoint: EndpointAnalysis,
    Program: ProgramAnalysis,
    Browser: BrowserAnalysis,
    Service: ServiceAnalysis,
}


def at(run: Run, cell: Cell, side: str) -> PeerAnalysis:
    """Return the analysis of the peer on one side of a cell."""
    return BY_MODEL[type(run.plan.peer(cell, side))](run, cell, side)
