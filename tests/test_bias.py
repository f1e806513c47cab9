"""The bias study's kernels against plain NumPy, Python and scikit-learn."""

import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from scipy.special import expit
from sklearn.cluster import KMeans

from configs import bias_full_grid
from jaxmotif import bias
from jaxmotif.bias import EMPTY, WILDCARD
from jaxmotif.studies import bias as study

KEY = jax.random.key(0)


def parse(text, capacity=0):
    symbols = [WILDCARD if s == "*" else ord(s) - ord("A") for s in text]
    return jnp.array(symbols + [EMPTY] * (capacity - len(text)), jnp.int16)


def sites(sequences, motif):
    """[rows, offsets] by NumPy, on arrays without padding."""
    windows = np.lib.stride_tricks.sliding_window_view(sequences, len(motif), axis=-1)
    return ((windows == motif) | (motif == WILDCARD)).all(-1)


@pytest.mark.parametrize("text", ["A", "AB", "A*B", "*BA", "AB**", "AABABAB"])
def test_both_match_equations(text):
    sequences = np.array(list(itertools.product(range(2), repeat=7)), np.int16)
    expected = sites(sequences, np.asarray(parse(text)))
    padded, motif = np.pad(sequences, [(0, 0), (0, 3)], constant_values=EMPTY), parse(text, 10)
    anywhere = jax.vmap(bias.matches_anywhere, (0, None))(padded, motif)
    np.testing.assert_array_equal(anywhere, expected.any(1))
    for offset in (0, 7 - len(text)):
        at = jax.vmap(bias.matches_at, (0, None, None))(padded, motif, offset)
        np.testing.assert_array_equal(at, expected[:, offset])


@pytest.mark.parametrize("wildcard_first", [False, True])
def test_motifs_are_uniform(wildcard_first):
    def draw(key):
        options = {"wildcards": 2, "wildcard_first": wildcard_first, "capacity": 6}
        return bias.random_motif(key, alphabet_size=3, length=4, **options)

    motifs = np.asarray(jax.vmap(draw)(jax.random.split(KEY, 6000)))
    assert (motifs[:, 4:] == EMPTY).all() and ((motifs == WILDCARD).sum(1) == 2).all()
    counts = Counter(map(tuple, motifs))
    assert len(counts) == 9 * (6 if wildcard_first else 3)
    assert scipy.stats.chisquare(list(counts.values())).pvalue > 1e-3


@pytest.mark.parametrize(
    "text, size, length, shifts",
    [("AB**", 2, 9, True), ("B*B", 3, 7, True), ("*C", 4, 5, True), ("ABA", 3, 5, True)]
    + [("A*", 2, 5, False), ("A*********B", 2, 12, True)],
)
def test_negatives_are_uniform_over_all_that_do_not_match(text, size, length, shifts):
    settings = {"alphabet_size": size, "length": length, "shift_invariant": shifts, "capacity": 12}
    rows, labels = bias.labelled_sequences(
        KEY, parse(text, 12), positives=500, negatives=40_000, **settings
    )
    rows, motif = np.asarray(rows), np.asarray(parse(text))
    assert (rows[:, length:] == EMPTY).all()
    every = np.array(list(itertools.product(range(size), repeat=length)))
    allowed = every[~sites(every, motif)[:, : None if shifts else 1].any(1)]
    counts = Counter(map(tuple, rows[~np.asarray(labels), :length].tolist()))
    assert set(counts) == set(map(tuple, allowed.tolist()))
    assert scipy.stats.chisquare(list(counts.values())).pvalue > 1e-3
    found = sites(rows[:500, :length], motif)
    assert found.any(1).all() and found[:, 0].all() != shifts


def test_labels_are_right_in_every_setting_of_the_grid():
    config = study.Config.of(bias_full_grid.get_config().to_dict() | {"seeds": 1})

    @jax.jit
    def draw(number, size, length, span, wildcards, shifts):
        first, second = jax.random.split(jax.random.fold_in(KEY, number))
        common = {"alphabet_size": size, "capacity": 100}
        motif = bias.random_motif(first, length=span, wildcards=wildcards, **common)
        return motif, *bias.labelled_sequences(
            second,
            motif,
            positives=50,
            negatives=250,
            length=length,
            shift_invariant=shifts,
            **common,
        )

    jobs = study.study(config).jobs
    assert len(jobs) == 1920
    for number, job in enumerate(jobs):
        shifts, (span, wildcards) = job.motif_kind == "shift_invariant", job.motif_size()
        motif, rows, labels = map(np.asarray, draw(number, *job[:2], span, wildcards, shifts))
        rows = rows[:, : job.length]
        assert motif[0] >= 0 and rows.min() >= 0 and rows.max() < job.alphabet_size
        found = sites(rows, motif[:span])
        np.testing.assert_array_equal(found.any(1) if shifts else found[:, 0], labels)


