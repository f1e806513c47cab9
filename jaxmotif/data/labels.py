"""What labels mean: classes or measurements, and how much each row counts."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data.files import NUMBER
from jaxmotif.errors import InputError, LabelError

Label = str | int | float | bool

NEGATIVE, POSITIVE = "negative", "positive"
MAX_CLASSES = 1000
_MISSING = {"", "nan", "n/a", "#n/a", "<na>"}
_AFFIRMATIVE = {"+", "true", "t", "yes", "y", "pos", POSITIVE}
_NOT_FINITE = {"inf", "+inf", "-inf", "infinity", "-infinity"}


class Labels(NamedTuple):
    classes: tuple[Label, ...]  # none for measurements; of two, the positive comes last
    values: np.ndarray  # [rows] class numbers, or measurements

    @property
    def targets(self) -> np.ndarray:
        """[outputs, rows]: measurements, or ±1 for the positive class or each class in turn."""
        if not self.classes:
            return self.values[None]
        outputs = [1] if len(self.classes) == 2 else range(len(self.classes))
        return np.array([np.where(self.values == output, 1.0, -1.0) for output in outputs])


def interpret(given: Iterable[object], *, loss: str | None, positive: Label | None) -> Labels:
    """Reads training labels as classes or measurements, or says why it can't tell."""
    labels = plain(given)
    keys = _keys(labels)
    first_rows = {key: row for row, key in reversed(list(enumerate(keys)))}
    if len(first_rows) < 2:
        raise InputError(f"there is only one class or value, {labels[0]!r}; a fit needs two")
    numbers = [key for key in first_rows if isinstance(key, float)]
    texts = sorted(row for key, row in first_rows.items() if isinstance(key, str))
    if (
        texts
        and len(numbers) > 1
        and (loss == "squared" or (not loss and len(texts) < len(numbers)))
    ):
        raise LabelError(
            texts[0],
            f"the label {labels[texts[0]]!r} stands among numbers; "
            "correct it, or use --loss=logistic if these are classes",
        )
    if not texts and _are_measurements(numbers, len(keys), loss):
        if positive is not None:
            raise InputError("--positive_class needs two classes, and these are measurements")
        return Labels((), np.array(keys, float))
    if len(first_rows) > min(MAX_CLASSES, max(20, len(keys) // 2)):
        raise InputError(
            f"labels such as {labels[0]!r} make {len(first_rows):,} classes, where the most is "
            f"{MAX_CLASSES:,} or half the rows; check --label_column, and write numbers plainly"
        )
    _refuse_lookalikes(labels, texts)
    order = sorted(first_rows, key=_class_order)
    if positive is not None:
        if len(order) != 2 or _key(positive) not in order:
            shown = ", ".join(repr(labels[first_rows[key]]) for key in order[:10])
            raise InputError(f"--positive_class must name one of two classes; there are {shown}")
        order.sort(key=lambda key: key == _key(positive))
    numbered = {key: number for number, key in enumerate(order)}
    classes = tuple(labels[first_rows[key]] for key in order)
    return Labels(classes, np.array([numbered[key] for key in keys]))


def match(given: Iterable[object], classes: tuple[Label, ...], *, named: bool = False) -> Labels:
    """Reads labels as these classes, or as measurements if there are none.

    Args:
      named: whether the user chose the positive class, which otherwise just sorts last.
    """
    labels = plain(given)
    keys = _keys(labels)
    if not classes:
        return Labels((), _numbers(labels, "label"))
    numbers = {_key(label): number for number, label in enumerate(classes)}
    if len(classes) == 2 and not set(keys) <= set(numbers):
        signs: dict[str | float, int] = {NEGATIVE: 0, POSITIVE: 1}
        if classes == (NEGATIVE, POSITIVE):
            numbers.update({0.0: 0, -1.0: 0, "-": 0, 1.0: 1, "+": 1})
        elif set(keys) <= set(signs):
            if not (named or _is_signed(classes)):
                raise InputError(
                    f"the positives could be {classes[0]!r} or {classes[1]!r}; "
                    "label the rows with those names, or fit with --positive_class"
                )
            numbers.update(signs)
    for row, key in enumerate(keys):
        if key not in numbers:
            shown = ", ".join(map(repr, classes[:10]))
            raise LabelError(row, f"the model has no class {labels[row]!r}; it knows {shown}")
    return Labels(classes, np.array([numbers[key] for key in keys], int))


def row_weights(labels: Labels, given: Iterable[object] | None, *, balanced: bool) -> np.ndarray:
    """[rows]: the given weights, rescaled with `balanced` so that each class weighs the same."""
    rows = len(labels.values)
    weights = np.ones(rows) if given is None else _numbers(plain(given, "weight"), "weight")
    if len(weights) != rows:
        raise InputError(f"there are {len(weights)} weights for {rows} rows")
    if (weights < 0).any():
        raise LabelError(int(np.argmax(weights < 0)), "the weight is negative")
    if not labels.classes:
        if balanced:
            raise InputError("--class_weight needs classes, and these labels are measurements")
        if len(np.unique(labels.values[weights > 0])) < 2:
            raise InputError("the rows that have weight must hold at least two values")
        return weights
    totals = np.bincount(labels.values, weights)
    if not totals.all():
        raise InputError(f"every row of class {labels.classes[totals.argmin()]!r} has weight 0")
    return weights * (totals.mean() / totals)[labels.values] if balanced else weights


def plain(given: Iterable[object], role: str = "label") -> list[Label]:
    """Built-in numbers and stripped text, none of them missing."""
    labels = [label.item() if isinstance(label, np.generic) else label for label in given]
    checked: dict[object, Label] = {}
    for row, label in enumerate(labels):
        if not isinstance(label, Label) or label not in checked:
            checked[label] = _check(row, label, role)
    return [checked[label] for label in labels]


def _check(row: int, label: object, role: str) -> Label:
    text = "" if label is None else str(label).strip()
    if text.lower() in _MISSING or text == "NA":
        raise LabelError(row, f"the {role} is missing; fill it in or remove the row")
    if text.lower() in _NOT_FINITE or _key(text) in (math.inf, -math.inf):
        raise LabelError(row, f"the {role} {text} is not finite; correct it or remove the row")
    if not isinstance(label, Label):
        raise LabelError(row, f"a {role} must be text or a number, not {type(label).__name__}")
    return text if isinstance(label, str) else label


def _keys(labels: Sequence[Label]) -> list[str | float]:
    known = {label: _key(label) for label in set(labels)}
    return [known[label] for label in labels]


def _key(label: Label) -> str | float:
    """What makes two labels the same: 1, "+1" and "1.0" are one, as are True and "True"."""
    text = str(label)
    return float(text) if NUMBER.fullmatch(text) else text


def _is_signed(classes: Sequence[Label]) -> bool:
    are_numbers = all(isinstance(_key(label), float) for label in classes)
    return are_numbers or str(classes[-1]).lower() in _AFFIRMATIVE


def _class_order(key: str | float) -> tuple[bool, bool, str | float]:
    return key == "+", isinstance(key, str), key.lower() if isinstance(key, str) else key


def _numbers(labels: Sequence[Label], role: str) -> np.ndarray:
    keys = _keys(labels)
    for row, key in enumerate(keys):
        if isinstance(key, str):
            raise LabelError(row, f"the {role} {key!r} is not a number")
    return np.array(keys, float)


def _are_measurements(distinct: Sequence[float], rows: int, loss: str | None) -> bool:
    if loss is not None:
        return loss == "squared"
    if len(distinct) == 2:
        return False
    if all(value.is_integer() for value in distinct) and len(distinct) <= min(
        100, max(10, rows / 2)
    ):
        raise InputError(
            f"the labels are {len(distinct)} whole numbers, and may be classes or measurements; "
            "use --loss=logistic for classes or --loss=squared for measurements"
        )
    return True


def _refuse_lookalikes(labels: Sequence[Label], rows: Sequence[int]) -> None:
    seen: dict[str, Label] = {}
    for row in rows:
        bare = "".join(unicodedata.normalize("NFKC", str(labels[row])).split())
        twin = seen.setdefault(bare.casefold().removesuffix("."), labels[row])
        if twin != labels[row]:
            raise LabelError(
                row,
                f"the labels {labels[row]!r} and {twin!r} differ only in case, spacing or form; "
                "spell each class one way",
            )
