"""What every stage of a fit gives: held-out scores, and a model of its own."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core import losses
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.fitting.validation import Validation
from jaxmotif.model.fitted import Model
from jaxmotif.seql.kernels.columns import Column

# Noise may pass for a signal in 1% of fits. The patterns get half, and three other tests the rest.
CHANCE, OTHER_CHANCE = 0.005, 0.005 / 3


class Findings(NamedTuple):
    name: str
    scores: np.ndarray  # [outputs, rows]; those of held-out rows come from their fold's fit
    has_signal: bool
    fit_all: Callable[[], Model]  # on every row; a stage that adds nothing is spared that
    # The terms that a small model may choose from: for a fold, on some rows or all, by output.
    candidates: Callable[[int, np.ndarray | None], list[list[Column]]] | None = None


def model(data: Prepared, **terms: Any) -> Model:
    """With these fields, and otherwise empty."""
    options, truth = data.options, data.truth
    zeros = (0.0,) * len(truth.targets)
    empty = Model(options.alphabet, options.values, data.loss.name, truth.classes, zeros, ())
    return dataclasses.replace(empty, reading=data.reading, **terms)


def validation(data: Prepared, scores: np.ndarray) -> Validation:
    return data.validation._replace(scores=losses.predicted(data.loss.name, scores))


def scores_of(fitted: Model, data: Prepared, rows: np.ndarray) -> np.ndarray:
    """[outputs, those rows], for a mask."""
    corpus = data.corpus if rows.all() else data.corpus.take(np.flatnonzero(rows))
    return np.vstack(list(map(fitted.scorer(), corpus.batches()))).T
