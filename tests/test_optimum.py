"""Fitted models against an independent solver on the explicit matrix of all patterns."""

import numpy as np
import pytest

import jaxmotif
from jaxmotif.core.losses import FOR_CLASSES, LOSSES
from jaxmotif.seql.search import tables
from tests import generate, oracle
from tests.test_index import OPTIONS


def check_optimal(sequences, loss, solver, options, *, seed=0, penalty=0.8, l1_ratio=0.5):
    rng = np.random.default_rng(seed)
    rows = len(sequences)
    targets = rng.choice([-1.0, 1.0], rows) if loss in FOR_CLASSES else rng.normal(3, 2, rows)
    targets = abs(targets).round() if loss == "poisson" else targets
    weights = rng.uniform(0.2, 3, rows)
    penalty *= 0.1 if options.get("rescale") == "length" else 1
    settings = {"loss": loss, "solver": solver, "penalty": penalty, "l1_ratio": l1_ratio}
    settings |= {"alphabet": "dna", "strands": "given"} | options
    model = jaxmotif.fit(sequences, targets, sample_weight=weights, **settings)

    features = oracle.distinct_features(sequences, **options)
    unscaled = options | {"rescale": "length" if options.get("rescale") == "length" else "none"}
    stored = oracle.all_patterns(sequences, **unscaled)
    by_column = {column.round(12).tobytes(): key for key, column in features.items()}
    scaled = oracle.all_patterns(sequences, **options)
    beta = dict.fromkeys(features, 0.0)
    for term in model.patterns:  # A model's weights hold the column's scale.
        key = "".join(token or "*" for token in term.tokens), term.position
        name = by_column[scaled[key].round(12).tobytes()]
        assert key == name and beta[name] == 0
        assert sum(term.support) == np.count_nonzero(stored[key])
        beta[name] = term.weight * stored[key].sum() / scaled[key].sum()
    matrix, beta = np.array(list(features.values())).T, np.array(list(beta.values()))
    scores = matrix @ beta + model.intercepts[0]
    np.testing.assert_allclose(model.decision_function(sequences), scores, atol=1e-9)

    l1, l2 = penalty * l1_ratio, penalty * (1 - l1_ratio)
    values, slopes = oracle.loss_and_slope(loss, targets, scores)
    gradients = (weights * slopes) @ matrix
    moving = abs(gradients + l2 * beta + l1 * np.sign(beta))
    worst = np.where(beta == 0, abs(gradients) - l1, moving).max()
    assert beta.any() and model.training["converged"]
    assert worst - 1e-9 <= model.training["violation"] <= 0.01 * l1
    objective = weights @ values + l1 * abs(beta).sum() + l2 / 2 * beta @ beta
    assert objective == pytest.approx(oracle.optimum(matrix, targets, weights, loss, l1, l2), 5e-4)


@pytest.mark.parametrize("solver", ["working_set", "greedy"])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("l1_ratio", [0.1, 1.0])
def test_each_loss_and_solver(loss, solver, l1_ratio):
    for seed in range(2):
        sequences = generate.awkward(seed, rows=40)
        check_optimal(sequences, loss, solver, {}, seed=seed, penalty=2, l1_ratio=l1_ratio)


@pytest.mark.parametrize("solver", ["working_set", "greedy"])
@pytest.mark.parametrize("number", range(len(OPTIONS)))
def test_each_kind_of_feature(number, solver):
    loss = list(LOSSES)[number % 3]
    check_optimal(generate.awkward(number, rows=24), loss, solver, OPTIONS[number], penalty=2)


@pytest.mark.parametrize("features", ["presence", "counts"])
def test_wildcards_from_tables(features, monkeypatch):
    monkeypatch.setattr(tables, "LEAST_PLACES", 0)
    options = {"max_gap": 1, "features": features}
    check_optimal(generate.awkward(0, rows=24), "logistic", "working_set", options, penalty=2)


def test_a_working_set_that_needs_several_rounds():
    sequences, _ = generate.planted(0, rows=200, length=25)
    check_optimal(sequences, "logistic", "working_set", {}, penalty=0.5, l1_ratio=0.3)
