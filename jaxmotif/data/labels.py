"""What labels mean: classes or measurements, and how much each row counts."""

import collections
import contextlib
import decimal
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from jaxmotif import errors
from jaxmotif.core import losses
from jaxmotif.core.labels import Label, Labels
from jaxmotif.data import containers, polarity
from jaxmotif.errors import InputError, LabelError, RowError
from jaxmotif.system.files import NUMBER

NEGATIVE, POSITIVE = "negative", "positive"
MAX_CLASSES = 1000
_MISSING = {"", "nan", "n/a", "#n/a", "<na>"}
_NOT_FINITE = {"inf", "+inf", "-inf", "infinity", "-infinity"}
_CODE = re.compile(r"[A-Z]{2}")
_MOST_WILD, _WILD_GAP, _LEAST_ROWS = 5, 5, 20


def interpret(
    given: Iterable[object], *, loss: str | None, positive: Label | None, keep_na: bool = False
) -> Labels:
    """Reads training labels as classes or measurements, or says why it can't tell."""
    if isinstance(given, Labels):
        return given
    labels = plain(given, keep_na=True)
    keys = _keys(labels)
    first_rows = {key: row for row, key in reversed(list(enumerate(keys)))}
    if "NA" in first_rows and not (keep_na or _is_na_a_code(list(first_rows))):
        raise LabelError(
            first_rows["NA"],
            "the label is missing; fill it in, remove the row, or pass --keep_na if NA is a class",
        )
    if len(first_rows) < 2:
        raise InputError(f"there is only one class or value, {labels[0]!r}; a fit needs two")
    numbers = [key for key in first_rows if _is_number(key)]
    texts = sorted(row for key, row in first_rows.items() if not _is_number(key))
    if (
        texts
        and len(numbers) > 1
        and (
            loss in losses.FOR_NUMBERS
            or (loss not in losses.FOR_CLASSES and len(texts) < len(numbers))
        )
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
    numbered = {key: number for number, key in enumerate(order)}
    classes = tuple(labels[first_rows[key]] for key in order)
    return positive_last(Labels(classes, np.array([numbered[key] for key in keys])), positive)


def positive_last(labels: Labels, positive: Label | None) -> Labels:
    """Of two classes, the one named, or that the names mean, or else the rarer, comes last."""
    if positive is not None:
        number = _number_of(positive, labels.classes)
        if len(labels.classes) != 2 or number is None:
            shown = ", ".join(map(repr, labels.classes[:10]))
            raise InputError(f"--positive_class must name one of two classes; there are {shown}")
    elif len(labels.classes) != 2:
        return labels
    elif (number := polarity.positive(*map(str, labels.classes))) is None:
        number = int(2 * labels.values.sum() <= len(labels.values))
    return labels if number else Labels(labels.classes[::-1], 1 - labels.values)


def match(given: Iterable[object], classes: tuple[Label, ...], *, named: bool = False) -> Labels:
    """Reads labels as these classes, or as measurements if there are none.

    Args:
      named: whether the user chose the positive class.
    """
    labels = plain(given, keep_na="NA" in classes)
    keys = _keys(labels)
    if not classes:
        return Labels((), _numbers(labels, "label"))
    numbers = {_key(label): number for number, label in enumerate(classes)}
    if len(classes) == 2 and not set(keys) <= set(numbers):
        if classes == (NEGATIVE, POSITIVE):
            numbers.update({0: 0, -1: 0, "-": 0, 1: 1, "+": 1})
        elif set(keys) <= {NEGATIVE, POSITIVE}:
            positive = 1 if named else polarity.positive(*map(str, classes))
            if positive is None:
                raise InputError(
                    f"the positives could be {classes[0]!r} or {classes[1]!r}; "
                    "label the rows with those names, or fit with --positive_class"
                )
            numbers.update({NEGATIVE: 1 - positive, POSITIVE: positive})
    for row, key in enumerate(keys):
        if key not in numbers:
            shown = ", ".join(map(repr, classes[:10]))
            raise LabelError(row, f"the model has no class {labels[row]!r}; it knows {shown}")
    return Labels(classes, np.array([numbers[key] for key in keys], int))


def row_weights(labels: Labels, given: Iterable[object] | None) -> np.ndarray:
    """[rows] the given weights, checked."""
    rows = len(labels.values)
    weights = np.ones(rows) if given is None else checked_weights(given)
    if len(weights) != rows:
        raise InputError(f"there are {len(weights)} weights for {rows} rows")
    if labels.classes and not (totals := np.bincount(labels.values, weights)).all():
        raise InputError(f"every row of class {labels.classes[totals.argmin()]!r} has weight 0")
    if not labels.classes and len(np.unique(labels.values[weights > 0])) < 2:
        raise InputError("the rows that have weight must hold at least two values")
    return weights


def checked_weights(given: Iterable[object]) -> np.ndarray:
    weights = _numbers(plain(given, "weight"), "weight")
    if (weights < 0).any():
        raise LabelError(int(np.argmax(weights < 0)), "the weight is negative")
    return weights


def are_numbers(labels: Iterable[Label]) -> bool:
    return all(_is_number(_key(label)) for label in set(labels))


def with_class_weights(
    labels: Labels, weights: np.ndarray, rule: str | Mapping[Label, float] | None
) -> np.ndarray:
    """The weights times their class's: as listed, or `balanced` so that all weigh the same."""
    if rule in (None, "none"):
        return weights
    if not labels.classes:
        raise InputError("--class_weight needs classes, and these labels are measurements")
    if not isinstance(rule, Mapping):
        totals = np.bincount(labels.values, weights)
        return weights * (totals.mean() / totals)[labels.values]
    factors = np.ones(len(labels.classes))
    for label, factor in rule.items():
        if (number := _number_of(label, labels.classes)) is None:
            raise InputError(f"class_weight names {label!r}, which is no class")
        factors[number] = factor
    return weights * factors[labels.values]


def tame(labels: Labels, weights: np.ndarray) -> Labels:
    """Pulls a few measurements, many times as far from the median as any other, in to the others.

    Squared, one such value outweighs all the rest, and no pattern can be learnt from so few rows.
    """
    counted = np.flatnonzero(weights)
    if labels.classes or len(counted) < _LEAST_ROWS:
        return labels
    values = labels.values[counted]
    distances = abs(values - np.median(values))
    order = np.argsort(-distances, kind="stable")
    farthest = distances[order[: min(_MOST_WILD, len(order) // _LEAST_ROWS) + 1]]
    gaps = np.flatnonzero((farthest[:-1] > _WILD_GAP * farthest[1:]) & (farthest[1:] > 0))
    if not len(gaps):
        return labels
    wild, usual = np.split(order, [gaps[-1] + 1])
    tamed = labels.values.clip(values[usual].min(), values[usual].max())
    for row in np.sort(counted[wild]).tolist():
        fault = f"the value {labels.values[row]:g} is far from all others"
        errors.warn(LabelError(row, f"{fault}, so it is fitted and scored as {tamed[row]:g}"))
    return labels._replace(values=tamed)


@contextlib.contextmanager
def filled_rows(column: str, cells: Sequence[object]) -> Iterator[list[int]]:
    """Those that aren't blank. Inside, a fault among them gets its own row, and the column."""
    texts = ("" if cell is None else str(cell).strip().lower() for cell in cells)
    rows = [row for row, text in enumerate(texts) if text not in _MISSING and text != "na"]
    if not rows:
        raise InputError(f"column {column!r} holds no label")

    def restated(error: RowError) -> RowError:
        return type(error)(rows[error.row], f"in column {column!r}, {error.fault}")

    with errors.restating(restated):
        try:
            yield rows
        except InputError as error:
            if isinstance(error, RowError):
                raise
            raise InputError(f"in column {column!r}, {error}") from None


def plain(given: Iterable[object], role: str = "label", *, keep_na: bool = False) -> list[Label]:
    """Built-in numbers and stripped text, none of them missing."""
    labels = [v.item() if isinstance(v, np.generic) else v for v in containers.rows(given, role)]
    checked: dict[object, Label] = {"NA": "NA"} if keep_na else {}
    for row, label in enumerate(labels):
        if not isinstance(label, Label) or label not in checked:
            checked[label] = _check(row, label, role)
    return [checked[label] for label in labels]


def _check(row: int, label: object, role: str) -> Label:
    text = "" if label is None else str(label).strip()
    if text.lower() in _MISSING or text == "NA":
        raise LabelError(row, f"the {role} is missing; fill it in or remove the row")
    if text.lower() in _NOT_FINITE or (NUMBER.fullmatch(text) and math.isinf(float(text))):
        raise LabelError(row, f"the {role} {text} is not finite; correct it or remove the row")
    if not isinstance(label, Label):
        raise LabelError(row, f"a {role} must be text or a number, not {type(label).__name__}")
    return text if isinstance(label, str) else label


def _is_na_a_code(keys: Sequence[str | int]) -> bool:
    """Whether the only other class is a code like it, as in HA against NA."""
    others = [str(key) for key in keys if key != "NA"]
    return len(others) == 1 and bool(_CODE.fullmatch(others[0])) and not polarity.sign(others[0])


def _keys(labels: Sequence[Label]) -> list[str | int]:
    known = {label: _key(label) for label in set(labels)}
    return [known[label] for label in labels]


def _key(label: Label) -> str | int:
    """What makes two labels the same: 1, "+1" and "1.0" are one, but 1.1 and 1.10 are two."""
    text = str(label)
    if not (NUMBER.fullmatch(text) and float(text).is_integer()):
        return text
    return int(decimal.Decimal(text)) if abs(float(text)) > 2**52 else int(float(text))


def _is_number(key: str | int) -> bool:
    return isinstance(key, int) or bool(NUMBER.fullmatch(key))


def _number_of(label: Label, classes: Sequence[Label]) -> int | None:
    return next((number for number, own in enumerate(classes) if _key(own) == _key(label)), None)


def _class_order(key: str | int) -> tuple[bool, bool, str | float, str]:
    value = float(key) if _is_number(key) else str(key).lower()
    return key == "+", not _is_number(key), value, str(key)


def _numbers(labels: Sequence[Label], role: str) -> np.ndarray:
    for row, label in enumerate(labels):
        if isinstance(label, str) and not NUMBER.fullmatch(label):
            raise LabelError(row, f"the {role} {label!r} is not a number")
    return np.array(labels, float)


def _are_measurements(distinct: Sequence[str | int], rows: int, loss: str | None) -> bool:
    if loss in losses.LOSSES:
        return loss in losses.FOR_NUMBERS
    if len(distinct) == 2:
        return False
    if loss == losses.CUSTOM or len(distinct) > min(100, max(10, rows / 2)):
        return True
    value, spellings = collections.Counter(map(float, distinct)).most_common(1)[0]
    if spellings > 1:
        fault = f"the labels spell {value:g} in {spellings} ways"
    elif all(isinstance(key, int) for key in distinct):
        fault = f"the labels are {len(distinct)} whole numbers"
    else:
        return True
    raise InputError(
        f"{fault}, and may be classes or measurements; "
        "use --loss=logistic for classes or --loss=squared for measurements"
    )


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
