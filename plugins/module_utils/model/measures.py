"""TEMPORARY: import from `scenarios` instead."""

from .scenarios.base import Scenario as Measure
from .scenarios.handshake import HANDSHAKE
from .scenarios.registry import MEASURES

USUAL_TIME_LIMIT_SECONDS = 600

__all__ = ["HANDSHAKE", "MEASURES", "Measure"]
