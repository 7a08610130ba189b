"""Finds the steps in a series that also drifts, as a host's speed does from night to night.

The series is taken as a level with steps, plus noise that carries a part of itself over to the next night: a
first-order autoregression. A step counts only if the best such noise without it fits far worse than the best with it.
"""

import numpy as np
from scipy import special

FEWEST_RUNS = 10
SHORTEST_STAY = 3
_MOST_STEPS = 8
# No host repeats itself more closely than this, so a series with less noise does not prove a smaller step.
_LEAST_NOISE = 0.005
# The F test takes the correlation as known. On simulated drift, that understates the chance of a step up to threefold.
_UNDERSTATEMENT = 3
_CORRELATIONS = np.array([0, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99])


class _Fit:
    """This is the least-squares fit of a series with the given steps, at each of the correlations."""

    def __init__(self, series: np.ndarray, steps: list[int]) -> None:
        positions = np.arange(len(series))
        columns = np.array([series, *(positions >= step for step in (0, *steps))], dtype=float)
        whitened = _whitened(columns)
        self._basis = np.linalg.qr(whitened[:, 1:].transpose(0, 2, 1))[0].transpose(0, 2, 1)
        shares = np.einsum("cbn,cn->cb", self._basis, whitened[:, 0])
        self._residuals = whitened[:, 0] - np.einsum("cbn,cb->cn", self._basis, shares)
        self._squares = (self._residuals**2).sum(axis=1)
        self.freedom = len(series) - len(steps) - 2
        self.error = max(float(self._squares.min()), self.freedom * _LEAST_NOISE**2)

    def errors_with_one_more(self) -> np.ndarray:
        """Return the least error for a further step at each position."""
        later = np.arange(self._residuals.shape[1])[::-1]
        lengths = 1 + np.outer((1 - _CORRELATIONS) ** 2, later)
        lengths -= (_along_steps(self._basis) ** 2).sum(axis=1)
        gains = _along_steps(self._residuals[:, None])[:, 0] ** 2 / np.maximum(lengths, 1e-9)
        return np.asarray((self._squares[:, None] - gains).min(axis=0))


def _whitened(columns: np.ndarray) -> np.ndarray:
    """Return the columns without the noise that each night carries over from the last, once for each correlation."""
    carried = _CORRELATIONS[:, None, None]
    first = np.sqrt(1 - carried**2) * columns[:, :1]
    return np.concatenate([first, columns[:, 1:] - carried * columns[:, :-1]], axis=2)


def _along_steps(vectors: np.ndarray) -> np.ndarray:
    """Return each vector's product with a whitened step at each position but the first."""
    from_here_on = np.cumsum(vectors[..., ::-1], axis=-1)[..., ::-1]
    return np.asarray(vectors + (1 - _CORRELATIONS[:, None, None]) * (from_here_on - vectors))


def _proposals(series: np.ndarray, least: float) -> list[int]:
    """Return the likeliest steps. A step is fitted together with the others, which would otherwise count as noise."""
    windows = np.median(np.lib.stride_tricks.sliding_window_view(series, SHORTEST_STAY), axis=1)
    is_open = np.zeros(len(series), dtype=bool)
    # A single odd night does not move a median of three.
    jumps = np.abs(windows[SHORTEST_STAY:] - windows[:-SHORTEST_STAY])
    is_open[SHORTEST_STAY : SHORTEST_STAY + len(jumps)] = jumps >= least
    steps: list[int] = []
    while is_open.any() and len(steps) < min(_MOST_STEPS, len(series) // FEWEST_RUNS):
        step = int(np.where(is_open, _Fit(series, steps).errors_with_one_more(), np.inf).argmin())
        steps.append(step)
        is_open[step - SHORTEST_STAY + 1 : step + SHORTEST_STAY] = False
    return steps


def _p_value(series: np.ndarray, steps: list[int], step: int) -> float:
    """Return a step's p-value, corrected for the fact that any position could have been proposed."""
    whole, without = _Fit(series, steps), _Fit(series, [other for other in steps if other != step])
    chance = special.fdtrc(1, whole.freedom, max(without.error / whole.error - 1, 0) * whole.freedom)
    return float(chance * len(series) * _UNDERSTATEMENT)


def find(series: np.ndarray, least: float, level: float) -> list[int]:
    """Return the first position after each step. The series and `least` are logarithms."""
    if len(series) < FEWEST_RUNS:
        return []
    steps = _proposals(series, least)
    while steps and _p_value(series, steps, steps[-1]) > level:
        steps.pop()
    return sorted(step for step in steps if _p_value(series, steps, step) <= level)
