"""Why a trial is `failed` or `invalid`: the values of the column `cause`."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

TIMEOUT, CRASH, ERROR, HOOK, NOT_STARTED = "timeout", "crash", "error", "hook", "not_started"
MISMATCH, LINK, SETTINGS, EVIDENCE = "mismatch", "link", "settings", "evidence"

OF_THE_TESTBED = (HOOK, LINK, SETTINGS, EVIDENCE)
"""These say nothing about the stack."""

BLAMES_PEER = re.compile(r"\bpeer\b|\bby the (client|server)\b|timed? ?out|connection refused", re.IGNORECASE)
# The second and third are LSQUIC's words for a handshake that it has stopped retransmitting.
GAVE_UP = re.compile(rf"{BLAMES_PEER.pattern}|connection expired|won't resend", re.IGNORECASE)

_REASONS = {
    "failed": {
        NOT_STARTED: "^not started",
        HOOK: "^a hook of",
        CRASH: r"^the \w+ (was killed|failed \(exit code (101|129|1[3-9]\d)\))",
        TIMEOUT: rf"^the deadline|^the \w+ failed.*({GAVE_UP.pattern})",
        ERROR: "",
    },
    "invalid": {
        LINK: "^the link |was not seen to emulate",
        SETTINGS: r"the slice, \S+ had ",
        EVIDENCE: "were not read back|capture.pcap|tcpdump dropped|no readable Finished",
        MISMATCH: "",
    },
}


def beyond_loss(failed: "pd.DataFrame", lossy: bool) -> "pd.Series":
    """The reasons of those failed trials that the link's loss does not explain."""
    return failed["reason"][failed["cause"] != TIMEOUT] if lossy else failed["reason"]


def from_reason(status: str, reason: str) -> str | None:
    """For a trials.csv that is older than the column."""
    return next((cause for cause, words in _REASONS.get(status, {}).items() if re.search(words, reason, re.I)), None)
