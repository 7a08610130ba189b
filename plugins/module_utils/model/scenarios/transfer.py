"""A trial is one large payload, which gives the goodput."""

from .. import metrics
from ..axes import CIPHER, DIRECTION, DURATION
from ..axis import Values
from ..errors import UserError
from ..values import DEFAULT
from .base import Scenario


class Transfer(Scenario):
    name = "goodput"
    command = "goodput"
    subject = (CIPHER.name,)
    own_axes = {DIRECTION.name: DIRECTION.default}
    size = 1 << 30
    check_size = 64 << 20
    classical_reference = False
    exclusive_metrics = {metrics.GOODPUT.column: "For a page's time, give metric=last_byte_ms."}

    def check(self, cell: Values) -> None:
        if DURATION.of(cell) != DEFAULT:
            raise UserError("duration: it repeats handshakes. The length of a transfer is its size.")

    def sizes_program_buffer(self, side: str) -> bool:
        return True


TRANSFER = Transfer(metrics.GOODPUT)