def test_sizes_round_half_up_and_keep_a_symbol():
    assert study.Job(2, 50, 1 / 3, 1 / 2, "", 0).motif_size() == (17, 9)
    assert study.Job(2, 75, 1 / 2, 0, "", 0).motif_size() == (38, 0)
    assert study.Job(2, 6, 1 / 5, 1 / 2, "", 0).motif_size() == (1, 0)


def ragged():
    rng = np.random.default_rng(0)
    rows = [rng.integers(4, size=rng.integers(1, 8)) for _ in range(30)]
    return rows, np.array([np.pad(row, (0, 9 - len(row)), constant_values=EMPTY) for row in rows])


def test_feedforward_map():
    network = bias.random_feedforward(KEY, length=9, alphabet_size=4, hidden=5)
    assert 0.45 < abs(network.inputs).max() <= 0.5
    rows, padded = ragged()
    codes = [np.pad(np.eye(4)[row].ravel(), (0, 36 - 4 * len(row))) for row in rows]
    expected = expit(
        np.array(codes) @ np.reshape(network.inputs, (36, 5)) + np.array(network.biases)
    )
    np.testing.assert_allclose(bias.feedforward_states(network, padded), expected, atol=1e-6)


@pytest.mark.parametrize("first_symbol_last", [True, False])
def test_recurrent_map(first_symbol_last):
    network = bias.random_recurrent(KEY, alphabet_size=4, hidden=5)
    inputs, feedback, biases = map(np.asarray, network)

    def nested(row):  # equation 6
        return (
            expit(np.eye(4)[row[0]] @ inputs + nested(row[1:]) @ feedback + biases)
            if len(row)
            else np.zeros(5)
        )

    rows, padded = ragged()
    expected = [nested(row if first_symbol_last else row[::-1]) for row in rows]
    states = bias.recurrent_states(network, padded, first_symbol_last=first_symbol_last)
    np.testing.assert_allclose(states, expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_equals_scikit_learn_from_the_same_centres(seed):
    points = np.random.default_rng(seed).normal(0.6, 0.01, (500, 5)).astype(np.float32)
    centres = bias.seed_centres(jax.random.key(seed), points, groups=12)
    np.testing.assert_array_equal(
        centres[:7], bias.seed_centres(jax.random.key(seed), points, groups=7)
    )
    expected = KMeans(7, init=np.asarray(centres[:7], float), n_init=1, tol=0).fit(
        points.astype(float)
    )
    for found in (bias.kmeans(points, centres[:7]), bias.kmeans(points, centres, groups=7)):
        assert found.converged
        np.testing.assert_array_equal(found.assignments, expected.labels_)
        np.testing.assert_allclose(found.centres[:7], expected.cluster_centers_, atol=1e-6)
    assert not bias.kmeans(points, centres, max_rounds=2).converged


def test_seeding_draws_in_proportion_to_squared_distance():
    points = jnp.array([[0.0], [1.0], [3.0]])
    draws = jax.vmap(lambda key: bias.seed_centres(key, points, groups=2))(
        jax.random.split(KEY, 9000)
    )
    counts = Counter(map(tuple, np.asarray(draws[..., 0]).tolist()))
    pairs = list(itertools.permutations([0, 1, 3], 2))
    expected = [3000 * (a - b) ** 2 / sum((a - c) ** 2 for c in (0, 1, 3)) for a, b in pairs]
    assert scipy.stats.chisquare([counts[pair] for pair in pairs], expected).pvalue > 1e-3


def test_more_groups_than_distinct_points():
    points = jnp.repeat(jnp.eye(2), 10, axis=0)
    found = bias.kmeans(points, bias.seed_centres(KEY, points, groups=5))
    assert found.converged and len(set(found.assignments.tolist())) == 2


def test_entropy():
    rng = np.random.default_rng(0)
    assignments, labels = rng.choice([0, 1, 1, 3], 200), rng.random(200) < 0.3
    labels[assignments == 0] = True
    counts = np.array([np.bincount(labels[assignments == k], minlength=2) for k in (0, 1, 3)])
    bits = scipy.stats.entropy(counts, base=2, axis=1)
    assert bias.entropy(assignments, labels, groups=5) == pytest.approx(bits.sum() / 5)
    weighted = bias.entropy(assignments, labels, groups=5, size_weighted=True)
    assert weighted == pytest.approx(bits @ counts.sum(1) / 200)
