"""The index, the scan and the greedy step against brute force."""

import jax
import numpy as np
import pytest

from jaxmotif.core.arrays import pad
from jaxmotif.core.features import Features, Limits
from jaxmotif.core.losses import LOSSES
from jaxmotif.data import alphabets
from jaxmotif.seql.index.building import Plan
from jaxmotif.seql.kernels import greedy, scan
from jaxmotif.seql.kernels.columns import hashes
from jaxmotif.seql.kernels.objective import Problem
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Space
from tests import generate, oracle

OPTIONS = [
    {},
    {"strands": "both"},
    {"min_support": 1},
    {"min_support": 3, "min_length": 2, "max_length": 4},
    {"min_support": 1, "min_length": 3, "max_length": 5, "strands": "both"},
    {"positions": True},
    {"positions": True, "min_support": 1, "features": "counts"},
    {"features": "counts", "strands": "both", "rescale": "length"},
    {"features": "counts", "rescale": "idf"},
    {"rescale": "l2"},
]


def make_space(sequences, alphabet="dna", strands="given", positions=False, parts=1, **options):
    counts = options.pop("features", "presence") == "counts"
    features = Features(strands == "both", counts, options.pop("rescale", "none"))
    corpus = alphabets.encode(sequences, alphabet)
    return Space(corpus, features, Limits(**options), positions=positions, plan=Plan(parts))


def as_matrix(columns, rows):
    matrix = np.zeros((rows, len(columns)))
    for number, column in enumerate(columns):
        matrix[column.rows, number] = column.values
    return matrix


def name(space, column):
    pattern = space.pattern(column)
    return "".join(token or "*" for token in pattern.tokens), pattern.position


def check_against_brute_force(space, expected, seed):
    columns = space.node_columns(np.arange(len(space.index.whole[0].starts)))
    names = [name(space, column) for column in columns]
    assert len(names) == len(expected) and set(names) == set(expected)
    matrix = np.array([expected[key] for key in names]).T
    np.testing.assert_allclose(as_matrix(columns, space.rows), matrix, rtol=1e-6)
    residuals = np.random.default_rng(seed).normal(size=space.rows)
    padded = pad(residuals, len(space.table.row_scales), np.float32)
    gradients = np.asarray(scan.gradients(space.table, padded))
    np.testing.assert_allclose(gradients[: len(names)], residuals @ matrix, atol=1e-4, rtol=1e-5)
    assert not gradients[len(names) :].any()


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_every_column_name_and_gradient(options):
    for seed in range(12):
        sequences = generate.awkward(seed)
        expected = oracle.distinct_features(sequences, **options)
        check_against_brute_force(make_space(sequences, **options), expected, seed)


@pytest.mark.parametrize("size", [255, 256, 70_000])
def test_large_alphabets(size):
    symbols = [chr(0x40000 + number) for number in range(size)]
    common = "".join(symbols[:2] + symbols[-2:])
    sequences = [text.replace("N", "") for text in generate.awkward(size, symbols=common)]
    expected = oracle.distinct_features(sequences)
    # One more row makes every symbol occur, and shares none with the others.
    space = make_space([*sequences, "".join(symbols[2:-2])], "chars")
    check_against_brute_force(space, {k: np.append(v, 0) for k, v in expected.items()}, size)


def test_wrapping_prefix_sums_stay_exact():
    sequences = ["ACGT" * 500, "ACGT" * 400 + "TT", "GGTT" * 300]
    space = make_space(sequences, features="counts", max_length=3)
    residuals = np.array([1e6, 1e6, 3.0])
    matrix = as_matrix(space.node_columns(np.arange(len(space.index.whole[0].starts))), 3)
    gradients = scan.gradients(space.table, pad(residuals, 1024, np.float32))
    np.testing.assert_allclose(gradients[: matrix.shape[1]], residuals @ matrix, rtol=1e-5)


def test_strongest_bounds_every_gradient_and_leaves_out_the_known():
    sequences, labels = generate.planted(0, rows=60, length=15)
    space, residuals = make_space(sequences), np.array(labels) - 0.5 + np.linspace(0, 0.1, 60)
    truth = np.sort([abs(residuals @ x) for x in oracle.distinct_features(sequences).values()])[
        ::-1
    ]
    [first] = space.answer([Query(residuals, 1.0, 10)])
    [rest] = space.answer([Query(residuals, 1.0, 10**6, hashes(first.columns))])
    bounds = np.append(first.bounds, rest.bounds)
    assert (bounds >= truth[: len(bounds)]).all() and truth[len(bounds)] <= 1
    np.testing.assert_allclose(bounds, truth[: len(bounds)], atol=1e-5)


def padded_problem(space, targets):
    capacity = len(space.table.row_scales)
    arrays = (pad(array, capacity, np.float32) for array in (targets, np.ones(space.rows)))
    return Problem(*arrays, np.float32(0.2), np.float32(0.3))


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("rows, length", [(14, 16), (300, 60)])  # The second has many blocks.
def test_each_greedy_pick_is_the_true_maximum(loss, rows, length):
    sequences = generate.awkward(3, rows, length)
    targets = np.random.default_rng(0).choice(
        [0.0, 3.0] if loss == "poisson" else [-1.0, 1.0], rows
    )
    space, expected = make_space(sequences), oracle.distinct_features(sequences)
    columns = space.node_columns(np.arange(len(space.index.whole[0].starts)))
    matrix = np.array([expected[name(space, column)] for column in columns]).T
    problem, state = padded_problem(space, targets), greedy.init(space.table, 0.0)
    objectives = []
    for _ in range(25):
        beta = np.asarray(state.weights, float)[: len(columns)]
        values, slopes = oracle.loss_and_slope(
            loss, targets, matrix @ beta + float(state.intercept)
        )
        gradients = slopes @ matrix
        moving = abs(gradients + 0.3 * beta + 0.2 * np.sign(beta))
        violations = np.where(beta == 0, np.maximum(abs(gradients) - 0.2, 0), moving)
        objectives.append(values.sum() + 0.2 * abs(beta).sum() + 0.15 * beta @ beta)
        state, pick = greedy.step(space.table, problem, state, loss=LOSSES[loss])
        assert violations[pick.node] == pytest.approx(violations.max(), abs=1e-4)
        assert pick.violation == pytest.approx(violations.max(), abs=1e-4)
    assert (np.diff(objectives) < 1e-6).all()


def test_greedy_runs_under_vmap_over_different_indexes():
    spaces = [make_space(generate.awkward(seed)) for seed in range(3)]
    problem = padded_problem(spaces[0], np.resize([1.0, -1.0], 14))

    def ten_steps(table):
        def step(state, _):
            return greedy.step(table, problem, state, loss=LOSSES["logistic"])

        return jax.lax.scan(step, greedy.init(table, 0.0), length=10)

    tables = jax.tree.map(lambda *arrays: np.stack(arrays), *(space.table for space in spaces))
    states, picks = jax.vmap(ten_steps)(tables)
    for lane, space in enumerate(spaces):
        state, pick = ten_steps(space.table)
        np.testing.assert_array_equal(picks.node[lane], pick.node)
        np.testing.assert_allclose(states.weights[lane], state.weights, atol=1e-4)
