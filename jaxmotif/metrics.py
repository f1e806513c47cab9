"""How well scores agree with labels. A measure that the data leave undefined is None."""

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


def _mean(values: list[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return float(np.mean(defined)) if defined else None
