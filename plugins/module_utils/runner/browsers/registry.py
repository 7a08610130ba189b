"""The browsers that the runner can drive, by the key `browser` of their stack.yml."""

from __future__ import annotations

from .automation import Automation
from .chromium import Chromium
from .firefox import Firefox

AUTOMATIONS: dict[str, type[Automation]] = {"chromium": Chromium, "firefox": Firefox}
