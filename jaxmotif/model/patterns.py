"""What a pattern is, how it prints, and the one matcher."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.features import Features
from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement

_BASES = (None, *"ACGT")  # by token
_ESCAPED = {"*": "\\*", "@": "\\@", "\\": "\\\\", None: "*"}
_CHUNK = 1 << 16  # start positions walked at once, so that their arrays stay in the cache
_DENSE_EDGES = 1 << 23
_DEAD, _ROOT = 0, 1


class Pattern(NamedTuple):
    """Symbols in a row. None is a wildcard: any one known symbol."""

    tokens: tuple[str | None, ...]
    position: int | None = None  # where it must start, counted from 1

    def text(self, alphabet: str) -> str:
        """`GT@31` or `F0*EE`. A real `*`, `@` or backslash has a backslash before it."""
        gap = " " if alphabet in ("words", "hex", "bytes") else ""
        body = gap.join(_ESCAPED.get(token) or str(token) for token in self.tokens)
        return body if self.position is None else f"{body}@{self.position}"

    def reverse_complement(self) -> Pattern:
        other = reverse_complement(np.array([_BASES.index(token) for token in self.tokens]))
        return Pattern(tuple(_BASES[token] for token in other.tolist()))


def values(
    counts: scipy.sparse.csr_array, corpus: Corpus, features: Features
) -> scipy.sparse.csr_array:
    """[sequences, patterns] from their matches; without the column scales, which weights hold."""
    scales = np.repeat(features.row_scales(corpus.lengths), np.diff(counts.indptr))
    entries = scales * counts.data if features.counts else scales
    return scipy.sparse.csr_array((entries, counts.indices, counts.indptr), counts.shape)


def count_matches(
    patterns: Sequence[Pattern], corpus: Corpus, *, both_strands: bool
) -> scipy.sparse.csr_array:
    """[sequences, patterns]: the number of matches, overlapping ones included."""
    return Matcher(patterns, both_strands=both_strands).counts(corpus)


class Matcher:
    """A trie of patterns, walked from every start position at once, a symbol at a time.

    Attributes:
      ends: [states, patterns] which patterns end at each state. With both strands, their
        reverse complements follow as further columns.
    """

    def __init__(self, patterns: Sequence[Pattern], *, both_strands: bool):
        self._count = len(patterns)
        if both_strands:
            patterns = [*patterns, *(pattern.reverse_complement() for pattern in patterns)]
        used = sorted({token for pattern in patterns for token in pattern.tokens if token})
        wildcard, other = len(used) + 1, len(used) + 2
        codes: dict[str | None, int] = {token: code for code, token in enumerate(used, 1)}
        codes[None] = wildcard
        self._codes, self._other = codes, other
        positions = sorted({pattern.position for pattern in patterns if pattern.position})
        self._positions = np.array(positions, np.int64)
        roots = {position: _ROOT + number for number, position in enumerate([None, *positions])}
        edges: dict[tuple[int, int], int] = {}
        finals = []
        for pattern in patterns:
            state = roots[pattern.position]
            for token in pattern.tokens:
                state = edges.setdefault((state, codes[token]), _ROOT + len(roots) + len(edges))
            finals.append(state)
        states = _ROOT + len(roots) + len(edges)
        self.ends = scipy.sparse.csr_array(
            (np.ones(len(finals), np.int64), (np.array(finals, int), np.arange(len(finals)))),
            shape=(states, len(finals)),
        )
        self._is_final = np.diff(self.ends.indptr) > 0
        self._follow = _edge_lookup(edges, states, other + 1)
        self._skip = self._follow(np.arange(states), np.full(states, wildcard))

    def counts(self, corpus: Corpus) -> scipy.sparse.csr_array:
        """[sequences, patterns]"""
        states = self.ends.shape[0]
        cells, counts = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
        for rows, _, reached in self.walk(corpus):
            first = int(rows.min(initial=len(corpus.starts)))
            keys = (rows - first) * states + reached
            narrow = np.min_scalar_type(keys.max(initial=1 << 16))  # It sorts faster.
            cell, count = np.unique(keys.astype(narrow), return_counts=True)
            cells.append(cell.astype(np.int64) + first * states)
            counts.append(count)
        visits = scipy.sparse.csr_array(
            (np.concatenate(counts), np.divmod(np.concatenate(cells), states)),
            shape=(len(corpus.lengths), states),
        )
        strands = self.ends[:, : self._count]
        if self.ends.shape[1] > self._count:
            strands = strands + self.ends[:, self._count :]
        return visits @ strands

    def walk(self, corpus: Corpus) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yields the matches in chunks: their rows, first places and final states."""
        codes = np.array([BREAK, *(self._codes.get(own, self._other) for own in corpus.symbols)])
        for begin in range(0, len(corpus.tokens), _CHUNK):
            end = min(begin + _CHUNK, len(corpus.tokens))
            first = np.searchsorted(corpus.starts, begin, "right") - 1
            starts = corpus.starts[first : np.searchsorted(corpus.starts, end) + 1]
            rows = np.repeat(np.arange(len(starts) - 1) + first, np.diff(starts.clip(begin, end)))
            places = np.arange(begin, end)
            states = np.full(len(places), _ROOT)
            if len(self._positions):
                positions = places - corpus.starts[rows] + 1
                tied = np.flatnonzero(np.isin(positions, self._positions))
                roots = _ROOT + 1 + np.searchsorted(self._positions, positions[tied])
                places, states = np.append(places, places[tied]), np.append(states, roots)
            origins, reached = self._descend(corpus.tokens, codes, places, states)
            yield rows[origins - begin], origins, reached

    def _descend(
        self, tokens: np.ndarray, by_token: np.ndarray, places: np.ndarray, states: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        found = []
        has_wildcards = self._skip.any()
        depth = 0
        while len(places):
            codes = by_token.take(tokens[depth:].take(places))
            children = self._follow(states, codes)
            if has_wildcards:
                places = np.tile(places, 2)
                children = np.append(children, self._skip.take(states) * (codes != BREAK))
            alive = np.flatnonzero(children != _DEAD)
            places, states = places.take(alive), children.take(alive)
            final = np.flatnonzero(self._is_final.take(states))
            found.append((places.take(final), states.take(final)))
            depth += 1
        return tuple(np.concatenate(part) for part in zip(*found, strict=True))


def _edge_lookup(
    edges: dict[tuple[int, int], int], states: int, width: int
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """(states, codes) -> children, by a full table unless a large vocabulary makes it too big."""
    keys = np.array([state * width + code for state, code in edges] + [states * width])
    children = np.array([*edges.values(), _DEAD])
    if states * width <= _DENSE_EDGES:
        table = np.zeros(states * width + 1, np.int64)
        table[keys] = children
        return lambda states, codes: table.take(states * width + codes)
    order = np.argsort(keys)
    keys, children = keys[order], children[order]

    def search(states: np.ndarray, codes: np.ndarray) -> np.ndarray:
        wanted = states * width + codes
        at = np.searchsorted(keys, wanted)
        return np.where(keys[at] == wanted, children[at], _DEAD)

    return search
