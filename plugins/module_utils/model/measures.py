"""The kinds of measurement. All that differs between them is a field here, and no other code asks for their names."""

from dataclasses import dataclass

from . import metrics
from .axes import SERVER
from .metrics import Metric


@dataclass(frozen=True)
class Measure:
    name: str
    aliases: tuple[str, ...]
    command: str
    """The `plan_command` of its own playbook."""
    metric: Metric
    """What findings, figures and verdicts are about. A plan may choose another."""
    subject: tuple[str, ...]
    """The axes of the algorithms that it is about."""
    evidence: tuple[str, ...]
    """The durations that the client must report."""
    usual_spread: float
    """Quartiles that are further apart than this share of the median get a warning."""
    size: int
    """The default of that axis."""
    check_size: int
    """The size with which check_stack.yml tries a stack."""
    capture: bool
    """The default of that setting."""
    transfers: bool
    """Whether it times the payload. Otherwise the trial is about the packets before that."""
    classical_reference: bool
    """Whether its own playbook adds X25519 with RSA-2048 as the reference."""

    def sizes_program_buffer(self, side: str) -> bool:
        """Looking for the socket of a client's program would disturb a handshake, which the usual buffer holds."""
        return self.transfers or side == SERVER


HANDSHAKE = Measure(
    name="handshake",
    aliases=("handshakes",),
    command="pq",
    metric=metrics.TTFB,
    subject=("kem", "sig"),
    evidence=("ttfb_ms", "first_byte_ms"),
    usual_spread=0.5,
    size=1,
    check_size=1,
    capture=True,
    transfers=False,
    classical_reference=True,
)
GOODPUT = Measure(
    name="goodput",
    aliases=(),
    command="goodput",
    metric=metrics.GOODPUT,
    subject=("cipher",),
    evidence=("transfer_ms",),
    usual_spread=0.15,
    size=1 << 30,
    check_size=64 << 20,
    capture=False,
    transfers=True,
    classical_reference=False,
)

MEASURES = {measure.name: measure for measure in (HANDSHAKE, GOODPUT)}
