"""Composition: many small terms, for a signal that is spread thinly. They come in blocks."""

from __future__ import annotations

import collections
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement, word_codes
from jaxmotif.model.matrices import Table

Shape = tuple[int, ...]  # the offsets at which a word's symbols stand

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


class Tally(NamedTuple):
    """How to count."""

    both_strands: bool = False  # whether a word and its reverse complement are one
    by_symbol: bool = False  # a row for each token, which gets its part of the words that it is in

    def matrix(
        self, corpus: Corpus, starts: np.ndarray, shape: Shape, numbers: np.ndarray, count: int
    ) -> scipy.sparse.csr_array:
        """For words of one shape, given where each starts and which of `count` it is."""
        if not self.by_symbol:
            return _table(corpus.owners[starts], numbers, (len(corpus.lengths), count))
        covered = np.add.outer(shape, starts).ravel()
        cells = _table(covered, np.tile(numbers, len(shape)), (len(corpus.tokens), count))
        return cells.astype(float) / len(shape)


class Kind(NamedTuple):
    counter: Callable[[Corpus, Tally], Counts]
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


def _length(corpus: Corpus, tally: Tally) -> Counts:
    """Ramps, each from 0 to 1 over a step. So a length past those of training adds no more."""
    if tally.by_symbol:
        return Counts(scipy.sparse.csr_array((len(corpus.tokens), 0)), [])
    steps = _STEPS * np.log2(np.maximum(corpus.lengths, 1))
    feet = np.arange(int(steps.max(initial=0)) + 1)
    ramps = scipy.sparse.csr_array(np.clip(steps[:, None] - feet, 0, 1))
    return Counts(ramps, [f"over {2 ** (foot / _STEPS):.4g}" for foot in feet])


def count_words(
    corpus: Corpus,
    shape: Shape,
    tally: Tally = Tally(),  # noqa: B008
) -> tuple[scipy.sparse.csr_array, np.ndarray]:
    """[sequences, words] of those of one shape, and their tokens."""
    starts, words, numbers = _find(corpus, shape, _left(corpus) > shape[-1], tally.both_strands)
    return tally.matrix(corpus, starts, shape, numbers, len(words)), words


@dataclasses.dataclass(frozen=True)
class Words:
    """Counts the words of some shapes."""

    shapes: Sequence[Shape]
    joint: str = ""

    def __call__(self, corpus: Corpus, tally: Tally) -> Counts:
        parts, symbols = [], np.array(["", *corpus.symbols], object)
        for shape in self.shapes:
            matrix, words = count_words(corpus, shape, tally)
            spelt = np.full((len(words), shape[-1] + 1), "*", object)
            spelt[:, shape] = symbols[words]
            parts.append(Counts(matrix, list(map(self.joint.join, spelt.tolist()))))
        return _beside(parts)


class Lookup:
    """Scores a block of molecules' words without counting them: a table has each word's weight."""

    def __init__(self, block: Block, symbols: Sequence[str], *, both_strands: bool):
        self._power, self._base = KINDS[block.kind].power, len(symbols) + 1
        self._outputs, self._tables = len(block.weights), {}
        tokens = {symbol: token for token, symbol in enumerate(symbols, 1)}
        listed: dict[Shape, dict[int, list[int]]] = collections.defaultdict(dict)
        for number, name in enumerate(block.names):
            shape = tuple(at for at, letter in enumerate(name) if letter in tokens)
            listed[shape][number] = [tokens[name[at]] for at in shape]
        for shape, own in listed.items():
            words, weights = np.array(list(own.values())), np.array(block.weights)[:, list(own)]
            table = np.zeros((self._outputs, *[self._base] * len(shape)))
            for form in [words, reverse_complement(words)] if both_strands else [words]:
                table[:, *form.T] = weights
            self._tables[shape] = table.reshape(self._outputs, -1)

    def scores(self, corpus: Corpus) -> np.ndarray:
        """[sequences, outputs]"""
        totals = np.zeros((self._outputs, len(corpus.lengths)))
        for shape, table in self._tables.items():
            codes = word_codes(corpus.tokens, shape, self._base)
            overhanging = np.subtract.outer(corpus.starts[1:] - 1, range(shape[-1] + 1))
            codes[overhanging.clip(0)] = 0
            totals += np.add.reduceat(table.take(codes, axis=1), corpus.starts[:-1], axis=1)
        return (totals / np.maximum(corpus.lengths, 1) ** self._power).T


