"""How far a score may be from the truth, where the rows of a group are not independent."""

import math

import numpy as np

from jaxmotif.core import metrics
from jaxmotif.core.labels import Labels

_NORMAL_95 = 1.96


def rank_association(
    targets: np.ndarray, scores: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    """How far the ranks of scores rise with those of targets, as a z-score.

    For two classes of unrelated rows this is the Mann-Whitney test.
    """
    first, second = ((metrics.ranks(own, weights) - 0.5).round(9) for own in (targets, scores))
    if not first.any() or not second.any():
        return 0.0
    variance = _variance(first, second, weights, groups) / (len(scores) - 1)
    return float(weights @ (first * second) / np.sqrt(variance))


def score_association(
    targets: np.ndarray, scores: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    """The same for the scores as they are, in which a rare site stands out as it can't in ranks.

    One lucky row could stand out too, so the groups' own terms set a floor to the variance.
    """
    if targets.min() == targets.max() or scores.min() == scores.max():
        return 0.0
    first = metrics.standardized(metrics.ranks(targets, weights), weights)
    second = metrics.standardized(scores, weights)
    terms = np.bincount(groups, weights * first * second)
    variance = _variance(first, second, weights, groups) / (len(scores) - 1)
    return float(terms.sum() / math.sqrt(max(variance, float(terms @ terms))))


def p_value(z_score: float) -> float:
    """One-sided."""
    return max(math.erfc(z_score / math.sqrt(2)) / 2, 1e-300)


def _variance(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    """Of Σ weight × first × second if the two are unrelated, times the degrees of freedom."""
    shuffled = np.sum((weights * first) ** 2) * np.sum(second**2)
    return float(shuffled * design_effect(first, second, weights, groups))


def design_effect(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    """How many times the groups raise the variance of Σ weight × first × second.

    Moulton's factor takes all groups to be alike, and the sandwich estimate needs many of them.
    Where one fails it comes out low, so the larger is taken.
    """

    def within(values: np.ndarray) -> float:
        """Σ wᵢwⱼvᵢvⱼ over the pairs of distinct rows of one group."""
        terms = weights * values
        return float(np.sum(np.bincount(groups, terms) ** 2) - np.sum(terms**2))

    if (pairs := within(np.ones(len(weights)))) <= 1e-9 * np.sum(weights**2):
        return 1.0
    alike = [within(metrics.standardized(v, weights)) / pairs for v in (first, second)]
    moulton = alike[0] * alike[1] * pairs / np.sum(weights**2)
    products = first * second - np.average(first * second, weights=weights)
    sandwich = within(products) / max(np.sum((weights * products) ** 2), 1e-12)
    # A large group pulls the means towards itself, and so hides part of its own effect.
    rest = max(1 - np.bincount(groups, weights).max() / weights.sum(), 0.1)
    return float(1 + max(moulton, sandwich, 0) / rest**2)


def standard_error(
    labels: Labels, scores: np.ndarray, weights: np.ndarray, groups: np.ndarray
) -> float:
    """Of the AUC, or of Pearson's r, from the sum of each group's influence on it."""
    if labels.classes:
        outputs = zip(labels.targets > 0, scores.T, strict=True)
        defined = [(is_own, own) for is_own, own in outputs if 0 < is_own.sum() < len(own)]
        influence = sum(_influence_on_auc(*output, weights) for output in defined) / len(defined)
    else:
        first, second = (metrics.standardized(v, weights) for v in (labels.values, scores[:, 0]))
        correlation = np.average(first * second, weights=weights)
        influence = first * second - correlation * (first**2 + second**2) / 2
        influence *= weights / weights.sum()
    count = len(np.unique(groups))
    return float(np.sqrt(np.sum(np.bincount(groups, influence) ** 2) * count / max(count - 1, 1)))


def _influence_on_auc(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """[rows] DeLong's terms: the share of the other class that a row beats, less the mean."""
    positive, negative = weights * is_positive, weights * ~is_positive
    beats = np.where(is_positive, metrics.ranks(scores, negative), metrics.ranks(-scores, positive))
    centred = beats - np.average(beats, weights=positive)
    return centred * (positive / positive.sum() + negative / negative.sum())


def interval(share: float, error: float, *, trials: int) -> tuple[float, float]:
    """Wilson's 95% interval, for as many trials as would give this standard error.

    Args:
      trials: used where there is no error to see, as for a perfect score.
    """
    size = share * (1 - share) / error**2 if error > 1e-9 else trials
    pull = _NORMAL_95**2 / max(size, 1e-9)
    centre = (share + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return max(centre - reach, 0.0), min(centre + reach, 1.0)
