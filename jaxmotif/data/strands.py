"""Whether the signal in DNA is the same on either strand."""

import numpy as np

from jaxmotif.data.alphabets import BREAK, Corpus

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


def _gradients(corpus: Corpus, rows: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """[outputs, 4⁵] sums of residuals over the rows that hold each 5-mer."""
    lengths = np.minimum(corpus.lengths[rows], _SAMPLE // 200) + 1
    ends = np.cumsum(lengths)
    places = np.repeat(corpus.starts[rows] - ends + lengths, lengths) + np.arange(lengths.sum())
    tokens = np.append(corpus.tokens[places], np.zeros(_WORD, np.uint8))
    tokens[ends - 1] = BREAK
    cells = np.repeat(np.arange(len(rows), dtype=np.int64), lengths)
    known = np.ones(len(places), bool)
    for offset in range(_WORD):
        window = tokens[offset : offset + len(places)]
        cells = 4 * cells + window - 1
        known &= window != BREAK
    cells = np.sort(cells[known])
    held, words = np.divmod(cells[np.diff(cells, prepend=-1) != 0], 4**_WORD)
    centred = residuals[:, rows] - residuals[:, rows].sum(1, keepdims=True) / max(len(rows), 1)
    return np.array([np.bincount(words, output[held], 4**_WORD) for output in centred])


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sum(first * second) / max(np.sqrt(np.sum(first**2) * np.sum(second**2)), 1e-30))
