"""The threshold that holds false positives to `--target_fpr`."""

import math

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.errors import InputError

_FEWEST_FALSE = 3  # that the negatives must be expected to give
_ENOUGH_FALSE = 250  # A fifth of them then sets the rate to within 15%.


def check(rate: float, truth: Labels, weights: np.ndarray, families: np.ndarray) -> None:
    if len(truth.classes) != 2:
        raise InputError("--target_fpr needs two classes")
    negatives = len(np.unique(families[(truth.values == 0) & (weights > 0)]))
    if negatives < (needed := math.ceil(_FEWEST_FALSE / rate)):
        raise InputError(
            f"there are too few negatives to know a false positive rate of {rate:g}: that takes "
            f"{needed:,} unrelated ones, and there are {negatives:,}; add some, or raise the rate"
        )


def needs_all_rows(rate: float, truth: Labels, weights: np.ndarray) -> bool:
    """Whether one fold holds too few negatives."""
    return bool(rate * np.sum((truth.values == 0) & (weights > 0)) < _ENOUGH_FALSE)


def of(rate: float, scores: np.ndarray, weights: np.ndarray) -> float:
    """From negatives' scores. A new one is as likely to take any rank, so it counts as one more."""
    order = np.argsort(-scores)
    shares = weights[order].cumsum() / (weights.sum() + weights.mean())
    score = scores[order[max(int(np.sum(shares <= rate)) - 1, 0)]]
    return float(score + 1e-6 * (1 + abs(score)))  # Ties stay under it, however they are rounded.
