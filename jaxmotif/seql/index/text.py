"""The text that is searched: the sequences, and the copies that strands and positions add."""

import itertools
from typing import NamedTuple

import numpy as np

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement
from jaxmotif.model.patterns import Pattern

_STRETCH = 1 << 20  # tokens; positions are worked out in eight bytes each


class Runs(NamedTuple):
    """A whole text in memory: runs of tokens, each closed by a BREAK and owned by one row."""

    tokens: np.ndarray
    breaks: np.ndarray  # [runs] where each run ends
    rows: np.ndarray  # [runs]

    def of_tokens(self) -> np.ndarray:
        """[tokens] the run that each token lies in."""
        sizes = np.diff(self.breaks, prepend=-1)
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


class SearchText(NamedTuple):
    """The corpus, then its other strand, or a copy whose tokens are (position, symbol) pairs.

    A substring of that copy occurs only where it has the same position, so patterns tied to a
    position need no index of their own.
    """

    corpus: Corpus
    both_strands: bool = False
    positions: bool = False

    @property
    def size(self) -> int:
        return len(self.corpus.tokens) * (2 if self.both_strands or self.positions else 1)

    @property
    def largest_token(self) -> int:
        copies = int(self.corpus.lengths.max()) + 1 if self.positions else 1
        return len(self.corpus.symbols) * copies

    def read(self, begin: int, end: int) -> np.ndarray:
        """The tokens of a stretch. Past the end, all are BREAK."""
        own, count = self.corpus.tokens, len(self.corpus.tokens)
        pieces = [own[begin:end]]
        first, last = max(begin - count, 0), min(end - count, count)
        if first < last and self.both_strands:
            other = own[max(count - 1 - last, 0) : count - 1 - first]
            pieces.append(reverse_complement(other))
        elif first < last and self.positions:
            places, tokens = np.arange(first, last), own[first:last]
            positions = places - self.corpus.starts[self.rows(places)] + 1
            pieces.append((tokens + positions * len(self.corpus.symbols)) * (tokens != BREAK))
        missing = end - begin - sum(map(len, pieces))
        return np.concatenate([*pieces, np.zeros(missing, np.uint8)])

    def rows(self, places: np.ndarray) -> np.ndarray:
        """The row of each place. A BREAK belongs to the run that it closes."""
        count = len(self.corpus.tokens)
        origins = 2 * count - 1 - places if self.both_strands else places - count
        return np.searchsorted(
            self.corpus.starts[1:], np.where(places < count, places, origins), "right"
        )

    def whole(self) -> Runs:
        kind = np.min_scalar_type(self.largest_token)
        edges = itertools.pairwise([*range(0, self.size, _STRETCH), self.size])
        tokens = np.concatenate([self.read(*own).astype(kind, copy=False) for own in edges])
        if self.positions:
            if tokens.max() > len(tokens):  # Number only the pairs that occur.
                tokens = np.unique(tokens, return_inverse=True)[1]
            tokens = tokens.astype(np.min_scalar_type(tokens.max()))
        breaks = np.flatnonzero(tokens == BREAK)
        return Runs(tokens, breaks.astype(np.int32), self.rows(breaks).astype(np.int32))

    def pattern(self, start: int, length: int, wildcards: int = 0) -> Pattern:
        """The pattern found at `start`; bit k of `wildcards` makes its token k a wildcard."""
        position = None
        if self.positions and start >= len(self.corpus.tokens):
            start -= len(self.corpus.tokens)
            position = int(start - self.corpus.starts[self.rows(np.array(start))] + 1)
        symbols = [self.corpus.symbols[t - 1] for t in self.read(start, start + length).tolist()]
        return Pattern(
            tuple(None if wildcards >> k & 1 else symbol for k, symbol in enumerate(symbols)),
            position,
        )
