"""What a pattern is, how it prints, and the one matcher."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.features import Features
from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement, word_codes

_BASES = (None, *"ACGT")  # by token
_ESCAPED = {"*": "\\*", "@": "\\@", "\\": "\\\\", None: "*"}
_CHUNK = 1 << 16  # start positions walked at once, so that their arrays stay in the cache
_DENSE_EDGES = 1 << 23
_LEAP_WORDS = 1 << 16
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
    """A trie of patterns, walked from every start position at once.

    A path follows symbols as far as it can, and a wildcard begins another. Only the state in which
    a path ends is reported.

    Attributes:
      ends: [states, patterns] which patterns a path that ends there has matched. With both
        strands, their reverse complements follow as further columns.
    """

    def __init__(self, patterns: Sequence[Pattern], *, both_strands: bool):
        count = len(patterns)
        if both_strands:
            patterns = [*patterns, *(pattern.reverse_complement() for pattern in patterns)]
        used = sorted({token for pattern in patterns for token in pattern.tokens if token})
        self._other, wildcard = len(used) + 1, len(used) + 2
        self._codes: dict[str | None, int] = {token: code for code, token in enumerate(used, 1)}
        self._codes[None] = wildcard
        positions = sorted({pattern.position for pattern in patterns if pattern.position})
        self._positions = np.array(positions, np.int64)
        roots = {position: _ROOT + number for number, position in enumerate([None, *positions])}
        edges: dict[tuple[int, int], int] = {}
        finals = []
        for pattern in patterns:
            state = roots[pattern.position]
            for token in pattern.tokens:
                state = edges.setdefault(
                    (state, self._codes[token]), _ROOT + len(roots) + len(edges)
                )
            finals.append(state)
        states = _ROOT + len(roots) + len(edges)
        self.ends = _matched(finals, {e: s for e, s in edges.items() if e[1] != wildcard}, states)
        self._either_strand = (
            self.ends[:, :count] + self.ends[:, count:] if both_strands else self.ends
        )
        self._has_matched = np.diff(self.ends.indptr) > 0
        self._follow = _edge_lookup(edges, states, wildcard + 1)
        self._skip = self._follow(np.arange(states), np.full(states, wildcard))
        self._leap = None if self._skip.any() else _Leap.of(self._follow, self._other + 1)

    def counts(self, corpus: Corpus) -> scipy.sparse.csr_array:
        """[sequences, patterns]"""
        count, (states, patterns) = len(corpus.starts) - 1, self._either_strand.shape
        parts, owners = [scipy.sparse.csr_array((0, patterns), dtype=np.int32)], [np.zeros(0, int)]
        for rows, _, reached in self.walk(corpus):
            first = rows.min(initial=count)
            own = (rows - first).astype(np.uint16)  # This makes the sort a radix sort.
            edges = np.append(0, np.bincount(own).cumsum())
            entries = np.ones(len(own), np.int32), reached.take(own.argsort(kind="stable")), edges
            parts.append(
                scipy.sparse.csr_array(entries, (len(edges) - 1, states)) @ self._either_strand
            )
            owners.append(first + np.arange(len(edges) - 1))
        rows = np.concatenate(owners)  # A row may lie in several chunks.
        entries = (
            np.ones(len(rows), np.int32),
            np.arange(len(rows)),
            np.searchsorted(rows, np.arange(count + 1)),
        )
        return scipy.sparse.csr_array(entries, (count, len(rows))) @ scipy.sparse.vstack(
            parts, "csr"
        )

    def walk(self, corpus: Corpus) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yields the paths that match anything, in chunks: their rows, first places and ends."""
        codes = np.array([BREAK, *(self._codes.get(own, self._other) for own in corpus.symbols)])
        tokens = corpus.tokens
        for begin in range(0, len(tokens), _CHUNK):
            end = min(begin + _CHUNK, len(tokens))
            first = np.searchsorted(corpus.starts, begin, "right") - 1
            starts = corpus.starts[first : np.searchsorted(corpus.starts, end) + 1]
            rows = np.repeat(np.arange(len(starts) - 1) + first, np.diff(starts.clip(begin, end)))
            places = np.arange(begin, end)
            if leap := self._leap:
                states, go_on = leap.over(
                    codes.take(tokens[begin : end + leap.length]), len(places)
                )
                ended = np.flatnonzero(self._has_matched.take(states) & ~go_on)
                alive = np.flatnonzero(go_on)
                found = [(begin + ended, states.take(ended))]
                found += self._descend(
                    tokens[leap.length :], codes, begin + alive, states.take(alive)
                )
            else:
                found = list(self._descend(tokens, codes, places, np.full(len(places), _ROOT)))
            if len(self._positions):
                positions = places - corpus.starts[rows] + 1
                tied = np.flatnonzero(np.isin(positions, self._positions))
                roots = _ROOT + 1 + np.searchsorted(self._positions, positions[tied])
                found += self._descend(tokens, codes, places[tied], roots)
            origins, reached = (np.concatenate(part) for part in zip(*found, strict=True))
            yield rows.take(origins - begin), origins, reached

    def _descend(
        self, tokens: np.ndarray, by_token: np.ndarray, places: np.ndarray, states: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The places and last states of the paths that go on from these, a symbol at a time."""
        while len(places):
            codes = by_token.take(tokens.take(places))
            children = self._follow(states, codes)
            ended = np.flatnonzero((children == _DEAD) & self._has_matched.take(states))
            yield places.take(ended), states.take(ended)
            if not self._leap:
                places = np.tile(places, 2)
                children = np.append(children, self._skip.take(states) * (codes != BREAK))
            alive = np.flatnonzero(children != _DEAD)
            tokens, places, states = tokens[1:], places.take(alive), children.take(alive)


class _Leap(NamedTuple):
    """The first symbols of a walk in one step. Most paths end within them."""

    base: int
    length: int
    states: np.ndarray  # [words] the last that each reaches
    go_on: np.ndarray  # [words] whether that is at its end

    @classmethod
    def of(cls, follow: Callable[[np.ndarray, np.ndarray], np.ndarray], base: int) -> _Leap:
        length = max(int(np.log(_LEAP_WORDS) / np.log(max(base, 4))), 1)
        alive = last = np.array([_ROOT])
        for _ in range(length):
            alive = follow(np.repeat(alive, base), np.tile(np.arange(base), len(alive)))
            last = np.where(alive == _DEAD, np.repeat(last, base), alive)
        return cls(base, length, last, alive != _DEAD)

    def over(self, codes: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Those two fields for the first `count` places."""
        narrow = codes.astype(np.min_scalar_type(self.base))
        words = word_codes(narrow, range(self.length), self.base)[:count].astype(np.intp)
        return self.states.take(words), self.go_on.take(words)


def _matched(
    finals: Sequence[int], edges: dict[tuple[int, int], int], states: int
) -> scipy.sparse.csr_array:
    """[states, patterns] those that end at a state, or before it along these edges."""
    matched: list[list[int]] = [[] for _ in range(states)]
    for number, state in enumerate(finals):
        matched[state].append(number)
    for (parent, _), child in edges.items():  # Parents come first.
        matched[child] += matched[parent]
    numbers = np.fromiter(itertools.chain(*matched), np.int32)
    entries = np.ones(len(numbers), np.int32), numbers, np.cumsum([0, *map(len, matched)])
    return scipy.sparse.csr_array(entries, (states, len(finals)))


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
