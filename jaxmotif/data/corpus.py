"""Sequences as one array of tokens."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core.arrays import Array

BREAK = 0  # The token that ends a sequence or stands for an unknown symbol. Nothing matches it.
_STRETCH = 1 << 20  # tokens in one of a corpus's batches


class Corpus(NamedTuple):
    """Sequences laid end to end, each closed by a BREAK."""

    tokens: Any  # [symbols + sequences], an array or `stored.Tokens`; token t > 0 is symbols[t - 1]
    starts: np.ndarray  # [sequences + 1]
    symbols: tuple[str, ...]  # in alphabetical order

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts) - 1

    @property
    def owners(self) -> np.ndarray:
        """[tokens] the row of each."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @property
    def are_symbols(self) -> np.ndarray:
        """[tokens] whether it stands for a symbol, known or not, and doesn't close a row."""
        flags = np.ones(len(self.tokens), bool)
        flags[self.starts[1:] - 1] = False
        return flags

    def cut(self, firsts: np.ndarray, lengths: np.ndarray) -> "Corpus":
        """Many short stretches of tokens in memory, as rows."""
        ends = np.cumsum(lengths + 1)
        places = np.repeat(firsts + lengths + 1 - ends, lengths + 1) + np.arange(ends[-1])
        return closed(self.tokens.take(places), lengths, self.symbols)

    def take(self, rows: np.ndarray, longest: int | None = None) -> "Corpus":
        """Those rows, in memory, each cut to its first `longest` symbols."""
        begins = self.starts[rows]
        lengths = (self.starts[rows + 1] - begins - 1).clip(max=longest)
        spans = zip(begins.tolist(), (begins + lengths + 1).tolist(), strict=True)
        tokens = np.concatenate([self.tokens[:0], *(self.tokens[a:b] for a, b in spans)])
        return closed(tokens, lengths, self.symbols)

    def batches(self, size: int = _STRETCH) -> Iterator["Corpus"]:
        """All rows, in memory a few at a time."""
        edges = np.unique(np.searchsorted(self.starts, np.arange(0, len(self.tokens), size)))
        for first, last in itertools.pairwise([*edges.tolist(), len(self.starts) - 1]):
            if first < last:
                starts = self.starts[first : last + 1]
                yield Corpus(self.tokens[starts[0] : starts[-1]], starts - starts[0], self.symbols)


def reverse_complement(tokens: np.ndarray) -> np.ndarray:
    """The other strand of DNA tokens [..., length], read in its own direction."""
    return np.array([BREAK, 4, 3, 2, 1], tokens.dtype)[tokens[..., ::-1]]


def flipped(corpus: Corpus) -> Corpus:
    """The other strand of each row. The rows come in reverse order."""
    tokens = np.roll(reverse_complement(corpus.tokens), -1)
    return closed(tokens, corpus.lengths[::-1], corpus.symbols)


def reverse_complement_columns(matrix: Array) -> Array:
    """The same for a value of each base at each place, [..., length, 4]."""
    return matrix[..., ::-1, ::-1]


def word_codes(tokens: np.ndarray, shape: Sequence[int], base: int) -> np.ndarray:
    """[tokens] the word that starts at each, as a number whose digits stand at these offsets."""
    padded = np.append(tokens, np.zeros(shape[-1], tokens.dtype))
    codes = np.zeros(len(tokens), np.min_scalar_type(base ** len(shape)))
    for offset in shape:
        codes *= base
        codes += padded[offset : offset + len(tokens)]
    return codes


def joined(parts: Sequence[Corpus]) -> Corpus:
    """The rows of corpora that share their symbols, in memory."""
    lengths = np.concatenate([part.lengths for part in parts])
    return closed(np.concatenate([part.tokens for part in parts]), lengths, parts[0].symbols)


def closed(tokens: np.ndarray, lengths: Iterable[int], symbols: Sequence[str]) -> Corpus:
    """Closes each sequence with a BREAK; `tokens` holds one spare place after each."""
    sizes = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    starts = np.append(0, np.cumsum(sizes + 1))
    tokens = tokens.astype(np.min_scalar_type(len(symbols)), copy=False)
    tokens[starts[1:] - 1] = BREAK
    return Corpus(tokens, starts, tuple(symbols))
