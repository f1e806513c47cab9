"""The scores of weight matrices along sequences.

Each symbol, on each strand that is read, is tried under the matrix's middle column. That site
scores s = bias + Σ matrix[column, symbol] + profile(place); unknown symbols and overhang add 0.
The matrix's value in a sequence is log(1 + Σ eˢ): near 0 without a site, and near the best score
with one.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.arrays import Array
from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement_columns, word_codes
from jaxmotif.model.matrices import Filter, Motif

_CHUNK = 1 << 19  # scores made at once, so that they stay in the cache
_LONGEST_KEPT = 512  # symbols of a row
_STRETCH = 1 << 16  # sites that are laid out at once
_WORDS = 4096  # the most rows of one table
MOST = 60.0  # eˢ must fit float32
ANYWHERE = (-(2**31), 2**31 - 1)


class Bank(NamedTuple):
    """Matrices of one odd width, each with its middle column in the middle."""

    matrices: Array  # [strands, matrices, frame, symbols]
    biases: Array  # [matrices]
    profiles: Array  # [strands, matrices, knots]
    bounds: Array  # [2, strands, matrices] the first and last position of the middle column

    @classmethod
    def of(cls, terms: Sequence[Motif | Filter], *, both_strands: bool, frame: int = 1) -> Bank:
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
    """[..., knots] for linear interpolation."""
    xp, places = positions.__array_namespace__(), _among_knots(positions, lengths, knots)
    return xp.maximum(1 - xp.abs(places[..., None] - xp.arange(knots)), 0)


def _among_knots(positions: Array, lengths: Array, knots: int) -> Array:
    """From 0 to knots − 1. The knots are the middles of equal parts of a sequence."""
    xp = positions.__array_namespace__()
    return xp.clip((positions + 0.5) / xp.maximum(lengths, 1) * knots - 0.5, 0, knots - 1)


class Stretch(NamedTuple):
    """A run of sites. A lane is a matrix on a strand, and the given strand's come first."""

    odds: np.ndarray  # [sites, lanes] eˢ; 0 where a matrix may not lie
    rows: np.ndarray  # [sites] rising
    positions: np.ndarray  # [sites] of the middle column in its row


