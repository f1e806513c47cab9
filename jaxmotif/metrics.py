"""How well scores agree with labels. A measure that the data leave undefined is None."""

import math
from typing import Any

import numpy as np

from jaxmotif.data.labels import Labels


def summarize(labels: Labels, scores: np.ndarray) -> dict[str, Any]:
    """All measures for scores [rows, outputs]. Over many classes they are unweighted means."""
    if not labels.classes:
        truth, predicted = labels.values, scores[:, 0]
        return {
            "sequences": len(scores),
            "pearson": pearson(truth, predicted),
            "spearman": pearson(ranks(truth), ranks(predicted)),
            "rmse": float(np.sqrt(np.mean((truth - predicted) ** 2))),
        }
    count = len(labels.classes)
    cells = labels.values * count + predicted_classes(scores)
    confusion = np.bincount(cells, minlength=count**2).reshape(count, count)
    sizes = confusion.sum(0) + confusion.sum(1)
    f1 = [2 * confusion[k, k] / sizes[k] if sizes[k] else None for k in range(count)]
    outputs = list(zip(labels.targets > 0, scores.T, strict=True))
    return {
        "sequences": len(scores),
        "accuracy": float(confusion.trace() / confusion.sum()),
        "auc": _mean([auc(*output) for output in outputs]),
        "average_precision": _mean([average_precision(*output) for output in outputs]),
        "f1": _mean(f1[1:] if count == 2 else f1),
        "classes": list(labels.classes),
        "confusion_matrix": confusion.tolist(),
    }


def predicted_classes(scores: np.ndarray) -> np.ndarray:
    """[rows] class numbers from scores [rows, outputs]."""
    return (scores[:, 0] > 0).astype(int) if scores.shape[1] == 1 else scores.argmax(1)


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1; ties share their mean rank."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(sizes) - (sizes - 1) / 2)[group]


def auc(is_positive: np.ndarray, scores: np.ndarray) -> float | None:
    """The chance that a positive outscores a negative, ties counting half."""
    positives, negatives = int(is_positive.sum()), int((~is_positive).sum())
    if not positives or not negatives:
        return None
    return float((ranks(scores)[is_positive].mean() - (positives + 1) / 2) / negatives)


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float | None:
    """Σ precision × gain in recall, over the distinct scores from the top."""
    if not is_positive.any():
        return None
    _, group, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    hits = np.bincount(group, is_positive)
    return float(hits @ (hits.cumsum() / sizes.cumsum()) / hits.sum())


def pearson(first: np.ndarray, second: np.ndarray) -> float | None:
    if np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.corrcoef(first, second)[0, 1])


def association_p_value(
    targets: np.ndarray, scores: np.ndarray, covariates: np.ndarray | None = None
) -> float:
    """One-sided, that scores rise with targets by chance, by Spearman's ρ as a z-score.

    For two classes this is the Mann-Whitney test. With covariates [rows, k], ρ is what they leave.
    """
    known = np.column_stack([np.ones(len(scores)), *([] if covariates is None else [covariates])])
    ranked = np.column_stack([ranks(targets), ranks(scores)])
    fitted, _, rank, _ = np.linalg.lstsq(known, ranked)
    left = (ranked - known @ fitted).round(6)
    z = (pearson(*left.T) or 0) * math.sqrt(len(scores) - rank)
    return max(math.erfc(z / math.sqrt(2)) / 2, 1e-300)


def curve(targets: np.ndarray, scores: np.ndarray, *, is_class: bool) -> list[list[float]]:
    """At most 200 points: of the ROC curve for ±1 targets, or else (score, target) pairs."""
    if is_class:
        _, group, sizes = np.unique(-scores, return_inverse=True, return_counts=True)
        hits = np.append(0, np.bincount(group, targets > 0).cumsum())
        misses = np.append(0, sizes.cumsum()) - hits
        points = np.column_stack([misses / max(misses[-1], 1), hits / max(hits[-1], 1)]).round(4)
    else:
        points = np.column_stack([scores, targets])[np.argsort(scores)]
    return points[np.unique(np.linspace(0, len(points) - 1, 200).astype(int))].tolist()


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
