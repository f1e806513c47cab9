"""What each pattern says on its own, and whether the search alone could have turned that up."""

import math
from collections.abc import Sequence

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.fitting.validation import Validation

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def of(validation: Validation, holders: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
    """[2, patterns] the effects and p-values, from the rows that hold each, for one output.

    For a class, the effect is the ratio of its share of holders to that of the other rows. For
    measurements it is the holders' mean less the others', and the test is of the upper half.
    """
    truth, weights = validation.truth, validation.weights
    counted = weights > 0
    holders = [rows[counted[rows]] for rows in holders]
    is_high = _upper_half(truth, counted) if not truth.classes else (targets > 0) & counted
    inside = np.array([np.count_nonzero(is_high[rows]) for rows in holders])
    sizes, high, total = np.array(list(map(len, holders))), is_high.sum(), counted.sum()
    table = np.array([inside, sizes - inside, high - inside, total - high - sizes + inside])
    if truth.classes:
        effects = (inside + 0.5) / (high + 1) / ((sizes - inside + 0.5) / (total - high + 1))
    else:
        centred = weights * (targets - np.average(targets, weights=weights))
        sums, held = np.array([(centred[rows].sum(), weights[rows].sum()) for rows in holders]).T
        effects = sums / np.maximum(held * (1 - held / weights.sum()), 1e-9 * weights.sum())
    families, groups = validation.groups.families, validation.groups.numbers
    numberings = [groups] if np.array_equal(families, groups) else [groups, families]
    factors = np.max([_design_effects(own, counted, is_high, holders) for own in numberings], 0)
    return np.array([effects, _fisher(table / factors)])


def q_values(p_values: np.ndarray, searched: float) -> np.ndarray:
    """Benjamini and Hochberg's, as if every other pattern that was searched had p = 1.

    That can only raise them, so they hold however these patterns were chosen.
    """
    order = np.argsort(-p_values)
    scaled = p_values[order] * searched / np.arange(len(order), 0, -1)
    return np.minimum.accumulate(scaled.clip(1e-300, 1))[np.argsort(order)]


def _upper_half(truth: Labels, counted: np.ndarray) -> np.ndarray:
    median = np.median(truth.values[counted])
    above = (truth.values > median) & counted
    return above if above.any() else (truth.values == median) & counted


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
    has_company = (sizes > 1)[groups]
    for rows in holders:
        own = np.sort(groups[rows[has_company[rows]]])
        alone, share = len(rows) - len(own), len(rows) / total
        alike = np.sum(own.searchsorted(own, "right") - own.searchsorted(own))
        together = alone + alike - 2 * share * (alone + sizes[own].sum()) + share**2 * squares
        factors.append(1 + likeness * (together / max(len(rows) * (1 - share), 1e-9) - 1))
    return np.maximum(factors, 1)


def _fisher(table: np.ndarray) -> np.ndarray:
    """A bound on the two-sided p-value of tables [4, patterns] that is tight where it is small.

    Each further table is less likely by at least the first one's ratio: a geometric series.
    """
    a, b, c, d = np.where(table[0] * table[3] > table[1] * table[2], table, table[[1, 0, 3, 2]])
    logs = _log_gamma(np.array([a + b, c + d, a + c, b + d]) + 1).sum(0)
    logs -= _log_gamma(np.array([a, b, c, d, a + b + c + d]) + 1).sum(0)
    return np.minimum(2 * np.exp(logs) / (1 - b * c / ((a + 1) * (d + 1))), 1)
