"""The sizes of an algorithm's keys and signatures, from what was built and sent."""

from collections.abc import Collection

import numpy as np

from ...model.records import Cell
from ...stats.results import Results

SIZES = {
    "kem": {"public_key": "Public key", "ciphertext": "Ciphertext"},
    "sig": {"public_key": "Public key", "signature": "Signature", "certificate": "Certificate"},
}
_COLUMNS = {
    "kem": {"public_key": "key_share_bytes", "ciphertext": "ciphertext_bytes"},
    "sig": {"signature": "signature_bytes", "certificate": "certificate_bytes"},
}


def measured_size(results: Results, cells: Collection[Cell], axis: str, size: str) -> float | None:
    """The median that the clients saw. Where none saw it, what was measured on the certificate when it was made."""
    column = _COLUMNS[axis].get(size)
    seen = np.concatenate([results.values(cell, column) for cell in cells]) if column else np.empty(0)
    if len(seen):
        return float(np.median(seen))
    made = results.run.certificate(next(iter(cells)))
    return getattr(made, f"{size}_bytes") if made and axis == "sig" else None
