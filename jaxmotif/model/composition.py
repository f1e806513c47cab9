"""Composition: many small terms, for a signal that is spread thinly. They come in blocks."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.data.corpus import Corpus, reverse_complement
from jaxmotif.model.matrices import Table

_STEPS = 4  # of length, to each doubling
_ENDS = 3  # symbols
DISTANCES = range(1, 9)
# Where six bases stand. Each shape is its own mirror image, so both strands have the same words.
_GAPPED = (0, 1, 2, 4, 5, 6), (0, 1, 3, 4, 6, 7), (0, 1, 2, 5, 6, 7), (0, 2, 3, 4, 5, 7)


class Block(NamedTuple):
    kind: str  # one of KINDS
    names: tuple[str, ...]
    weights: Table  # [outputs, terms]
    rarities: tuple[float, ...] | None = None  # [terms] their idf, if the kind is weighed by it


class Counts(NamedTuple):
    matrix: scipy.sparse.csr_array  # [sequences, names]
    names: list[str]

    def of(self, names: Sequence[str]) -> scipy.sparse.csr_array:
        """[sequences, these names]"""
        places = dict(zip(names, itertools.count()))
        columns = np.array([places.get(name, -1) for name in self.names], int)
        kept = np.flatnonzero(columns >= 0)
        return self.matrix @ _table(kept, columns[kept], (len(self.names), len(names)))


class Kind(NamedTuple):
    counter: Callable[[Corpus, bool], Counts]  # and whether both strands are one
    power: float | None  # of the length, which divides the counts; None for TF-IDF


def values(
    kind: str, counts: scipy.sparse.csr_array, lengths: np.ndarray, rarities: Sequence[float] | None
) -> scipy.sparse.csr_array:
    """[sequences, terms]. TF-IDF is (1 + log count) × rarity, with each row scaled to norm 1."""
    matrix, power = counts.astype(float), KINDS[kind].power
    if power is None:
        matrix.data = (1 + np.log(matrix.data)) * np.array(rarities)[matrix.indices]
    divisors = np.sqrt(matrix.power(2).sum(1)) if power is None else lengths**power
    matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
    return matrix


def _length(corpus: Corpus, both_strands: bool) -> Counts:
    """Ramps, each from 0 to 1 over a step. So a length past those of training adds no more."""
    steps = _STEPS * np.log2(np.maximum(corpus.lengths, 1))
    feet = np.arange(int(steps.max(initial=0)) + 1)
    ramps = scipy.sparse.csr_array(np.clip(steps[:, None] - feet, 0, 1))
    return Counts(ramps, [f"over {2 ** (foot / _STEPS):.4g}" for foot in feet])


def count_words(
    corpus: Corpus, shape: tuple[int, ...], *, both_strands: bool = False
) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """[sequences, words] of those whose symbols stand at these offsets, and their tokens."""
    rows, _, left = _places(corpus)
    starts, words, numbers = _find(corpus, shape, left > shape[-1], both_strands)
    return _table(rows[starts], numbers, (len(corpus.lengths), len(words))), words


def _words(*shapes: tuple[int, ...], joint: str = "") -> Callable[[Corpus, bool], Counts]:
    def count(corpus: Corpus, both_strands: bool) -> Counts:
        parts, symbols = [], np.array(["", *corpus.symbols], object)
        for shape in shapes:
            matrix, words = count_words(corpus, shape, both_strands=both_strands)
            spelt = np.full((len(words), shape[-1] + 1), "*", object)
            spelt[:, shape] = symbols[words]
            parts.append(Counts(matrix, list(map(joint.join, spelt.tolist()))))
        return _beside(parts)

    return count


def _placed(corpus: Corpus, both_strands: bool) -> Counts:
    """Symbols, and pairs of bases, at each position from 1."""
    rows, positions, left = _places(corpus)
    shapes = [(0,), (0, 1)][: 1 + (len(corpus.symbols) == 4)]
    return _beside([_at(corpus, own, rows, positions + 1, left > own[-1]) for own in shapes])


def _ends(corpus: Corpus, both_strands: bool) -> Counts:
    """The first symbols, from 1, and the last, from −1."""
    rows, positions, left = _places(corpus)
    first = _at(corpus, (0,), rows, positions + 1, positions < _ENDS)
    return _beside([first, _at(corpus, (0,), rows, -left, left <= _ENDS)])


def _pieces(corpus: Corpus, both_strands: bool) -> Counts:
    """Runs of 2 to 5 characters within words. A space stands for a word's edge."""
    words = _words((0,))(corpus, False)
    numbers: dict[str, int] = {}
    cells = [
        (row, numbers.setdefault(padded[at : at + size], len(numbers)))
        for row, padded in enumerate(f" {word[:100]} " for word in words.names)
        for size in range(2, 6)
        for at in range(len(padded) - size + 1)
    ]
    rows, columns = np.array(cells, int).reshape(-1, 2).T
    spelling = _table(rows, columns, (len(words.names), len(numbers)))
    return Counts(words.matrix @ spelling, list(numbers))


