"""Checks the trials against a service, which is a server that quiclab did not start."""

from collections import Counter, defaultdict
from typing import NamedTuple

from ..model.axes import CHAIN, CIPHER, HANDSHAKES, KEM, SERVICE, SIG, SIZE, WORKLOAD
from ..model.causes import Cause, Status
from ..model.records import Cell
from ..model.trials import Side, Trial
from ..model.values import DEFAULT
from .catalogue import name_of
from .failures import TrialOutcome, because, last_words
from .handshake_kind import chain_bytes
from .run import Run
from .text import Json, as_text

# These are the TLS alerts handshake_failure, illegal_parameter and insufficient_security.
_REFUSALS = (40, 47, 71)
_PROTOCOL_VERSION, _UNRECOGNIZED_NAME = 70, 112
# No handshake with a key exchange takes less CPU time than this on any processor.
_LEAST_HANDSHAKE_SECONDS = 20e-6
# A renewed certificate may have gained or lost some names or timestamps.
_RENEWAL_SHARE, _RENEWAL_BYTES = 0.1, 256
_CHANGED = "the service changed during the run"
REFUSES_GROUP = "the service refuses kem="


def renewal_allowance(size: float) -> float:
    """Return by how many bytes certificates of this size may change, and still be of the same kind."""
    return max(size * _RENEWAL_SHARE, _RENEWAL_BYTES)


def ending(run: Run, cell: Cell, trial: Trial) -> TrialOutcome | None:
    """Return why nothing was measured, where the service or its configuration is the cause."""
    if not cell.service:
        return None
    client, server = trial.sides
    if server.said("error"):
        return because(Cause.ERROR, last_words(server))
    has_failed = client.exit_code != 0 or bool(client.stopped)
    if server.said("ended") and (has_failed or client.count("errors")):
        return because(Cause.CRASH, f"the service ended during the trial, and {as_text(server.said('ended'))}")
    if not has_failed:
        return _unfit_for_goodput(client) if run.measure.transfers else None
    if _is_refused(client):
        return TrialOutcome(
            Status.UNSUPPORTED, f"the service refuses {_offer(cell)} (TLS alert {client.count('alert')})"
        )
    if client.count("alert") == _UNRECOGNIZED_NAME:
        return because(Cause.ERROR, f"the service does not know the name {cell.service.name}")
    if client.count("alert") == _PROTOCOL_VERSION:
        return because(Cause.ERROR, "the service does not speak TLS 1.3")
    if server.said("absent") and not _was_answered(client):
        return because(Cause.ERROR, as_text(server.said("absent")))
    return None


def _was_answered(client: Side) -> bool:
    """Return whether the client received a ServerHello."""
    return client.said("ciphertext_bytes") is not None


def _is_refused(client: Side) -> bool:
    return bool(client.exit_code) and client.count("alert") in _REFUSALS and not _was_answered(client)


def _offer(cell: Cell) -> str:
    return f"kem={cell[KEM]}" if cell[CIPHER] == DEFAULT else f"kem={cell[KEM]} with cipher={cell[CIPHER]}"


def _unfit_for_goodput(client: Side) -> TrialOutcome | None:
    status, size, declared = (client.count(key) for key in ("status", "payload_bytes", "declared_bytes"))
    if status and status >= 300:
        return because(Cause.ERROR, f"the service answered with status {status}, and goodput needs the file itself")
    if size == 0:
        return because(Cause.ERROR, "the service's body is empty, and goodput needs a large file")
    if declared not in (None, size):
        return because(Cause.MISMATCH, f"the service's body had {size} bytes, and it declared {declared}")
    return None


class _Identity(NamedTuple):
    """These are a service's choices for a handshake. A change in any of them changes the handshake's cost."""

    signature_id: int | None
    key_bits: int | None
    chain: int | None
    cipher_id: int | None

    @classmethod
    def of(cls, client: Side) -> "_Identity":
        return cls(*map(client.count, cls._fields))


