"""scikit-learn estimators over `jaxmotif.fit`. X is a list, array or series of strings."""

import inspect
import numbers
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, column_or_1d

from jaxmotif.core import losses, metrics
from jaxmotif.data import labels
from jaxmotif.errors import InputError
from jaxmotif.fitting import pipeline
from jaxmotif.fitting.options import Options
from jaxmotif.model.fitted import Model

_DEFAULTS = Options.defaults() | {"random_state": None}


class _SEQL(TransformerMixin, BaseEstimator):
    """Takes the options of `jaxmotif.fit`. Once fitted, `model_` is the `jaxmotif.Model`."""

    model_: Model

    def __init__(self, **options: Any):
        if unknown := set(options) - set(_DEFAULTS):
            raise TypeError(f"unexpected option {unknown.pop()!r}")
        for name, value in (_DEFAULTS | options).items():
            setattr(self, name, value)

    # scikit-learn reads the parameters off this signature, and Options declares them.
    __init__.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
        + [
            inspect.Parameter(n, inspect.Parameter.KEYWORD_ONLY, default=d)
            for n, d in _DEFAULTS.items()
        ]
    )

    def transform(self, X: Any) -> scipy.sparse.csr_array:
        """[sequences, features] the values of the model's patterns and motifs."""
        matrix = self._model().transform(X)
        # Several of scikit-learn's solvers take only 32-bit indices.
        matrix.indices, matrix.indptr = scipy.sparse.safely_cast_index_arrays(matrix)
        return matrix[:, list(self._columns().values())]

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        return np.array(list(self._columns()), object)

    def _columns(self) -> dict[str, int]:
        """One for each name, though several classes may use a pattern."""
        return {name: column for column, name in enumerate(self._model().feature_names())}

    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _fit(self, X: Any, y: Any, loss: str, **rows: Any) -> Self:
        options = self.get_params() | {"loss": loss}
        if (state := options.pop("random_state")) is not None:
            is_seed = isinstance(state, numbers.Integral)
            options["seed"] = state if is_seed else check_random_state(state).randint(2**31)
        self.model_ = pipeline.fit(X, y, **rows, **options)
        return self

    def _coefficients(self) -> np.ndarray:
        """[outputs, features] in the order of `transform`'s columns."""
        model, places = self._model(), {name: n for n, name in enumerate(self._columns())}
        weights = model.weights().tocoo()
        columns = np.array([places[name] for name in model.feature_names()], int)
        coefficients = np.zeros((weights.shape[1], len(places)))
        coefficients[weights.col, columns[weights.row]] = weights.data
        return coefficients

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


class SEQLClassifier(ClassifierMixin, _SEQL):
    """A sparse linear classifier over all substrings.

    As in all of scikit-learn, `classes_` is sorted, and of two, a high score means the second.
    `positive_class` decides only what it means in `model_`. `target_fpr` moves the threshold of
    `predict`, and leaves the scores as they are.
    """

    loss: str | None
    positive_class: labels.Label | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        classes, values = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("there is only one class; a fit needs two")
        names = tuple(labels.plain(classes, keep_na=True))
        truth = labels.positive_last(labels.Labels(names, values), self.positive_class)
        self._fit(X, truth, self.loss or "logistic", sample_weight=sample_weight, groups=groups)
        self.classes_, self._is_turned = classes, truth.classes != names
        return self

    @property
    def coef_(self) -> np.ndarray:
        """[1, features], or [classes, features] for more than two."""
        return self._turned(self._coefficients())

    @property
    def intercept_(self) -> np.ndarray:
        return self._turned(np.array(self._model().intercepts))

    def decision_function(self, X: Any) -> np.ndarray:
        return self._turned(self._model().decision_function(X))

    def predict(self, X: Any) -> np.ndarray:
        model = self._model()
        found = metrics.predicted_classes(model.scores(X) - model.threshold)
        return self.classes_[1 - found if self._is_turned else found]

    @available_if(lambda self: self.loss in (None, "logistic"))
    def predict_proba(self, X: Any) -> np.ndarray:
        probabilities = self._model().predict_proba(X)
        return probabilities[:, ::-1] if self._is_turned else probabilities

    def _turned(self, scores: np.ndarray) -> np.ndarray:
        return -scores if self._is_turned else scores


class SEQLRegressor(RegressorMixin, _SEQL):
    """A sparse linear model over all substrings, by default with the squared loss."""

    loss: str | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if self.loss in losses.FOR_CLASSES:
            raise InputError(f"a regressor can't have the {self.loss} loss")
        y = column_or_1d(y, dtype=float, warn=True)
        return self._fit(X, y, self.loss or "squared", sample_weight=sample_weight, groups=groups)

    def predict(self, X: Any) -> np.ndarray:
        return self._model().predict(X)

    @property
    def coef_(self) -> np.ndarray:
        return self._coefficients()[0]

    @property
    def intercept_(self) -> float:
        return self._model().intercepts[0]
