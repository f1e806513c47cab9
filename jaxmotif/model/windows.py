"""Sequences unlike those of training: far longer ones, and those with no known symbol.

A score that sums evidence grows with length, so a long sequence is scored in windows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jaxmotif.data.corpus import Corpus, closed, joined
from jaxmotif.system import files

_OVERLAP = 2  # windows over each symbol
_BATCH = 1 << 20  # symbols


class Windows(NamedTuple):
    width: int
    longest: int  # Longer sequences are cut.
    # Scores combine as t·log(mean(exp(s / t))); with None, as their mean.
    temperature: float | None
    blank: tuple[float, ...]  # [outputs] the scores where no symbol is known

    def starts(self, length: int) -> np.ndarray:
        """Of the windows, spread evenly from end to end."""
        count = -(-_OVERLAP * (length - self.width) // self.width) + 1
        return np.unique(np.linspace(0, length - self.width, count).round().astype(int))

    def cut(self, corpus: Corpus, row: int) -> Iterator[Corpus]:
        """A long row's windows, in batches."""
        tokens = corpus.tokens[corpus.starts[row] : corpus.starts[row + 1]]
        frames, starts = sliding_window_view(tokens, self.width + 1), self.starts(len(tokens) - 1)
        for own in np.array_split(starts, min(len(starts), -(-len(starts) * self.width // _BATCH))):
            yield closed(frames[own].ravel(), [self.width] * len(own), corpus.symbols)

    def combine(self, scores: np.ndarray, is_known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From scores [windows, outputs]: the whole's [outputs], and the windows' shares."""
        shares = np.repeat(is_known[:, None] / is_known.sum(), scores.shape[1], axis=1)
        if self.temperature is None:
            return np.sum(shares * scores, axis=0), shares
        best = scores[is_known].max(0)
        shares *= np.exp(np.minimum(scores - best, 0) / self.temperature)
        return best + self.temperature * np.log(shares.sum(0)), shares / shares.sum(0)

    def scores(self, corpus: Corpus, score: Callable[[Corpus], np.ndarray]) -> np.ndarray:
        """[sequences, outputs], given the plain scores."""
        is_known, is_long = are_known(corpus), corpus.lengths > self.longest
        scores = np.tile(np.array(self.blank, float), (len(is_long), 1))
        if (usual := is_known & ~is_long).any():
            scores[usual] = score(corpus if usual.all() else corpus.take(np.flatnonzero(usual)))
        rows = np.flatnonzero(is_known & is_long)
        parts, found = (part for row in rows.tolist() for part in self.cut(corpus, row)), []
        for taken in files.batches(parts, lambda part: len(part.tokens), _BATCH):
            batch = joined(taken)
            found.append((score(batch), are_known(batch)))
        if found:
            ends = np.cumsum([len(self.starts(length)) for length in corpus.lengths[rows]])[:-1]
            own, known = (
                np.split(np.concatenate(field), ends) for field in zip(*found, strict=True)
            )
            scores[rows] = [self.combine(*pair)[0] for pair in zip(own, known, strict=True)]
        return scores


def are_known(corpus: Corpus) -> np.ndarray:
    """[sequences] whether it holds any known symbol."""
    return np.maximum.reduceat(corpus.tokens, corpus.starts[:-1]) > 0
