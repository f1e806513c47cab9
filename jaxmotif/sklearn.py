"""scikit-learn estimators over `jaxmotif.fit`. X is a list, array or series of strings."""

import dataclasses
import inspect
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from jaxmotif import fitting
from jaxmotif.data import alphabets
from jaxmotif.errors import InputError
from jaxmotif.model import Model
from jaxmotif.options import Options

# Classes are scikit-learn's, in sorted order, so there is no positive class to name.
_DEFAULTS = {f.name: f.default for f in dataclasses.fields(Options) if f.name != "positive_class"}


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
        matrix = self._model().transform(_sequences(X))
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

    def _fit(self, X: Any, y: np.ndarray, loss: str, **rows: Any) -> Self:
        self.model_ = fitting.fit(_sequences(X), y, **rows, **self.get_params() | {"loss": loss})
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


class SEQLClassifier(ClassifierMixin, _SEQL):
    """A sparse linear classifier over all substrings."""

    loss: str | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        y = column_or_1d(y, warn=True)
        check_classification_targets(y)
        self.classes_, numbers = np.unique(y, return_inverse=True)
        # Names that sort as the numbers do, and that no loss takes for measurements.
        names = np.char.add("class ", np.char.zfill(numbers.astype(str), 4))
        return self._fit(
            X, names, self.loss or "logistic", sample_weight=sample_weight, groups=groups
        )

    def decision_function(self, X: Any) -> np.ndarray:
        return self._model().decision_function(_sequences(X))

    def predict(self, X: Any) -> np.ndarray:
        model = self._model()
        return self.classes_[np.searchsorted(model.classes, model.predict(_sequences(X)))]

    @available_if(lambda self: self.loss in (None, "logistic"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self._model().predict_proba(_sequences(X))


class SEQLRegressor(RegressorMixin, _SEQL):
    """A sparse linear model over all substrings, with the squared loss."""

    loss: str | None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        if self.loss not in (None, "squared"):
            raise InputError(f"a regressor has the squared loss, not {self.loss!r}")
        y = column_or_1d(y, dtype=float, warn=True)
        return self._fit(X, y, "squared", sample_weight=sample_weight, groups=groups)

    def predict(self, X: Any) -> np.ndarray:
        return self._model().predict(_sequences(X))


def _sequences(X: Any) -> Iterable[alphabets.Text]:
    """A table of one column serves too, as a ColumnTransformer passes it."""
    if getattr(X, "ndim", 1) != 2:
        return X
    if X.shape[1] != 1:
        raise InputError(f"X has {X.shape[1]} columns; give the one that holds the sequences")
    return np.asarray(X, object)[:, 0]
