"""The peers, called as black boxes. Their times leave out start-up and reading."""

import time
import warnings
from typing import NamedTuple

import numpy as np

from jaxmotif import Dataset
from jaxmotif.core import metrics
from jaxmotif.data import labels


class Outcome(NamedTuple):
    seconds: float
    score: float
    patterns: int


def cpp_seql(train: Dataset, test: Dataset) -> Outcome:
    """The C++ SEQL core at its defaults: C = 1, α = 0.2, one strand. It has no `predict`."""
    from mrseql.mrseql import PySEQL

    sequences = [str(sequence).upper().encode() for sequence in train.sequences]
    signs = [1 if label == labels.POSITIVE else -1 for label in train.labels]
    begin = time.perf_counter()
    patterns, weights = PySEQL().learn(sequences, signs)
    seconds = time.perf_counter() - begin
    tests = [str(sequence).upper().encode() for sequence in test.sequences]
    scores = np.array([[pattern in text for pattern in patterns] for text in tests]) @ weights
    auc = metrics.auc(np.array(test.labels) == labels.POSITIVE, scores)
    return Outcome(seconds, auc, len(patterns))


def _n_grams(alphabet: str):
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(
        analyzer="word" if alphabet == "words" else "char",
        token_pattern=r"\S+" if alphabet == "words" else None,
        ngram_range=(1, {"words": 3, "protein": 4, "bytes": 4}.get(alphabet, 8)),
        binary=True,
        min_df=2,
        encoding="latin-1",
        lowercase=alphabet != "bytes",
    )


def cut_path(train: Dataset, test: Dataset, *, alphabet: str, size: int) -> Outcome:
    """The L1 path's first `size` n-grams, refitted. The score is the AUC."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import l1_min_c

    begin, vectorizer = time.perf_counter(), _n_grams(alphabet)
    truth = labels.interpret(train.labels, loss=None, positive=None)
    matrix = vectorizer.fit_transform(train.sequences).astype(float)
    # The path's first terms are among those with the largest gradients at its start.
    pool = np.argsort(-abs((truth.values - truth.values.mean()) @ matrix))[:5000]
    matrix, chosen = matrix[:, pool], []
    strength = l1_min_c(matrix, truth.values, loss="log")
    while len(chosen) < size:
        lasso = LogisticRegression(
            C=strength, l1_ratio=1, solver="liblinear", intercept_scaling=100, random_state=0
        )
        with warnings.catch_warnings(action="ignore"):
            weights = abs(lasso.fit(matrix, truth.values).coef_[0])
        chosen = np.argsort(-weights)[: min(size, np.count_nonzero(weights))]
        strength = 1.15 * strength
    model = LogisticRegression(max_iter=1000).fit(matrix[:, chosen], truth.values)
    scores = model.decision_function(vectorizer.transform(test.sequences)[:, pool[chosen]])
    auc = metrics.auc(labels.match(test.labels, truth.classes).values > 0, scores)
    return Outcome(time.perf_counter() - begin, auc, size)


def scikit_learn(train: Dataset, test: Dataset, *, alphabet: str, measure: str) -> Outcome:
    """Binary n-grams and an L1 model, three penalties tried on a held-out fifth, then a refit."""
    from sklearn.linear_model import Lasso, LogisticRegression
    from sklearn.model_selection import GridSearchCV, ShuffleSplit
    from sklearn.multiclass import OneVsRestClassifier

    truth = labels.interpret(train.labels, loss=None, positive=None)
    begin = time.perf_counter()
    vectorizer = _n_grams(alphabet)
    matrix = vectorizer.fit_transform(train.sequences).astype(float)
    if truth.classes:
        model = OneVsRestClassifier(LogisticRegression(solver="liblinear", l1_ratio=1))
        large = sum(map(len, train.sequences)) > 1_500_000
        grid = {"estimator__C": [0.03, 0.1, 0.3] if large else [0.03, 0.1, 0.3, 1, 3]}
    else:
        model = Lasso(tol=1e-3)
        grid = {"alpha": truth.values.std() * np.array([3e-3, 1e-3, 3e-4])}
    scoring = {"auc": "roc_auc", "accuracy": "accuracy", "pearson": "r2"}[measure]
    split = ShuffleSplit(1, test_size=0.2, random_state=0)
    with warnings.catch_warnings(action="ignore"):
        best = GridSearchCV(model, grid, scoring=scoring, cv=split).fit(matrix, truth.values)
    seconds = time.perf_counter() - begin
    score = best.decision_function if truth.classes else best.predict
    scores = score(vectorizer.transform(test.sequences)).reshape(len(test.sequences), -1)
    measures = metrics.summarize(labels.match(test.labels, truth.classes), scores)
    return Outcome(seconds, measures[measure], 0)


def tfidf_svm(train: Dataset, test: Dataset) -> Outcome:
    """Words and their pairs, beside characters within words. The score is accuracy."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    pieces = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    begin = time.perf_counter()
    model = make_pipeline(make_union(words, pieces), LinearSVC(C=0.3))
    model.fit(train.sequences, train.labels)
    return Outcome(time.perf_counter() - begin, model.score(test.sequences, test.labels), 0)