class Observations:
    """Collects what all trials of a run show of each service, so that a single trial can be checked against that."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._accepted: dict[object, set[tuple[str, str]]] = defaultdict(set)
        self._identities: dict[object, Counter[_Identity]] = defaultdict(Counter)
        self._chains: dict[object, Counter[int | None]] = defaultdict(Counter)
        self._sizes: dict[object, Counter[int | None]] = defaultdict(Counter)
        if not any(cell.service for cell in run.cells):
            return
        for part in run.slices():
            for number, trial in part.proven_trials():
                if isinstance(trial, Trial) and run.cell_of(number).service:
                    self._note(run.cell_of(number), part.pair, trial.client)

    def _listener(self, cell: Cell, pair: str) -> object:
        assert cell.service
        return pair, cell.service.name, cell.service.port, self._run.is_quic(cell)

    def _listener_and_client(self, cell: Cell, pair: str) -> object:
        """Return a key that includes the client, by which a service with two certificates may choose."""
        return self._listener(cell, pair), cell.client, cell[CIPHER]

    def _note(self, cell: Cell, pair: str, client: Side) -> None:
        if _was_answered(client) or client.exit_code == 0:
            self._accepted[self._listener(cell, pair)].add((cell[KEM], cell[CIPHER]))
        if client.said("payload_verified") is True or client.exit_code == 0:
            identity, key = _Identity.of(client), self._listener_and_client(cell, pair)
            self._identities[key][identity] += 1
            self._chains[key, identity][chain_bytes(client)] += 1
            self._sizes[pair, cell[SERVICE]][client.count("payload_bytes")] += 1

    def checked(self, cell: Cell, pair: str, trial: Trial, outcome: TrialOutcome) -> TrialOutcome:
        """Return the trial's outcome, corrected by what the other trials show of its service."""
        if not cell.service:
            return outcome
        if outcome.status is Status.UNSUPPORTED and _is_refused(trial.client):
            return self._refusal(cell, pair, trial.client)
        if outcome.status is Status.OK and (change := self._change(cell, pair, trial.client)):
            return because(Cause.MISMATCH, change)
        return outcome

    def _refusal(self, cell: Cell, pair: str, client: Side) -> TrialOutcome:
        """Work out what was refused from the offers that were accepted. One alert serves group, cipher and version."""
        accepted, alert = self._accepted[self._listener(cell, pair)], f"(TLS alert {client.count('alert')})"
        if (cell[KEM], cell[CIPHER]) in accepted:
            return because(Cause.ERROR, f"the service refused {_offer(cell)} {alert}, and accepted it in other trials")
        if any(cipher == cell[CIPHER] for _, cipher in accepted):
            return TrialOutcome(Status.UNSUPPORTED, f"{REFUSES_GROUP}{cell[KEM]} {alert}")
        if any(kem == cell[KEM] for kem, _ in accepted):
            return TrialOutcome(Status.UNSUPPORTED, f"the service refuses cipher={cell[CIPHER]} {alert}")
        lacks = "the group" if cell[CIPHER] == DEFAULT else "the group, the cipher"
        return because(
            Cause.ERROR,
            f"the service accepted nothing like {_offer(cell)} {alert}. It may lack {lacks}, TLS 1.3 or a certificate "
            "that the client can check. To find out, sweep kem and leave cipher out",
        )

    def _change(self, cell: Cell, pair: str, client: Side) -> str | None:
        key, own = self._listener_and_client(cell, pair), _Identity.of(client)
        usual = self._identities[key].most_common(1)[0][0]
        if own != usual:
            return f"{_CHANGED}: it had {self._words(own)}, and in other trials {self._words(usual)}"
        size, usual_size = chain_bytes(client), self._chains[key, usual].most_common(1)[0][0]
        if size and usual_size and abs(size - usual_size) > renewal_allowance(usual_size):
            return f"{_CHANGED}: its certificates had {size} B, and in other trials {usual_size}"
        size, usual_size = client.count("payload_bytes"), self._sizes[pair, cell[SERVICE]].most_common(1)[0][0]
        if self._run.measure.transfers and client.count("declared_bytes") is None and size != usual_size:
            return (
                f"the service's body had {size} bytes, and that of other trials {usual_size}. "
                "Without a Content-Length, that may be a transfer that was cut off"
            )
        return None

    def _words(self, identity: _Identity) -> str:
        known = self._run.manifest.algorithms
        signature = name_of(known[SIG.name].values(), identity.signature_id, identity.key_bits)
        cipher = name_of(known[CIPHER.name].values(), identity.cipher_id)
        return f"sig={signature}, chain={identity.chain} and cipher={cipher}"


def why_no_cpu_time(cell: Cell, trial: Trial) -> str | None:
    """Return why the CPU time that was measured is not the service's, or None if it is."""
    if not cell.service:
        return None
    server, client = trial.server, trial.client
    if server.unaccounted:
        return as_text(server.unaccounted)
    used = server.window or server.usage
    handshakes = (client.count("responses") or 0) if cell[WORKLOAD] == HANDSHAKES else 1
    if used and client.exit_code == 0 and used.cpu_s < handshakes * _LEAST_HANDSHAKE_SECONDS:
        return "the processes that have the port hardly ran, so something else has answered"
    return None


def found(cell: Cell, row: Json, trial: Trial) -> Json:
    """Return the axes whose values the service chose, and empty the CPU figures if they are not the service's."""
    columns = {
        SIG.name: row["negotiated_sig"],
        CHAIN.name: trial.client.count("chain"),
        SIZE.name: row["payload_bytes"],
    }
    if why := why_no_cpu_time(cell, trial):
        columns |= dict.fromkeys(column for column in row if column.startswith(("server_cpu_", "server_memory_")))
        columns["why_no_server_cpu"] = why
    return columns
