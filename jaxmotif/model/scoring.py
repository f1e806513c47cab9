"""The scores of weight matrices along sequences.

Each symbol, on each strand that is read, is tried under the matrix's middle column. That site
scores s = bias + Σ matrix[column, symbol] + profile(place); unknown symbols and overhang add 0.
The matrix's value in a sequence is log(1 + Σ eˢ): near 0 without a site, and near the best score
with one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.arrays import Array
from jaxmotif.data.corpus import Corpus, reverse_complement_columns
from jaxmotif.model.matrices import Filter, Motif
from jaxmotif.system import runtime

_CHUNK = 4096  # sites scored at once, so that their windows stay in the cache
MOST = 60.0  # eˢ must fit float32
ANYWHERE = (-(2**31), 2**31 - 1)


class Bank(NamedTuple):
    """Matrices of one odd width, each with its middle column in the middle."""

    matrices: Array  # [strands, matrices, frame, symbols]
    biases: Array  # [matrices]
    profiles: Array  # [strands, matrices, knots]
    bounds: Array  # [2, strands, matrices] the first and last position of the middle column

    @classmethod
    def of(cls, terms: Sequence[Motif | Filter], *, both_strands: bool, frame: int = 1) -> "Bank":
        """A term's profile, if it has one, says how many strands it reads."""
        half = max(frame, *(len(term.matrix) for term in terms)) // 2
        padded, bounds = [], []
        for term in terms:
            before, after = len(term.matrix) // 2, (len(term.matrix) - 1) // 2
            padded.append(np.pad(term.matrix, [(half - before, half - after), (0, 0)]))
            own = term.window and [start - 1 + before for start in term.window]
            bounds.append([own, ANYWHERE[::-1]] if own else [ANYWHERE, ANYWHERE])
        unplaced = ((0.0,),) * (1 + both_strands)
        profiles = np.array([term.profile or unplaced for term in terms]).swapaxes(0, 1)
        return cls(
            on_strands(np.array(padded), len(profiles)),
            np.array([term.bias for term in terms]),
            profiles,
            np.transpose(bounds)[:, : len(profiles)],
        )


def on_strands(matrices: Array, strands: int) -> Array:
    """[strands, ...] the matrices, and for the other strand their reverse complements."""
    forms = [matrices, reverse_complement_columns(matrices)][:strands]
    return matrices.__array_namespace__().stack(forms)


def knot_weights(positions: Array, lengths: Array, knots: int) -> Array:
    """[..., knots] for linear interpolation between the middles of equal parts of a sequence."""
    xp = positions.__array_namespace__()
    places = xp.clip((positions + 0.5) / xp.maximum(lengths, 1) * knots - 0.5, 0, knots - 1)
    return xp.maximum(1 - xp.abs(places[..., None] - xp.arange(knots)), 0)


class Stretch(NamedTuple):
    """A run of sites, as [strands, matrices, sites]. Those that can't be sites score −∞."""

    matches: np.ndarray  # the bias and the matrix
    scores: np.ndarray  # and the profile
    rows: np.ndarray  # [sites] rising
    positions: np.ndarray  # [sites] of the middle column in its row


def walk(bank: Bank, corpus: Corpus) -> Iterator[Stretch]:
    """Scores every site of a corpus, in order and in constant memory."""
    strands, count, frame, symbols = bank.matrices.shape
    half, lengths = frame // 2, corpus.lengths
    ends = np.cumsum(lengths + half)
    for begin in range(0, int(ends.max(initial=0)), _CHUNK):
        places = np.arange(begin - half, min(begin + _CHUNK, ends[-1]) + half)
        rows = np.minimum(np.searchsorted(ends, places, "right"), len(ends) - 1)
        positions = places - ends[rows] + lengths[rows] + half
        inside = (positions >= 0) & (positions < lengths[rows])
        tokens = corpus.tokens.take(corpus.starts[rows] + positions, mode="clip") * inside
        codes = (tokens == np.arange(1, symbols + 1)[:, None]).astype(bank.matrices.dtype)
        sites = len(places) - 2 * half
        windows = np.concatenate([codes[:, column : column + sites] for column in range(frame)])
        matches = (bank.matrices.reshape(strands * count, -1) @ windows).reshape(strands, count, -1)
        rows, positions, inside = (own[half : half + sites] for own in (rows, positions, inside))
        matches += bank.biases[:, None]
        matches += np.where(inside, 0, -np.inf)
        for strand, term in np.argwhere(bank.bounds[0] > ANYWHERE[0]):
            first, last = bank.bounds[:, strand, term]
            matches[strand, term, (positions < first) | (positions > last)] = -np.inf
        scores = np.minimum(matches + _profile(bank.profiles, positions, lengths[rows]), MOST)
        yield Stretch(matches, scores, rows, positions)


def _profile(profiles: np.ndarray, positions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    if profiles.shape[2] == 1:
        return profiles
    if np.ptp(lengths):
        return profiles @ knot_weights(positions, lengths, profiles.shape[2]).T
    # Rows of one length share their few positions.
    used, places = np.unique(positions, return_inverse=True)
    return (profiles @ knot_weights(used, lengths[0], profiles.shape[2]).T).take(places, 2)


def values(bank: Bank, corpus: Corpus) -> np.ndarray:
    """[sequences, matrices] log(1 + Σ eˢ)."""
    totals = np.zeros((len(corpus.lengths), len(bank.biases)))
    with runtime.one_blas_thread():
        for stretch in walk(bank, corpus):
            held, firsts = np.unique(stretch.rows, return_index=True)
            totals[held] += np.add.reduceat(np.exp(stretch.scores), firsts, axis=2).sum(0).T
    return np.log1p(totals)


def peak(term: Motif | Filter) -> float:
    """The value in a sequence whose only site is the best one."""
    best = term.bias + np.max(term.matrix, axis=1).sum() + np.max(term.profile or 0)
    return float(np.logaddexp(0, min(best, MOST)))
