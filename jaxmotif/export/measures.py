"""Measures of a model, in words."""

from collections.abc import Sequence, Sized
from typing import Any

from jaxmotif.core import metrics
from jaxmotif.export.cells import aligned

_RARE = 0.1  # of the rows
_NAMES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "f1": "F1",
    "mcc": "MCC",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "rmse": "RMSE",
}
_AT_THRESHOLD = {
    "precision": "precision",
    "recall": "recall",
    "false_positive_rate": "false positive rate",
}


def is_rare(measures: dict[str, Any]) -> bool:
    """Whether positives are so few that accuracy and AUC flatter a model."""
    sizes = [sum(row) for row in measures.get("confusion_matrix", [])]
    return "recall" in measures and len(sizes) == 2 and sizes[1] < _RARE * sum(sizes)


def lead_name(classes: Sized) -> str:
    return _NAMES[metrics.leading(classes)]


def lead(measures: dict[str, Any]) -> str:
    shown = _with_interval(measures)
    if is_rare(measures):
        return "precision {precision} at recall {recall}, and AUC {AUC}".format_map(shown)
    name = _lead_among(measures)
    return f"{name} {shown[name]}"


def held_out(measures: dict[str, Any] | None) -> str:
    if measures is None:
        return "no rows; --penalty=auto or --folds holds some out"
    shown = {
        key: own for key, own in measures.items() if is_rare(measures) or key not in _AT_THRESHOLD
    }
    scores = ", ".join(f"{name} {value}" for name, value in _with_interval(shown).items())
    return f"{scores} on {measures['sequences']:,} rows"


def by_fold(folds: Sequence[dict[str, Any]]) -> str:
    name = _lead_among(folds[0])
    return f"{name} " + ", ".join(_formatted(fold)[name] for fold in folds)


def evaluated(measures: dict[str, Any]) -> str:
    text = aligned([("sequences", f"{measures['sequences']:,}"), *_formatted(measures).items()])
    if "classes" in measures:
        counts = zip(measures["classes"], measures["confusion_matrix"], strict=True)
        head = ("true \\ predicted", *measures["classes"])
        text += "\n\n" + aligned([head, *((label, *row) for label, row in counts)])
    return text


def evaluated_outputs(measures: dict[str, dict[str, Any]]) -> str:
    rows = {name: _formatted(own) for name, own in measures.items()}
    head = next(iter(rows.values()))
    body = [
        [name, f"{measures[name]['sequences']:,}", *map(own.get, head)]
        for name, own in rows.items()
    ]
    return aligned([["output", "sequences", *head], *body])


def _lead_among(measures: dict[str, Any]) -> str:
    return _NAMES["auc" if "auc" in measures else "pearson"]


def _with_interval(measures: dict[str, Any]) -> dict[str, str]:
    shown = _formatted(measures)
    if ends := measures.get("interval"):
        shown[_lead_among(measures)] += " (95%: {:.3f} to {:.3f})".format(*ends)
    return shown


def _formatted(measures: dict[str, Any]) -> dict[str, str]:
    names = _NAMES | _AT_THRESHOLD
    if is_rare(measures):
        names = _AT_THRESHOLD | {"average_precision": ""} | _NAMES
    return {
        name: "undefined" if measures[key] is None else f"{measures[key]:#.4g}".rstrip(".")
        for key, name in names.items()
        if key in measures
    }
