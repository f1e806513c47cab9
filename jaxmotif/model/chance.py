"""How often chance gives a site: one place, on one strand, in a motif's background."""

from typing import NamedTuple

import numpy as np

from jaxmotif.model.matrices import Motif

_LEVELS = 20_000  # from the worst word's score to the best one's
_USUAL_P_VALUE = 1e-4


class Tail(NamedTuple):
    scores: np.ndarray  # rising; of the matrix and its bias
    p_values: np.ndarray  # of at least that score

    @classmethod
    def of(cls, motif: Motif) -> "Tail":
        """By convolving the columns, with their scores rounded to a fine grid."""
        matrix = np.array(motif.matrix)
        lows = matrix.min(1)
        step = max(np.ptp(matrix, axis=1).sum(), 1e-9) / _LEVELS
        density = np.ones(1)
        for column in np.rint((matrix - lows[:, None]) / step).astype(int):
            spread = np.zeros(len(density) + column.max())
            for level, chance in zip(column, motif.chances, strict=True):
                spread[level : level + len(density)] += chance * density
            density = spread
        # Rounding may have moved a word by half a step for each column.
        scores = motif.bias + lows.sum() + step * (np.arange(len(density)) + len(matrix) / 2)
        return cls(scores, np.minimum(density[::-1].cumsum()[::-1], 1))

    def p_value(self, scores: np.ndarray) -> np.ndarray:
        return self.p_values[np.searchsorted(self.scores, scores).clip(max=len(self.scores) - 1)]

    def threshold(self, p_value: float) -> float:
        """A score above which every site has at most this p-value."""
        too_common = int(np.sum(self.p_values > p_value))
        return float(self.scores[too_common - 1]) if too_common else -1e30


def as_listed(motif: Motif, most: float | None = None) -> Motif:
    """With the threshold of this p-value. By default, its own holds, and 1e-4 where it can."""
    if most is not None:
        return motif._replace(threshold=Tail.of(motif).threshold(most))
    if motif.window:  # Chance has only a few places to try.
        return motif
    best = motif.bias + np.max(motif.matrix, axis=1).sum()
    usual = min(Tail.of(motif).threshold(_USUAL_P_VALUE), best)
    return motif._replace(threshold=max(motif.threshold, usual))