def _places(corpus: Corpus) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each token: its row, its position from 0, and the symbols from it to the row's end."""
    rows = np.repeat(np.arange(len(corpus.lengths)), corpus.lengths + 1)
    positions = np.arange(len(rows)) - corpus.starts[rows]
    return rows, positions, corpus.lengths[rows] - positions


def _find(
    corpus: Corpus, shape: tuple[int, ...], may_start: np.ndarray, both_strands: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where words of known symbols start; the distinct ones, as tokens; and which each is."""
    sizes, starts = (len(corpus.symbols) + 1,) * len(shape), np.flatnonzero(may_start)
    letters = np.array([corpus.tokens[starts + offset] for offset in shape])
    is_known = letters.all(0)
    codes, numbers = _distinct(np.ravel_multi_index(tuple(letters), sizes)[is_known])
    words = np.column_stack(np.unravel_index(codes, sizes))
    if both_strands:
        others = np.ravel_multi_index(tuple(reverse_complement(words).T), sizes)
        codes, merged = _distinct(np.minimum(codes, others))
        words, numbers = np.column_stack(np.unravel_index(codes, sizes)), merged[numbers]
    return starts[is_known], words, numbers


def _at(
    corpus: Corpus, shape: tuple[int, ...], rows: np.ndarray, at: np.ndarray, may_start: np.ndarray
) -> Counts:
    starts, words, numbers = _find(corpus, shape, may_start, False)
    spelt = ["".join(corpus.symbols[token - 1] for token in word) for word in words]
    least, base = int(at.min(initial=0)), max(len(words), 1)
    codes, numbers = _distinct((at[starts] - least) * base + numbers)
    names = [f"{spelt[code % base]}@{code // base + least}" for code in codes.tolist()]
    return Counts(_table(rows[starts], numbers, (len(corpus.lengths), len(names))), names)


def _distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with the inverse. Small codes need no sorting."""
    if codes.max(initial=0) > len(codes):
        return np.unique(codes, return_inverse=True)
    is_used = np.bincount(codes) > 0
    return np.flatnonzero(is_used), (is_used.cumsum() - 1)[codes]


def _table(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> scipy.sparse.csr_array:
    """How often each cell is named."""
    cells = rows.astype(np.int32), columns.astype(np.int32)
    return scipy.sparse.csr_array((np.ones(len(rows), np.float32), cells), shape)


def _beside(parts: Sequence[Counts]) -> Counts:
    names = [name for part in parts for name in part.names]
    return Counts(scipy.sparse.hstack([part.matrix for part in parts], format="csr"), names)


def _runs(*lengths: int) -> list[tuple[int, ...]]:
    return [tuple(range(length)) for length in lengths]


KINDS = {
    "length": Kind(_length, 0),
    "share": Kind(_words((0,)), 1),
    "count": Kind(_words((0,)), 0),
    "short": Kind(_words(*_runs(2, 3)), 1),
    "gapped": Kind(_words(*_GAPPED), 1),
    "pair": Kind(_words(*((0, distance) for distance in DISTANCES)), 0.5),
    "place": Kind(_placed, 0),
    "end": Kind(_ends, 0),
    "phrase": Kind(_words(*_runs(1, 2), joint=" "), None),
    "piece": Kind(_pieces, None),
    "run": Kind(_words(*_runs(1, 2, 3, 4)), None),
}
