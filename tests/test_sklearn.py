import pickle

import jax.monitoring
import numpy as np
import pandas
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import jaxmotif
from jaxmotif.sklearn import SEQLClassifier, SEQLRegressor
from tests import generate

SEQUENCES, LABELS = generate.planted(0)


@pytest.mark.parametrize("kind", [SEQLClassifier, SEQLRegressor])
@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_estimator_tags_renamed",
        "check_valid_tag_types",
        "check_no_attributes_set_in_init",
        "check_parameters_default_constructible",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_get_params_invariance",
        "check_set_params",
        "check_mixin_order",
    ],
)
def test_the_estimator_checks_that_feed_no_numbers(kind, check):
    getattr(estimator_checks, check)(kind.__name__, kind())


@pytest.mark.parametrize("wrap", [list, np.array, pandas.Series, pandas.DataFrame])
def test_any_container_gives_the_model_of_fit(wrap):
    weights = np.linspace(1, 2, 300)
    estimator = SEQLClassifier(penalty=5).fit(wrap(SEQUENCES), LABELS, sample_weight=weights)
    expected = jaxmotif.fit(SEQUENCES, LABELS, penalty=5, sample_weight=weights)
    restored = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_array_equal(
        restored.predict_proba(wrap(SEQUENCES)), expected.predict_proba(SEQUENCES)
    )
    with pytest.raises(NotFittedError):
        clone(estimator).predict(SEQUENCES)


@pytest.mark.parametrize("positive", [None, "non-binder"])
def test_real_names_in_the_model_and_sorted_ones_outside(positive):
    names = np.where(LABELS, "binder", "non-binder")
    fitted = SEQLClassifier(penalty=5, positive_class=positive).fit(SEQUENCES, names)
    assert fitted.model_.classes[1] == (positive or "binder")
    assert fitted.classes_.tolist() == ["binder", "non-binder"]
    assert fitted.score(SEQUENCES, names) > 0.99
    scores = fitted.decision_function(SEQUENCES)
    assert scores[0] < 0 < scores[-1] and fitted.predict_proba(SEQUENCES)[0, 0] > 0.5
    linear = fitted.transform(SEQUENCES) @ fitted.coef_.T + fitted.intercept_
    np.testing.assert_allclose(linear[:, 0], scores)


def test_scikit_learns_spellings_of_weights_and_seeds():
    def patterns(weights=None, **options):
        return SEQLClassifier(**options).fit(SEQUENCES, LABELS, weights).model_.patterns

    assert patterns(class_weight=None, random_state=3) == patterns(seed=3)
    assert patterns(class_weight={1: 3}, penalty=5) == patterns(1 + 2 * np.array(LABELS), penalty=5)
    assert patterns(np.arange(300) > 9) == patterns(1.0 * (np.arange(300) > 9))
    assert patterns(random_state=np.random.RandomState(0))


def test_pipeline_and_grid_search_over_many_classes():
    sequences = SEQUENCES + generate.planted(1, "CCGGTTAA")[0][:150]
    labels = np.repeat([30, 7, 100], 150)
    pipeline = make_pipeline(SEQLClassifier(), LogisticRegression(solver="saga", tol=0.1))
    search = GridSearchCV(pipeline, {"seqlclassifier__penalty": [5, 100]}, cv=2).fit(
        sequences, labels
    )
    first = search.best_estimator_[0]
    names = first.get_feature_names_out()
    assert search.best_score_ > 0.95 and len(set(names)) == len(names)
    assert first.transform(sequences).toarray().tolist() == [
        [n in s for n in names] for s in sequences
    ]
    linear = first.transform(sequences) @ first.coef_.T + first.intercept_
    np.testing.assert_allclose(linear, first.decision_function(sequences))
    assert first.classes_.tolist() == [7, 30, 100] and first.score(sequences, labels) > 0.95


def test_regression_takes_whole_numbers_and_only_logistic_has_probabilities():
    targets = 3 * np.array(LABELS) + np.arange(300) % 2
    assert SEQLRegressor().fit(SEQUENCES, targets).score(SEQUENCES, targets) > 0.8
    assert not hasattr(SEQLClassifier(loss="squared_hinge"), "predict_proba")


def test_a_second_fit_of_similar_size_compiles_nothing():
    events = []

    def listen(name, seconds, **details):
        events.append(name)

    jax.clear_caches()
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        SEQLClassifier(strands="given").fit(*generate.planted(1, rows=280))
        assert any("compile" in name for name in events)
        events.clear()
        SEQLClassifier(strands="given").fit(*generate.planted(2, rows=290))
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)
    assert not [name for name in events if "compile" in name]
