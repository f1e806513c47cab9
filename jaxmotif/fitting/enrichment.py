"""What each pattern says on its own, and whether the search alone could have turned that up."""

import math
from collections.abc import Sequence

import numpy as np

from jaxmotif.fitting.validation import Validation

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def of(validation: Validation, holders: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
    """[2, patterns] the effects and p-values for one output, from the rows that hold each pattern.

    For a class, the effect is the ratio of its share of holders to that of the other rows. For
    measurements it is the holders' mean less the others', and the test is of the upper half.
    """
    weights, (groups, families, *_) = validation.weights, validation.groups
    is_high = _upper_half(targets, weights > 0)
    if validation.truth.classes:
        high, low, other_high, other_low = _tables(holders, is_high, weights > 0)
        effects = (high + 0.5) / (high + other_high + 1) / ((low + 0.5) / (low + other_low + 1))
    else:
        centred = weights * (targets - np.average(targets, weights=weights))
        sums, held = np.array([(centred[rows].sum(), weights[rows].sum()) for rows in holders]).T
        effects = sums / np.maximum(held * (1 - held / weights.sum()), 1e-9 * weights.sum())
    is_tested = _one_of_each(families, weights > 0)
    factors = _design_effects(groups, is_tested, is_high, holders)
    return np.array([effects, _fisher(_tables(holders, is_high, is_tested) / factors)])


def q_values(p_values: np.ndarray, searched: float) -> np.ndarray:
    """Benjamini and Hochberg's, as if every other pattern that was searched had p = 1.

    That can only raise them, so they hold however these patterns were chosen.
    """
    order = np.argsort(-p_values)
    scaled = p_values[order] * searched / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(scaled.clip(1e-300, 1))[np.argsort(order)]


def _one_of_each(families: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """[rows] whether it stands for its family. The draw ignores the labels."""
    order = np.random.default_rng(0).permutation(np.flatnonzero(counted))
    chosen = np.zeros_like(counted)
    chosen[order[np.unique(families[order], return_index=True)[1]]] = True
    return chosen


def _upper_half(targets: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """[rows]. Those at the median go where they make the halves more even."""
    median = np.median(targets[counted])
    return min(targets > median, targets >= median, key=lambda own: abs(own[counted].mean() - 0.5))


def _tables(holders: Sequence[np.ndarray], is_high: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """[4, patterns] the high and low rows that hold each, and those that don't."""
    sides = is_high & counted, ~is_high & counted
    held = np.array([[np.count_nonzero(side.take(rows)) for rows in holders] for side in sides])
    return np.vstack([held, np.sum(sides, axis=1)[:, None] - held])


def _design_effects(
    groups: np.ndarray, counted: np.ndarray, is_high: np.ndarray, holders: Sequence[np.ndarray]
) -> np.ndarray:
    """[patterns] Moulton's factor: the rows that count as one, where a group's labels agree."""
    sizes, labels = np.bincount(groups, counted), counted * (is_high - is_high[counted].mean())
    pairs, spread = sizes @ (sizes - 1), labels @ labels
    agreement = np.sum(np.bincount(groups, labels) ** 2) - spread
    if not pairs or agreement <= 0:
        return np.ones(len(holders))
    # Centring hides a large group's own agreement, so the share outside it corrects for that.
    outside = max(1 - sizes.max() / sizes.sum(), 0.1)
    likeness = min(agreement / pairs / (spread / sizes.sum()) / outside**2, 1)
    squares, total, factors = sizes @ sizes, sizes.sum(), []
    for rows in holders:
        own, counts = np.unique(groups[rows[counted[rows]]], return_counts=True)
        share = counts.sum() / total
        together = counts @ counts - 2 * share * (counts @ sizes[own]) + share**2 * squares
        factors.append(1 + likeness * (together / max(counts.sum() * (1 - share), 1e-9) - 1))
    return np.maximum(factors, 1)


def _fisher(table: np.ndarray) -> np.ndarray:
    """A bound on the two-sided p-value of tables [4, patterns] that is tight where it is small.

    Each further table is less likely by at least the first one's ratio: a geometric series.
    """
    a, b, c, d = np.where(table[0] * table[3] > table[1] * table[2], table, table[[1, 0, 3, 2]])
    logs = _log_gamma(np.array([a + b, c + d, a + c, b + d]) + 1).sum(0)
    logs -= _log_gamma(np.array([a, b, c, d, a + b + c + d]) + 1).sum(0)
    return np.minimum(2 * np.exp(logs) / (1 - b * c / ((a + 1) * (d + 1))), 1)
