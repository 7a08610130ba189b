"""This module gives the sizes of an algorithm's keys and signatures, from what was built and sent."""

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
    """Return the median size that the clients saw, or else the size recorded when the certificate was created."""
    column = _COLUMNS[axis].get(size)
    seen = np.concatenate([results.values(cell, column) for cell in cells]) if column else np.empty(0)
    if len(seen):
        return float(np.median(seen))
    certificate = results.run.certificate(next(iter(cells)))
    return getattr(certificate, f"{size}_bytes") if certificate and axis == "sig" else None