class Scanner:
    """Scores sites by words: a table holds each word's odds in a few columns of every lane.

    A site's odds are then the product of a few rows and the profile's, so no site needs an `exp`.
    """

    def __init__(self, bank: Bank, precision: type = np.float64):
        self.bank, self._precision = bank, precision
        strands, count, frame, symbols = bank.matrices.shape
        self._word = int(np.log(_WORDS) / np.log(symbols + 1))
        padding = [(0, 0), (0, -frame % self._word), (1, 0)]  # Token 0 adds nothing.
        columns = np.pad(bank.matrices.reshape(-1, frame, symbols), padding).transpose(1, 2, 0)
        columns[0] += np.tile(bank.biases, strands)
        tables = [
            functools.reduce(lambda a, b: (a[:, None] + b).reshape(-1, strands * count), own)
            for own in np.split(columns, len(columns) // self._word)
        ]
        self._tables: list[np.ndarray] = [np.exp(own).astype(precision, "C") for own in tables]
        self.profile = bank.profiles.reshape(strands * count, -1).T  # [knots, lanes]
        self._may_pass_most = np.any(columns.max(1).sum(0) + self.profile.max(0) > MOST)
        self._by_length: dict[int, np.ndarray] = {}

    def walk(self, corpus: Corpus) -> Iterator[Stretch]:
        """Every site, in order and in constant memory."""
        (*_, frame, symbols), lengths = self.bank.matrices.shape, corpus.lengths
        size = max(_CHUNK // self.profile.shape[1], 1)
        for tokens, places, rows, positions in _stretches(corpus, frame // 2, _STRETCH):
            words = word_codes(tokens, range(self._word), symbols + 1)
            picks = [
                words[at:].take(places, mode="clip").astype(np.intp)
                for at in range(0, frame, self._word)
            ]
            for block in _blocks(positions, size):
                odds = self._of_places(positions[block], lengths[rows[block]])
                for table, picked in zip(self._tables, picks, strict=True):
                    odds *= table.take(picked[block], axis=0)
                yield Stretch(odds, rows[block], positions[block])

    def matches(self, stretch: Stretch, corpus: Corpus, sites: Array, lanes: Array) -> np.ndarray:
        """Those sites' scores, less the profile."""
        rows = stretch.rows[sites]
        lengths = corpus.starts[rows + 1] - corpus.starts[rows] - 1
        weights = knot_weights(stretch.positions[sites], lengths, len(self.profile))
        return np.log(stretch.odds[sites, lanes]) - np.sum(weights * self.profile.T[lanes], axis=1)

    def _of_places(self, positions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """`_placed`, worked out once for each length where the sites are those of whole rows."""
        if positions[0] > 0 or positions[-1] < lengths[-1] - 1:
            return self._placed(positions, lengths)
        sizes = lengths[positions == 0]
        distinct, numbers = np.unique(sizes, return_inverse=True)
        firsts = np.repeat((distinct.cumsum() - distinct)[numbers], sizes)
        table = np.concatenate(list(map(self._of_row, distinct.tolist())))
        return table.take(firsts + positions, axis=0)

    def _of_row(self, length: int) -> np.ndarray:
        """`_placed` for a whole row. Those of short rows are kept."""
        if (odds := self._by_length.get(length)) is None:
            odds = self._placed(np.arange(length), np.full(length, length))
            if length <= _LONGEST_KEPT:
                self._by_length[length] = odds
        return odds

    def _placed(self, positions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """[sites, lanes] the odds that their places give."""
        profile: np.ndarray = np.vstack([self.profile, self.profile[-1]], dtype=self._precision)
        between = _among_knots(positions, lengths, len(self.profile)).astype(self._precision)
        before = between.astype(int)
        odds = np.diff(profile, axis=0).take(before, axis=0) * (between % 1)[:, None]
        odds = np.exp(odds + profile.take(before, axis=0))
        bounds = self.bank.bounds.reshape(2, -1)
        for lane in np.flatnonzero(bounds[0] > ANYWHERE[0]):
            odds[(positions < bounds[0, lane]) | (positions > bounds[1, lane]), lane] = 0
        return odds

    def _capped(self, odds: np.ndarray) -> np.ndarray:
        return np.minimum(odds, np.exp(MOST)) if self._may_pass_most else odds

    def totals(self, corpus: Corpus) -> np.ndarray:
        """[sequences, matrices] Σ eˢ."""
        strands, count = self.bank.matrices.shape[:2]
        totals = np.zeros((len(corpus.starts) - 1, strands * count))
        for odds, rows, _ in self.walk(corpus):
            totals[rows[0] : rows[-1] + 1] += _sums_by_row(self._capped(odds), rows)
        return totals.reshape(-1, strands, count).sum(1)

    def shares(self, corpus: Corpus, weights: np.ndarray) -> np.ndarray:
        """[tokens] each letter's log-odds in a site, times the score's slope in that site's."""
        strands, count, frame, symbols = self.bank.matrices.shape
        slopes = np.tile(weights / (1 + self.totals(corpus)), strands)
        letters = np.pad(self.bank.matrices.reshape(-1, frame, symbols), [(0, 0), (0, 0), (1, 0)])
        shares = np.zeros(len(corpus.tokens))
        for odds, rows, positions in self.walk(corpus):
            starts, ends = corpus.starts[rows, None], corpus.starts[rows + 1, None]
            covered = starts + positions[:, None] + np.arange(frame) - frame // 2
            covered = np.where((covered >= starts) & (covered < ends), covered, ends - 1)
            effects = np.tensordot(self._capped(odds) * slopes[rows], letters, 1)
            own = np.take_along_axis(effects, corpus.tokens[covered, None], 2)
            np.add.at(shares, covered.ravel(), own.ravel())
        return shares


def _blocks(positions: np.ndarray, size: int) -> Iterator[slice]:
    """Of at most `size` sites. A row is cut only if it has more."""
    begin = 0
    while begin < len(positions):
        end = min(begin + size, len(positions))
        if end < len(positions) and positions[end] < end - begin:
            end -= positions[end]
        yield slice(begin, end)
        begin = end


def _sums_by_row(odds: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """[from the first row to the last, lanes]. Rows of one length have a quicker way."""
    edges = np.searchsorted(rows, np.arange(rows[0], rows[-1] + 2))
    if np.all(edges == edges[1] * np.arange(len(edges))):
        return np.einsum("rsl->rl", odds.reshape(len(edges) - 1, edges[1], -1))
    entries = np.ones(len(rows), odds.dtype), np.arange(len(rows)), edges
    return scipy.sparse.csr_array(entries, (len(edges) - 1, len(rows))) @ odds


def _stretches(corpus: Corpus, half: int, size: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Tokens with `half` blanks around each row; and each site's frame in them, row and position.

    A row that fits in a stretch is never cut, so its sums don't depend on its neighbours.
    """
    starts, begin = corpus.starts, 0
    while begin < len(corpus.tokens):
        first, last = np.searchsorted(starts, [begin, begin + size], "right") - 1
        end, last = (starts[last], last) if last > first else (begin + size, first + 1)
        edges = starts[first : last + 1]
        counts = np.minimum(edges[1:] - 1, end) - np.maximum(edges[:-1], begin)
        numbers = np.repeat(np.arange(last - first), counts)
        sites = begin + np.arange(len(numbers)) + numbers
        low, high = max(begin - half, edges[0]), min(end + half, edges[-1])
        around = [half - (begin - low), *(edges[1:] - low).clip(max=high - low)]
        blanks = np.append(np.zeros(around[0], int), np.repeat(around[1:], half))
        tokens = np.insert(corpus.tokens[low:high], blanks, BREAK)
        if len(sites):
            yield tokens, sites - begin + half * numbers, first + numbers, sites - edges[numbers]
        begin = end


def peak(term: Motif | Filter) -> float:
    """The value in a sequence whose only site is the best one."""
    best = term.bias + np.max(term.matrix, axis=1).sum() + np.max(term.profile or 0)
    return float(np.logaddexp(0, min(best, MOST)))
