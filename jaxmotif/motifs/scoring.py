"""What a soft motif is, and its scores along sequences.

Each symbol, on each strand that is read, is tried under the motif's middle column. That site
scores s = bias + Σ matrix[column, symbol]; unknown symbols and overhang add 0. The motif's value
in a sequence is log(1 + Σ eˢ): near 0 without a site, and near the best score with one.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.data.alphabets import BREAK, Corpus
from jaxmotif.losses import Array

_CHUNK = 4096  # sites scored at once, so that their windows stay in the cache
_MOST = 60.0  # eˢ must fit float32


class Motif(NamedTuple):
    """One motif of a model. The columns of `matrix` follow the alphabet's symbols."""

    name: str
    consensus: str
    weights: tuple[float, ...]  # what a unit of its value adds to each score
    matrix: tuple[tuple[float, ...], ...]  # [width, symbols] log-odds
    bias: float
    threshold: float  # a site is reported from this score on
    probabilities: tuple[tuple[float, ...], ...]  # [width, symbols] counted from its sites
    sites: int  # how many were counted
    p_value: float  # on held-out rows, corrected for the number of motifs tried
    shares: tuple[float, ...]  # of the training sequences that hold a site, by class
    places: tuple[int, ...]  # those sites by twentieths of the sequence


class Bank(NamedTuple):
    """Matrices of one odd width, each with its middle column in the middle."""

    matrices: Array  # [motifs, frame, symbols]
    biases: Array  # [motifs]

    @classmethod
    def of(cls, motifs: Sequence[Any]) -> "Bank":
        """From anything with a `matrix` and a `bias`."""
        matrices = [motif.matrix for motif in motifs]
        half = max(len(matrix) // 2 for matrix in matrices)
        margins = [(half - len(m) // 2, half - (len(m) - 1) // 2) for m in matrices]
        padded = [np.pad(m, [margin, (0, 0)]) for m, margin in zip(matrices, margins, strict=True)]
        return cls(np.array(padded), np.array([motif.bias for motif in motifs]))


def site_scores(bank: Bank, tokens: Array, *, both_strands: bool) -> Array:
    """[strands, motifs, sites] for tokens [sites + frame − 1], as NumPy or JAX arrays."""
    xp = bank.matrices.__array_namespace__()
    motifs, frame, symbols = bank.matrices.shape
    sites = len(tokens) - frame + 1
    codes = (tokens == xp.arange(1, symbols + 1)[:, None]).astype(bank.matrices.dtype)
    windows = xp.concat([codes[:, column : column + sites] for column in range(frame)])
    filters = xp.stack([bank.matrices, bank.matrices[:, ::-1, ::-1]][: 1 + both_strands])
    scores = xp.reshape(filters, (-1, frame * symbols)) @ windows
    return xp.minimum(xp.reshape(scores, (-1, motifs, sites)) + bank.biases[:, None], _MOST)


def spaced(corpus: Corpus, rows: np.ndarray, slots: np.ndarray, margin: int) -> np.ndarray:
    """The rows' tokens, each at the start of a slot of its own, between two margins of BREAKs."""
    taken = corpus.take(rows)
    shifts = np.cumsum(slots) - slots + margin - taken.starts[:-1]
    tokens = np.full(slots.sum() + 2 * margin, BREAK, taken.tokens.dtype)
    tokens[np.repeat(shifts, taken.lengths + 1) + np.arange(len(taken.tokens))] = taken.tokens
    return tokens


class Stretch(NamedTuple):
    """Scores for a run of sites. Those in the gaps between sequences are −∞."""

    scores: np.ndarray  # [strands, motifs, sites]
    rows: np.ndarray  # [sites] rising
    positions: np.ndarray  # [sites] of the middle column in its row

    def add_odds(self, totals: np.ndarray) -> None:
        """Adds each row's Σ eˢ to totals [sequences, motifs]."""
        held, firsts = np.unique(self.rows, return_index=True)
        totals[held] += np.add.reduceat(np.exp(self.scores).sum(0), firsts, axis=1).T


def walk(bank: Bank, corpus: Corpus, *, both_strands: bool) -> Iterator[Stretch]:
    """Scores every site of a corpus, in order and in constant memory."""
    half, lengths = bank.matrices.shape[1] // 2, corpus.lengths
    ends = np.cumsum(lengths + half)
    for begin in range(0, int(ends.max(initial=0)), _CHUNK):
        places = np.arange(begin - half, min(begin + _CHUNK, ends[-1]) + half)
        rows = np.minimum(np.searchsorted(ends, places, "right"), len(ends) - 1)
        positions = places - ends[rows] + lengths[rows] + half
        inside = (positions >= 0) & (positions < lengths[rows])
        tokens = corpus.tokens.take(corpus.starts[rows] + positions, mode="clip") * inside
        middle = slice(half, len(places) - half)
        scores = site_scores(bank, tokens, both_strands=both_strands)
        scores += np.where(inside[middle], 0, -np.inf)
        yield Stretch(scores, rows[middle], positions[middle])


def values(bank: Bank, corpus: Corpus, *, both_strands: bool) -> np.ndarray:
    """[sequences, motifs] log(1 + Σ eˢ)."""
    totals = np.zeros((len(corpus.lengths), len(bank.biases)))
    for stretch in walk(bank, corpus, both_strands=both_strands):
        stretch.add_odds(totals)
    return np.log1p(totals)


def peak(motif: Motif) -> float:
    """The motif's value in a sequence whose only site is the best one."""
    return float(np.logaddexp(0, min(motif.bias + np.max(motif.matrix, axis=1).sum(), _MOST)))
