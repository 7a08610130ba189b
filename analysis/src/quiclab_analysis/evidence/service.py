"""What is particular to a trial against a server that quiclab did not start."""

from collections import Counter

from ..model.axes import CHAIN, CIPHER, KEM, SERVICE, SIG, SIZE
from ..model.causes import Cause, Status
from ..model.records import Cell
from ..model.trials import Side, Trial
from .failures import Outcome, because, last_words
from .run import Run
from .text import Json

# handshake_failure, illegal_parameter and insufficient_security.
_REFUSALS = (40, 47, 71)
_UNRECOGNIZED_NAME = 112
FOUND = ("signature_id", "key_bits", "sig_provider", "chain", "payload_bytes")
"""The keys of a client's result that the service decides."""


def ending(cell: Cell, trial: Trial) -> Outcome | None:
    """Why nothing was measured, where the service's configuration is the cause."""
    if not cell.service:
        return None
    if trial.server.said("error"):
        return because(Cause.ERROR, last_words(trial.server))
    alert = trial.client.count("alert") if trial.client.exit_code else None
    if alert == _UNRECOGNIZED_NAME:
        return because(Cause.ERROR, f"the service does not know the name {cell.service.name}")
    if alert in _REFUSALS and trial.client.said("ciphertext_bytes") is None:
        offer = f"kem={cell[KEM]}" + f" with cipher={cell[CIPHER]}" * (cell[CIPHER] != CIPHER.default)
        return Outcome(Status.UNSUPPORTED, f"the service refuses {offer} (TLS alert {alert})")
    return None


def _fingerprint(client: Side) -> tuple[int | None, int | None]:
    return client.count("payload_bytes"), client.count("payload_crc32")


class Payloads:
    """Each service's body, as most of a run's trials got it."""

    def __init__(self, run: Run) -> None:
        self._counts: dict[str | None, Counter[tuple[int | None, int | None]]] = {}
        for part in run.slices() if any(cell.service for cell in run.cells) else ():
            for number, trial in part.proven_trials():
                if isinstance(trial, Trial) and trial.client.said("payload_verified") is True:
                    url = run.cell_of(number)[SERVICE]
                    self._counts.setdefault(url, Counter())[_fingerprint(trial.client)] += 1

    def hold(self, cell: Cell, trial: Trial, outcome: Outcome) -> Outcome:
        if not cell.service or outcome.status is not Status.OK:
            return outcome
        ((usual, _),), own = self._counts[cell[SERVICE]].most_common(1), _fingerprint(trial.client)
        if own == usual and None not in own:
            return outcome
        how = f"had {own[0]} bytes, and that of other trials {usual[0]}" if own[0] != usual[0] else "had other bytes"
        return because(Cause.MISMATCH, f"the service's body {how}. Give the path of a file that does not change")


def found(row: Json, client: Side) -> Json:
    """The axes that the service has its own way."""
    return {SIG.name: row["negotiated_sig"], CHAIN.name: client.count("chain"), SIZE.name: row["payload_bytes"]}
