"""What a cell asks of its handshake beyond the algorithms, as the endpoints and the capture must each show it."""

from ..model.axes import CERT_DIR, CERT_PADDING, EARLY_DATA, ISSUER_SIG, KEY_SHARE, NONE, RESUMPTION, ROOT_SIG, SCTS
from ..model.records import Cell
from ..model.trials import Side
from .run import Run

_OF_THE_CHAIN = (ISSUER_SIG, ROOT_SIG, SCTS, CERT_PADDING, CERT_DIR)


def events(cell: Cell) -> dict[str, bool]:
    """By the result's key, which is the capture's field too."""
    return {
        "resumed": cell[RESUMPTION] != NONE,
        "early_data": cell[RESUMPTION] == EARLY_DATA,
        "hello_retry": KEY_SHARE.name in cell.algorithms,
    }


def certificate_lengths(run: Run, cell: Cell) -> list[int] | None:
    """Of the chain that was made for the cell, if an axis shapes it."""
    made = run.certificate(cell)
    if not made or all(cell[axis] in (None, axis.when_absent) for axis in _OF_THE_CHAIN):
        return None
    return [each.certificate_bytes for each in (made, *(made.intermediates or ()))]


def chain_bytes(client: Side) -> int | None:
    """Return the size of all the certificates that the client was sent."""
    lengths = client.said("certificate_lengths")
    if not isinstance(lengths, list) or not all(type(length) is int and 0 < length < 2**24 for length in lengths):
        return None
    return sum(lengths) or None
