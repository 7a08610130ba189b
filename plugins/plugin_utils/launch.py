"""TEMPORARY: use peers.Launcher instead."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from ..module_utils.runner.order import Launch
from .peers import Installed, Launcher, under_valgrind

__all__ = ["Host", "Installed", "of", "under_valgrind", "why_not"]


class Host(NamedTuple):
    side: str
    server_address: str
    builds: Any
    certificates: Any
    hooks: Any


def why_not(cell: Any, stack: Any, host: Host, perf: bool) -> str | None:
    return Launcher(*host[:5], defaultdict(lambda: stack), stack, True).obstacle(cell, perf)


def of(cell: Any, stack: Any, host: Host, measure: Any, warmup: bool) -> Launch:
    return Launcher(*host[:5], defaultdict(lambda: stack), measure, warmup).launch(cell)
