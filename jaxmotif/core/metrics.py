"""How well scores agree with labels. A measure that the data leave undefined is None."""

from collections.abc import Sized
from typing import Any

import numpy as np

from jaxmotif.core.labels import Labels


def leading(classes: Sized) -> str:
    """The measure by which a model is judged first."""
    return "auc" if classes else "pearson"


def summarize(
    labels: Labels, scores: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, Any]:
    """All measures for scores [rows, outputs]. Over many classes they are unweighted means.

    A row of weight 2 counts as two rows do.
    """
    if not labels.classes:
        truth, predicted = labels.values, scores[:, 0]
        return {
            "sequences": len(scores),
            "pearson": pearson(truth, predicted, weights),
            "spearman": pearson(ranks(truth, weights), ranks(predicted, weights), weights),
            "rmse": float(np.sqrt(np.average((truth - predicted) ** 2, weights=weights))),
        }
    count = len(labels.classes)
    cells = labels.values * count + predicted_classes(scores)
    confusion = np.bincount(cells, weights, count**2).reshape(count, count)
    sizes = confusion.sum(0) + confusion.sum(1)
    f1 = [2 * confusion[k, k] / sizes[k] if sizes[k] else None for k in range(count)]
    outputs = list(zip(labels.targets > 0, scores.T, strict=True))
    is_whole = (confusion == confusion.round()).all()
    return {
        "sequences": len(scores),
        "accuracy": float(confusion.trace() / confusion.sum()),
        "auc": _mean([auc(*output, weights) for output in outputs]),
        "average_precision": _mean([average_precision(*output, weights) for output in outputs]),
        "f1": _mean(f1[1:] if count == 2 else f1),
        "mcc": _matthews(confusion),
        **(_at_threshold(confusion) if count == 2 else {}),
        "classes": list(labels.classes),
        "confusion_matrix": (confusion.astype(int) if is_whole else confusion).tolist(),
    }


def predicted_classes(scores: np.ndarray) -> np.ndarray:
    """[rows] class numbers from scores [rows, outputs]."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(1)


def ranks(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """The share of the weight that lies below each value, ties counting half."""
    levels = np.unique(values, return_inverse=True)[1]
    sizes = np.bincount(levels, weights)
    return ((np.cumsum(sizes) - sizes / 2) / sizes.sum())[levels]


def auc(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    hits, misses = _by_score(is_positive, scores, weights)
    if not hits.any() or not misses.any():
        return None
    return float(misses @ (hits.cumsum() - hits / 2) / hits.sum() / misses.sum())


def average_precision(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> float | None:
    """Σ precision × gain in recall, over the distinct scores from the top."""
    hits, misses = _by_score(is_positive, scores, weights)
    if not hits.any():
        return None
    return float(hits @ (hits.cumsum() / (hits + misses).cumsum()) / hits.sum())


def pearson(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray | None = None
) -> float | None:
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    products = standardized(first, weights) * standardized(second, weights)
    return float(np.average(products, weights=weights).clip(-1, 1))


def standardized(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    centred = values - np.average(values, weights=weights)
    return centred / np.sqrt(np.average(centred**2, weights=weights))


def curve(
    targets: np.ndarray, scores: np.ndarray, weights: np.ndarray, *, is_class: bool
) -> list[list[float]]:
    """At most 200 points: of the ROC curve for ±1 targets, or else (score, target) pairs."""
    if is_class:
        hits, misses = (np.append(0, n.cumsum()) for n in _by_score(targets > 0, scores, weights))
        points = np.column_stack([misses / (misses[-1] or 1), hits / (hits[-1] or 1)]).round(4)
    else:
        points = np.column_stack([scores, targets])[np.argsort(scores)]
    return _thinned(points)


def precision_curve(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray
) -> list[list[float]]:
    """At most 200 points (recall, precision)."""
    hits, misses = _by_score(is_positive, scores, weights)
    found = hits.cumsum()
    points = np.column_stack([found / (found[-1] or 1), found / (found + misses.cumsum())])
    return _thinned(points[hits > 0].round(4))


def _thinned(points: np.ndarray) -> list[list[float]]:
    return points[np.linspace(0, len(points) - 1, min(len(points), 200)).astype(int)].tolist()


def _by_score(
    is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of the positives, and of the negatives, at each distinct score from the top."""
    levels = np.unique(-scores, return_inverse=True)[1]
    counted = 1 if weights is None else weights
    return np.bincount(levels, is_positive * counted), np.bincount(levels, ~is_positive * counted)


def _at_threshold(confusion: np.ndarray) -> dict[str, float | None]:
    (rejected, false), (missed, found) = confusion.tolist()
    return {
        "precision": found / (found + false) if found + false else None,
        "recall": found / (found + missed) if found + missed else None,
        "false_positive_rate": false / (false + rejected) if false + rejected else None,
    }


def _matthews(confusion: np.ndarray) -> float:
    """The correlation of true and predicted classes; 0 if either never varies."""
    shares = confusion / confusion.sum()
    true, predicted = shares.sum(1), shares.sum(0)
    spread = np.sqrt(max((1 - true @ true) * (1 - predicted @ predicted), 0))
    return float((shares.trace() - true @ predicted) / spread) if spread > 1e-12 else 0.0


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
