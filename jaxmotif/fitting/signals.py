"""Quick looks at where the signal lies: on either strand of DNA, at positions, or in counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement
from jaxmotif.model import composition

_CLEAR = 0.05  # of the variance
_WORD, _LONG_WORD = 5, 8
_SAMPLE = 2_000_000  # symbols
_SAME = 0.92  # ChIP-seq sets give a ratio above this, and stranded ones a ratio below
_CHANCE = 0.15  # Correlations over 5-mers reach about this with no signal at all.
_COUNTS_AHEAD = 1.15
_STANDS_OUT = 4.5  # z-score; in noise, the best of all words seldom reaches it


class Evidence(NamedTuple):
    residuals: np.ndarray  # [outputs, rows] weighted targets less their mean
    rows: np.ndarray  # unrelated ones
    families: np.ndarray  # [rows]

    @classmethod
    def of(cls, truth: Labels, weights: np.ndarray, families: np.ndarray) -> "Evidence":
        """Relatives would repeat each other's evidence, so one stands for those with its label."""
        residuals = weights * (truth.targets - np.average(truth.targets, 1, weights)[:, None])
        counted = np.flatnonzero(weights)
        sides = truth.values if truth.classes else truth.values > np.median(truth.values)
        kinds = families * (int(sides.max()) + 1) + sides
        return cls(
            residuals, counted[np.sort(np.unique(kinds[counted], return_index=True)[1])], families
        )


