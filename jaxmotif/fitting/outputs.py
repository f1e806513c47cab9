"""A fit's labels and weights, checked: one column of labels, or several with blanks."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core import losses
from jaxmotif.core.labels import Labels
from jaxmotif.data import containers
from jaxmotif.data import labels as labelling
from jaxmotif.errors import InputError, LabelError
from jaxmotif.fitting.options import Options

MOST = 200  # label columns


class Output(NamedTuple):
    truth: Labels  # A blank has some value here, and no weight.
    given_weights: np.ndarray  # [rows]
    weights: np.ndarray  # [rows] with those of the classes
    labelled: np.ndarray  # [rows] whether it is no blank


def of(
    rows: int,
    labels: Iterable[object] | None,
    sample_weight: Iterable[object] | None,
    options: Options,
) -> dict[str, Output]:
    """By column. The only one has no name."""
    if not rows:
        raise InputError("there are no sequences")
    weights = None if sample_weight is None else containers.rows(sample_weight, "weight")
    if (columns := containers.columns(labels)) is None:
        return {"": _whole(rows, labels, weights, options)}
    if not 2 <= len(columns) <= MOST or "" in columns:
        raise InputError(f"give one list of labels, or 2 to {MOST} named columns of them")
    if weights is not None and len(weights) != rows:
        raise InputError(f"there are {len(weights)} weights for {rows} rows")
    found = {name: _with_blanks(rows, name, own, weights, options) for name, own in columns.items()}
    _check_alike(found)
    return found


def _whole(
    rows: int, labels: Iterable[object] | None, given: list[object] | None, options: Options
) -> Output:
    """Without labels, those of the rows and of their shuffles."""
    copies = 1
    if labels is None:
        labels, copies = [labelling.POSITIVE] * rows + [labelling.NEGATIVE] * rows, 2
    loss = losses.of(options.loss).name if options.loss else None
    truth = labelling.interpret(
        labels, loss=loss, positive=options.positive_class, keep_na=options.keep_na
    )
    if len(truth.values) != copies * rows:
        raise InputError(f"there are {len(truth.values)} labels for {rows} sequences")
    weights = labelling.row_weights(truth, None if given is None else given * copies)
    check_loss(truth, loss)
    if options.asked_stages != ["patterns"] and loss in ("poisson", losses.CUSTOM):
        raise InputError(f"a {loss} loss works with patterns alone; drop --motifs and --stages")
    if loss not in ("huber", losses.CUSTOM):  # Whoever chose those has thought of outliers.
        truth = labelling.tame(truth, weights)
    balanced = labelling.with_class_weights(truth, weights, options.class_weight)
    return Output(truth, weights, balanced, np.ones(len(weights), bool))


def _with_blanks(
    rows: int, name: str, cells: Sequence[object], given: list[object] | None, options: Options
) -> Output:
    if len(cells) != rows:
        raise InputError(f"column {name!r} has {len(cells)} labels for {rows} sequences")
    with labelling.filled_rows(name, cells) as filled:
        weights = None if given is None else [given[row] for row in filled]
        own = _whole(len(filled), [cells[row] for row in filled], weights, options)

    def spread(values: np.ndarray, blank: float) -> np.ndarray:
        whole = np.full(rows, blank, values.dtype)
        whole[filled] = values
        return whole

    truth = own.truth._replace(values=spread(own.truth.values, own.truth.units[0]))
    return Output(truth, *(spread(field, 0) for field in own[1:]))


def _check_alike(found: Mapping[str, Output]) -> None:
    """One bank has one loss, and one score for each column."""
    kinds = {len(output.truth.classes): name for name, output in found.items()}
    if max(kinds) > 2:
        raise InputError(
            f"column {kinds[max(kinds)]!r} has {max(kinds)} classes, and each of several columns "
            "must have two, or measurements; fit it alone"
        )
    if len(kinds) > 1:
        raise InputError(
            f"column {kinds[2]!r} has two classes and {kinds[0]!r} has measurements; "
            "fit them apart, or use --loss=squared if all are numbers"
        )


def check_loss(truth: Labels, loss: str | None) -> None:
    if loss in losses.FOR_CLASSES and not truth.classes:
        raise InputError(f"the {loss} loss needs classes, and these labels are measurements")
    if loss == "poisson" and truth.classes:
        raise InputError("the poisson loss needs counts, and these labels are classes")
    if loss == "poisson" and truth.values.min() < 0:
        raise LabelError(int(truth.values.argmin()), "the poisson loss needs counts from 0")
