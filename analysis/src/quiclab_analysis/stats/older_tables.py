"""The migration of a trials.csv that predates the column `cause`, whose raw files retention may have removed."""

import re

from ..evidence.failures import GAVE_UP
from ..model.causes import Cause

_REASONS = {
    Cause.NOT_STARTED: "^not started",
    Cause.HOOK: "^a hook of",
    Cause.CRASH: r"^the \w+ (was killed|failed \(exit code (101|129|1[3-9]\d)\))",
    Cause.TIMEOUT: rf"^the deadline|^the \w+ failed.*({GAVE_UP.pattern})",
    Cause.ERROR: "",
    Cause.LINK: "^the link |was not seen to emulate",
    Cause.SETTINGS: r"the slice, \S+ had ",
    Cause.EVIDENCE: "were not read back|capture.pcap|tcpdump dropped|no readable Finished",
    Cause.MISMATCH: "",
}


def cause_of(status: str, reason: str) -> str | None:
    fitting = (cause for cause, words in _REASONS.items() if cause.status == status and re.search(words, reason, re.I))
    return next(map(str, fitting), None)
