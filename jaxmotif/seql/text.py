"""The text that is searched: the sequences, and the copies that strands and positions add."""

from typing import NamedTuple

import numpy as np

from jaxmotif.data.alphabets import BREAK, Corpus, reverse_complement
from jaxmotif.patterns import Pattern


class SearchText(NamedTuple):
    """Runs of tokens, each closed by a BREAK and owned by one row."""

    corpus: Corpus
    tokens: np.ndarray  # the corpus's own, then at most one copy of the same size
    breaks: np.ndarray  # [runs] where each run ends
    rows: np.ndarray  # [runs]
    positions: bool

    def runs(self) -> np.ndarray:
        """[tokens] the run that each token lies in."""
        sizes = np.diff(self.breaks, prepend=-1)
        return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)

    def pattern(self, start: int, length: int, wildcards: int = 0) -> Pattern:
        """The pattern found at `start`; bit k of `wildcards` makes its token k a wildcard."""
        tokens, position = self.tokens, None
        if self.positions and start >= len(self.corpus.tokens):
            start -= len(self.corpus.tokens)
            row = np.searchsorted(self.corpus.starts, start, "right") - 1
            position = int(start - self.corpus.starts[row] + 1)
        symbols = [self.corpus.symbols[t - 1] for t in tokens[start : start + length].tolist()]
        return Pattern(
            tuple(None if wildcards >> k & 1 else symbol for k, symbol in enumerate(symbols)),
            position,
        )


def lay_out(corpus: Corpus, *, both_strands: bool, positions: bool) -> SearchText:
    """Appends the other strand, or a copy whose tokens are (position, symbol) pairs.

    A substring of that copy occurs only where it has the same position, so patterns tied to a
    position need no index of their own.
    """
    tokens = corpus.tokens
    breaks = np.flatnonzero(tokens == BREAK)
    rows = np.searchsorted(corpus.starts, breaks, "right") - 1
    if both_strands:
        other = np.roll(reverse_complement(tokens), -1)
        tokens = np.concatenate([tokens, other])
        breaks, rows = np.flatnonzero(tokens == BREAK), np.concatenate([rows, rows[::-1]])
    elif positions:
        offsets = np.arange(len(tokens)) - np.repeat(corpus.starts[:-1], corpus.lengths + 1)
        pairs = (tokens + (offsets + 1) * len(corpus.symbols)) * (tokens != BREAK)
        if pairs.max() > len(pairs):  # Number only the pairs that occur.
            pairs = (np.unique(pairs, return_inverse=True)[1] + len(corpus.symbols)) * (pairs > 0)
        breaks, rows = np.concatenate([breaks, breaks + len(tokens)]), np.tile(rows, 2)
        tokens = np.concatenate([tokens, pairs.astype(np.min_scalar_type(pairs.max()))])
    return SearchText(corpus, tokens, breaks.astype(np.int32), rows.astype(np.int32), positions)
