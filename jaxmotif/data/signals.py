"""Quick looks at where the signal lies: on either strand of DNA, or at fixed positions."""

import numpy as np

from jaxmotif.data.alphabets import BREAK, Corpus

_CLEAR = 0.05  # of the variance
_WORD = 5
_SAMPLE = 2_000_000  # symbols
_SAME = 0.92  # ChIP-seq sets give a ratio above this, and stranded ones a ratio below
_CHANCE = 0.15  # Correlations over 5-mers reach about this with no signal at all.


def is_symmetric(rng: np.random.Generator, corpus: Corpus, residuals: np.ndarray) -> bool:
    """Compares two random halves' 5-mer gradients, directly and with one on the other strand.

    Args:
      residuals: [outputs, rows] weighted targets less their mean.
    """
    order = rng.permutation(len(corpus.lengths))
    order = order[: max(200, np.searchsorted(np.cumsum(corpus.lengths[order]), _SAMPLE))]
    first, second = (_gradients(corpus, order[half::2], residuals) for half in range(2))
    shape = (len(residuals), *[4] * _WORD)

    def flip(gradients: np.ndarray) -> np.ndarray:
        other = gradients.reshape(shape).transpose(0, *range(_WORD, 0, -1))
        return other.reshape(gradients.shape)[:, ::-1]

    direct, crossed = _correlation(first, second), _correlation(first, flip(second))
    stranded = _correlation(first - flip(first), second - flip(second))
    return crossed > _CHANCE and (crossed > _SAME * direct or stranded < _CHANCE)


def is_positional(corpus: Corpus, residuals: np.ndarray) -> bool:
    """Whether sequences of one length hold symbols that matter at some positions and not at others.

    Each (position, symbol) pair gets a z-score for its gradient, less the symbol's mean gradient
    over all positions. Σ(z² − 1) / rows estimates the share of variance that the pairs explain.
    """
    length, width = int(corpus.lengths[0]), len(corpus.symbols) + 1
    if np.ptp(corpus.lengths) or length < 2 or length * width > _SAMPLE:
        return False
    stride = -(-len(corpus.tokens) * len(residuals) // _SAMPLE)
    sample = corpus.take(np.arange(0, len(corpus.lengths), stride))
    cells = sample.tokens.reshape(-1, length + 1)[:, :-1] + width * np.arange(length)

    def sums(values: np.ndarray) -> np.ndarray:
        return np.bincount(cells.ravel(), np.repeat(values, length), length * width).reshape(
            length, -1
        )

    def stands_out(output: np.ndarray) -> bool:
        gradients, variances = sums(output - output.mean()), sums(output**2)
        # A cell with few rows, or none of a rare class, would understate its own variance.
        seen, variances = variances > 0, np.maximum(variances, variances.mean(0))
        squares = (gradients - gradients.mean(0))[seen] ** 2 / variances[seen]
        return bool(squares.max(initial=0) > 6**2 and np.sum(squares - 1) > _CLEAR * len(output))

    return any(map(stands_out, residuals[:, ::stride]))


def _gradients(corpus: Corpus, rows: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """[outputs, 4⁵] sums of residuals over the rows that hold each 5-mer."""
    sample = corpus.take(rows, _SAMPLE // 200)
    tokens = np.append(sample.tokens, np.zeros(_WORD, np.uint8))
    cells = np.repeat(np.arange(len(rows), dtype=np.int64), sample.lengths + 1)
    known = np.ones(len(cells), bool)
    for offset in range(_WORD):
        window = tokens[offset : offset + len(cells)]
        cells = 4 * cells + window - 1
        known &= window != BREAK
    cells = np.sort(cells[known])
    held, words = np.divmod(cells[np.diff(cells, prepend=-1) != 0], 4**_WORD)
    centred = residuals[:, rows] - residuals[:, rows].sum(1, keepdims=True) / max(len(rows), 1)
    return np.array([np.bincount(words, output[held], 4**_WORD) for output in centred])


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first * second) / max(np.sqrt(np.sum(first**2) * np.sum(second**2)), 1e-30))
