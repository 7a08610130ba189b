"""TEMPORARY: import from `scenarios` instead."""

from .scenarios.base import Scenario as Measure
from .scenarios.handshake import HANDSHAKE
from .scenarios.registry import MEASURES

__all__ = ["HANDSHAKE", "MEASURES", "Measure"]