def _placed(corpus: Corpus, tally: Tally) -> Counts:
    """Symbols, and pairs of bases, at each position from 1."""
    positions, left = _positions(corpus), _left(corpus)
    shapes = [(0,), (0, 1)][: 1 + (len(corpus.symbols) == 4)]
    return _beside([_at(corpus, tally, own, positions + 1, left > own[-1]) for own in shapes])


def _ends(corpus: Corpus, tally: Tally) -> Counts:
    """The first symbols, from 1, and the last, from −1."""
    positions, left = _positions(corpus), _left(corpus)
    first = _at(corpus, tally, (0,), positions + 1, positions < _ENDS)
    return _beside([first, _at(corpus, tally, (0,), -left, left <= _ENDS)])


def _pieces(corpus: Corpus, tally: Tally) -> Counts:
    """Runs of 2 to 5 characters within words. A space stands for a word's edge."""
    words = Words([(0,)])(corpus, tally)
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


def _positions(corpus: Corpus) -> np.ndarray:
    """[tokens] in its row, from 0."""
    return np.arange(len(corpus.tokens)) - np.repeat(corpus.starts[:-1], corpus.lengths + 1)


def _left(corpus: Corpus) -> np.ndarray:
    """[tokens] the symbols from it to its row's end."""
    return np.repeat(corpus.starts[1:] - 1, corpus.lengths + 1) - np.arange(len(corpus.tokens))


def _find(
    corpus: Corpus, shape: Shape, may_start: np.ndarray, both_strands: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where words of known symbols start; the distinct ones, as tokens; and which each is."""
    sizes = (len(corpus.symbols) + 1,) * len(shape)
    are_known = np.logical_and.reduce([np.roll(corpus.tokens != BREAK, -at) for at in shape])
    starts = np.flatnonzero(may_start & are_known)
    codes, numbers = _distinct(word_codes(corpus.tokens, shape, sizes[0])[starts].astype(np.intp))
    words = np.column_stack(np.unravel_index(codes, sizes))
    if both_strands:
        others = np.ravel_multi_index(tuple(reverse_complement(words).T), sizes)
        codes, merged = _distinct(np.minimum(codes, others))
        words, numbers = np.column_stack(np.unravel_index(codes, sizes)), merged[numbers]
    return starts, words, numbers


def _at(
    corpus: Corpus, tally: Tally, shape: Shape, at: np.ndarray, may_start: np.ndarray
) -> Counts:
    starts, words, numbers = _find(corpus, shape, may_start, False)
    spelt = ["".join(corpus.symbols[token - 1] for token in word) for word in words]
    least, base = int(at.min(initial=0)), max(len(words), 1)
    codes, numbers = _distinct((at[starts] - least) * base + numbers)
    names = [f"{spelt[code % base]}@{code // base + least}" for code in codes.tolist()]
    return Counts(tally.matrix(corpus, starts, shape, numbers, len(names)), names)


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


def _runs(*lengths: int) -> list[Shape]:
    return [tuple(range(length)) for length in lengths]


KINDS = {
    "length": Kind(_length, 0),
    "share": Kind(Words(_runs(1)), 1),
    "count": Kind(Words(_runs(1)), 0),
    "short": Kind(Words(_runs(2, 3)), 1),
    "gapped": Kind(Words(_GAPPED), 1),
    "pair": Kind(Words([(0, distance) for distance in DISTANCES]), 0.5),
    "place": Kind(_placed, 0),
    "end": Kind(_ends, 0),
    "phrase": Kind(Words(_runs(1, 2), joint=" "), None),
    "piece": Kind(_pieces, None),
    "run": Kind(Words(_runs(1, 2, 3, 4)), None),
}
