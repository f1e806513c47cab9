"""Brute force on Python strings, sharing no code with the package. N is the unknown symbol."""

import itertools
from collections import Counter, defaultdict

import numpy as np
import scipy.optimize
import scipy.special


def reverse_complement(text):
    return text[::-1].translate(str.maketrans("ACGT", "TGCA"))


def _masked(word, max_gap, max_wildcards):
    yield word
    if max_gap or max_wildcards:
        for mask in itertools.product([False, True], repeat=max(len(word) - 2, 0)):
            inner = "".join("*" if hidden else s for hidden, s in zip(mask, word[1:], strict=False))
            too_wide = max_gap and "*" * (max_gap + 1) in inner
            if 0 < sum(mask) <= (max_wildcards or len(word)) and not too_wide:
                yield word[0] + inner + word[-1]


def all_patterns(
    sequences,
    *,
    strands="given",
    positions=False,
    features="presence",
    rescale="none",
    min_support=2,
    min_length=1,
    max_length=None,
    max_gap=None,
    max_wildcards=None,
):
    """{(text, position): column} for every pattern within the limits."""
    counts = defaultdict(Counter)
    for row, sequence in enumerate(sequences):
        for text in [sequence, reverse_complement(sequence)][: 1 + (strands == "both")]:
            for begin, end in itertools.combinations(range(len(text) + 1), 2):
                if "N" not in text[begin:end] and min_length <= end - begin <= (max_length or end):
                    for pattern in _masked(text[begin:end], max_gap, max_wildcards):
                        for position in [None, begin + 1][: 1 + positions]:
                            counts[pattern, position][row] += 1
    columns = {}
    for key, held in counts.items():
        if len(held) >= min_support:
            column = np.array([held[row] for row in range(len(sequences))], float)
            column = column if features == "counts" else np.sign(column)
            if rescale == "length":
                column /= [max(len(sequence), 1) for sequence in sequences]
            elif rescale == "l2":
                column /= np.linalg.norm(column)
            elif rescale == "idf":
                column *= 1 + np.log((1 + len(sequences)) / (1 + len(held)))
            columns[key] = column
    return columns


def distinct_features(sequences, **options):
    """One name for each column: shortest, then plain, then alphabetical."""

    def rank(key):
        text, position = key
        return len(text), text.count("*"), position or 0, text

    columns = all_patterns(sequences, **options)
    names = {}
    for key in sorted(columns, key=rank):
        names.setdefault(columns[key].round(12).tobytes(), key)
    return {key: columns[key] for key in names.values()}


def loss_and_slope(name, targets, scores):
    if name == "logistic":
        return np.logaddexp(0, -targets * scores), -targets / (1 + np.exp(targets * scores))
    if name == "squared_hinge":
        shortfall = np.maximum(0, 1 - targets * scores)
        return shortfall**2, -2 * targets * shortfall
    if name == "huber":
        return scipy.special.huber(1, scores - targets), np.clip(scores - targets, -1, 1)
    if name == "poisson":
        rates = np.exp(np.minimum(scores, 50))
        return scipy.special.kl_div(targets, rates), rates - targets
    return (targets - scores) ** 2, 2 * (scores - targets)


def optimum(matrix, targets, weights, loss, l1, l2):
    """The least objective, by L-BFGS-B on the positive and negative parts of the weights."""
    size = matrix.shape[1]

    def objective(point):
        beta = point[:size] - point[size:-1]
        values, slopes = loss_and_slope(loss, targets, matrix @ beta + point[-1])
        gradient = matrix.T @ (weights * slopes) + l2 * beta
        value = weights @ values + l1 * point[:-1].sum() + l2 / 2 * beta @ beta
        return value, np.concatenate([l1 + gradient, l1 - gradient, [weights @ slopes]])

    return scipy.optimize.minimize(
        objective,
        np.zeros(2 * size + 1),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, None)] * (2 * size) + [(None, None)],
        options={"ftol": 1e-13, "gtol": 1e-8, "maxiter": 20_000},
    ).fun