def are_counted(corpus: Corpus, evidence: Evidence) -> bool:
    """Whether some word's count says far more than any word's presence does.

    The words are long enough that chance puts few in a row. Length is taken out first.
    """
    residuals, rows, _ = evidence
    rows = rows[:: -(-int(corpus.lengths[rows].sum() + 1) * len(residuals) * 4 // _SAMPLE)]
    sample = corpus.take(rows, _SAMPLE // 200)
    chance = math.log(4 * np.median(sample.lengths) + 4, max(len(corpus.symbols), 2))
    counts = composition.count_words(sample, tuple(range(min(math.ceil(chance), 8))))[0]
    known = np.column_stack([np.ones(len(rows)), sample.lengths])
    left = residuals[:, rows].T - known @ np.linalg.lstsq(known, residuals[:, rows].T)[0]

    def best_z_score(values: Any) -> float:
        spreads = values.power(2).sum(0) - values.sum(0) ** 2 / len(rows)
        return np.max(
            abs(values.T @ left) / np.sqrt(np.outer(spreads, left.var(0)) + 1e-12), initial=0
        )

    return bool(
        best_z_score(counts) > max(_COUNTS_AHEAD * best_z_score(counts.sign()), 2 * _STANDS_OUT)
    )


def is_stranded(rng: np.random.Generator, corpus: Corpus, evidence: Evidence) -> bool:
    """Whether there is evidence that words count on one strand and not on the other.

    It may be spread over many 5-mers, whose gradients then agree between two random halves of the
    rows, or lie in one word.
    """
    residuals, rows, _ = evidence
    order = rng.permutation(rows)
    order = order[: max(200, np.searchsorted(np.cumsum(corpus.lengths[order]), _SAMPLE))]
    if len(order) < 2:
        return False
    first, second = (_gradients(corpus, order[half::2], residuals, _WORD)[0] for half in range(2))
    direct, crossed = _correlation(first, second), _correlation(first, _flip(second))
    if crossed > max(_CHANCE, _SAME * direct):
        return False
    if _correlation(first - _flip(first), second - _flip(second)) > _CHANCE:
        return True
    return crossed <= _CHANCE and any(
        _has_stranded_word(*_gradients(corpus, order, residuals, length))
        for length in (_WORD, _LONG_WORD)
    )


def _has_stranded_word(gradients: np.ndarray, variances: np.ndarray) -> bool:
    """Whether the word that tells most is far ahead of its reverse complement."""
    spreads = np.sqrt(variances + 1e-30)
    best = np.unravel_index(np.argmax(abs(gradients) / spreads), gradients.shape)
    own, other = gradients[best], _flip(gradients)[best]
    lead = abs(own - other) / np.hypot(spreads[best], _flip(spreads)[best])
    return bool(abs(own) > _STANDS_OUT * spreads[best] and lead > 3 and other / own < 1 / 3)


def _flip(values: np.ndarray) -> np.ndarray:
    """[outputs, words] for each word, the value of its reverse complement."""
    shape = (4,) * (values.shape[1].bit_length() // 2)
    others = reverse_complement(np.indices(shape).reshape(len(shape), -1).T + 1) - 1
    return values[:, np.ravel_multi_index(tuple(others.T), shape)]


def is_positional(corpus: Corpus, evidence: Evidence) -> bool:
    """Whether sequences of one length hold symbols that matter at some positions and not at others.

    Each (position, symbol) pair gets a z-score for its gradient, less the symbol's mean gradient
    over all positions. Σ(z² − 1) / rows estimates the share of variance that the pairs explain.
    """
    residuals, _, families = evidence
    length, width = int(corpus.lengths[0]), len(corpus.symbols) + 1
    if np.ptp(corpus.lengths) or length < 2 or length * width > _SAMPLE:
        return False
    rows = np.flatnonzero(residuals.any(0))
    rows = rows[:: max(-(-len(rows) * (length + 1) * len(residuals) // _SAMPLE), 1)]
    cells = corpus.take(rows).tokens.reshape(-1, length + 1)[:, :-1] + width * np.arange(length)
    # A family's rows in one cell count as one, with the sum of their residuals.
    is_related = np.bincount(families[rows])[families[rows]] > 1
    keys, shared = np.unique(
        families[rows[is_related], None] * length * width + cells[is_related], return_inverse=True
    )
    places = np.append(cells[~is_related], keys % (length * width))

    def stands_out(output: np.ndarray) -> bool:
        spread = np.repeat(output - output.mean(), length).reshape(cells.shape)
        terms = np.append(
            spread[~is_related], np.bincount(shared.ravel(), spread[is_related].ravel())
        )
        sums = (np.bincount(places, own, length * width) for own in (terms, terms**2))
        gradients, variances = (own.reshape(length, width) for own in sums)
        # A cell with few rows, or none of a rare class, would understate its own variance.
        seen, variances = variances > 0, np.maximum(variances, variances.mean(0))
        squares = (gradients - gradients.mean(0))[seen] ** 2 / variances[seen]
        return bool(squares.max(initial=0) > 6**2 and np.sum(squares - 1) > _CLEAR * len(output))

    return any(map(stands_out, residuals[:, rows]))


def _gradients(
    corpus: Corpus, rows: np.ndarray, residuals: np.ndarray, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """[outputs, words] sums of residuals over the rows that hold each word, and their variances."""
    sample = corpus.take(rows, _SAMPLE // 200)
    tokens = np.append(sample.tokens, np.zeros(length, np.uint8))
    cells = np.repeat(np.arange(len(rows), dtype=np.int64), sample.lengths + 1)
    known = np.ones(len(cells), bool)
    for offset in range(length):
        window = tokens[offset : offset + len(cells)]
        cells = 4 * cells + window - 1
        known &= window != BREAK
    cells = np.sort(cells[known])
    held, words = np.divmod(cells[np.diff(cells, prepend=-1) != 0], 4**length)
    centred = residuals[:, rows] - residuals[:, rows].mean(1, keepdims=True)
    gradients = np.array([np.bincount(words, output[held], 4**length) for output in centred])
    # The first is too low for a word that a few rows of a rare class hold.
    expected = np.outer(centred.var(1), np.bincount(words, minlength=4**length))
    seen = [np.bincount(words, output[held], 4**length) for output in centred**2]
    return gradients, np.maximum(expected, seen)


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first * second) / max(np.sqrt(np.sum(first**2) * np.sum(second**2)), 1e-30))
