"""The exact search for patterns with wildcards: a tree of occurrence lists, cut by the SEQL bound.

A node's children add a gap, which may be empty, and then a symbol. The tree is walked depth first,
in chunks of many nodes, so that memory stays small and each NumPy call has enough to do.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxmotif.data.alphabets import BREAK
from jaxmotif.errors import InputError
from jaxmotif.features import Features
from jaxmotif.seql import part
from jaxmotif.seql.bound import Bound
from jaxmotif.seql.candidates import UNINDEXED, Candidates, Limits
from jaxmotif.seql.text import SearchText

_CHUNK = 1 << 17  # occurrences
_PLACE_BITS = 30  # A place shares one sort key with its node and symbol.
_WORK_PER_TOKEN = 2000  # occurrences that one search may read
_LEAST_WORK = 300_000_000
_MAX_WAITING = 200_000_000  # occurrences on the stack, at 8 bytes each


class _Nodes(NamedTuple):
    """Patterns and their occurrences. A node's occurrences are in order of rows."""

    places: np.ndarray  # [occurrences] of the token that follows the pattern
    sizes: np.ndarray  # [nodes]
    lengths: np.ndarray  # [nodes]
    wildcards: np.ndarray  # [nodes] bit k is set if token k is a wildcard

    def select(self, kept: np.ndarray) -> "_Nodes":
        if kept.all():
            return self
        return _Nodes(self.places[np.repeat(kept, self.sizes)], *(a[kept] for a in self[1:]))

    def firsts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes


class Tree:
    """What a search needs of the text. It keeps nothing between searches."""

    def __init__(self, text: SearchText, features: Features, limits: Limits):
        self.text, self.features, self.limits = text, features, limits
        whole = text.whole()
        rows = whole.rows[whole.of_tokens()]
        # With each row's copies side by side, sorting by place also sorts by row.
        self.origins = np.argsort(rows, kind="stable")
        self.rows, self.tokens = rows[self.origins], whole.tokens[self.origins]
        self.width = int(self.tokens.max()) + 1
        self.hashes = part.row_hashes(len(text.corpus.lengths))
        self.starts = np.arange(len(rows)) if features.counts else self._distinct_starts()
        # following[gap][place]: the symbol after that many wildcards, which match no BREAK.
        self.following = [self.tokens]
        for _ in range(limits.widest_gap):
            self.following.append(np.roll(self.following[-1], -1) * (self.tokens != BREAK))

    def _distinct_starts(self) -> np.ndarray:
        """Presence needs a row's equal windows only once, which empties out long repeats."""
        windows = self.rows.astype(np.uint64)
        for offset in range(self.limits.longest_gapped):
            windows ^= windows >> np.uint64(29)
            windows *= np.uint64(0x9E3779B97F4A7C15)
            windows += np.roll(self.tokens, -offset).astype(np.uint64) << np.uint64(32)
        return np.sort(np.unique(windows, return_index=True)[1])

    def strongest(
        self, residuals: np.ndarray, *, above: float, count: int, known: np.ndarray
    ) -> Candidates:
        """Every pattern with a wildcard, not yet known, that may be among the `count` strongest."""
        search = _Search(self, residuals, above, count, known)
        zero = np.zeros(1, np.int64)
        waiting = [_Nodes(self.starts, zero + len(self.starts), zero, zero)]
        work = 0
        while waiting:
            nodes = waiting.pop()
            work += len(nodes.places) * len(self.following)
            waiting += _chunks(search.grow(nodes))
            too_long = work > max(_LEAST_WORK, _WORK_PER_TOKEN * len(self.tokens))
            if too_long or sum(len(chunk.places) for chunk in waiting) > _MAX_WAITING:
                raise InputError(
                    "the wildcard search would outgrow time or memory; lower --max_gap, "
                    "--max_wildcards or --wildcard_length, or raise --min_support or --penalty"
                )
        return search.found


class _Search:
    """One set of residuals, and the best patterns so far, whose gradients raise the threshold."""

    def __init__(
        self, tree: Tree, residuals: np.ndarray, above: float, count: int, known: np.ndarray
    ):
        self.found = Candidates.none()
        self._tree, self._threshold, self._count, self._known = tree, above, count, known
        self._values = residuals * tree.features.row_scales(tree.text.corpus.lengths)
        self._bound = Bound.of(self._values, tree.features, tree.limits.min_support, len(residuals))
        self._signed_terms = np.copysign(self._bound.terms, self._values)

    def grow(self, nodes: _Nodes) -> _Nodes:
        """Records the children that violate, and returns those whose extensions might."""
        limits = self._tree.limits
        terms = self._signed_terms.take(self._tree.rows.take(nodes.places))
        sides = np.repeat(np.arange(len(nodes.sizes)) * (2 * self._tree.width), nodes.sizes)
        sides += terms < 0
        np.abs(terms, out=terms)
        room = np.minimum(limits.longest_gapped - 1 - nodes.lengths, limits.widest_gap)
        if limits.max_wildcards:
            room = np.minimum(room, limits.max_wildcards - np.bitwise_count(nodes.wildcards))
        room[nodes.lengths == 0] = 0
        children = [
            self._judge(self._children(nodes, gap, room >= gap, sides, terms), gap)
            for gap in range(room.max() + 1)
        ]
        return _Nodes(*map(np.concatenate, zip(*children, strict=True)))

    def _children(
        self, nodes: _Nodes, gap: int, allowed: np.ndarray, sides: np.ndarray, terms: np.ndarray
    ) -> _Nodes:
        """The children after one gap, less most of those that the bound rules out.

        Summing over occurrences in place of rows needs no sorting, and only makes a bound larger.
        So do the collisions that keep the table small when the alphabet is large.
        """
        width = self._tree.width
        symbols = self._tree.following[gap].take(nodes.places)
        keys = np.multiply(symbols, 2, dtype=np.int64)
        keys += sides
        cells, size = keys, 2 * width * len(nodes.sizes)
        if size > 8 * len(keys):
            size = 1 << (4 * len(keys)).bit_length()
            cells = keys & (size - 1)
        passing = np.bincount(cells, terms, size) > self._bound.sum_needed(self._threshold)
        passing = np.repeat(passing[::2] | passing[1::2], 2)
        kept = np.flatnonzero(passing.take(cells) & (symbols != BREAK))
        packed = keys.take(kept)
        packed >>= 1
        packed <<= _PLACE_BITS
        packed |= nodes.places.take(kept)
        packed.sort()
        firsts = np.flatnonzero(_changes(packed >> _PLACE_BITS))
        parents = (packed[firsts] >> _PLACE_BITS) // width
        lengths = nodes.lengths[parents]
        return _Nodes(
            (packed & ((1 << _PLACE_BITS) - 1)) + (gap + 1),
            np.diff(firsts, append=len(packed)),
            lengths + gap + 1,
            nodes.wildcards[parents] | ((1 << gap) - 1) << lengths,
        ).select(allowed[parents])

    def _judge(self, nodes: _Nodes, gap: int) -> _Nodes:
        tree, limits, firsts = self._tree, self._tree.limits, nodes.firsts()
        rows = tree.rows.take(nodes.places)
        is_new = _changes(rows)
        is_new[firsts] = True
        support = np.add.reduceat(is_new, firsts, dtype=np.int32)
        terms = self._signed_terms.take(rows)
        if not tree.features.counts:
            terms *= is_new
        net, total = np.add.reduceat(terms, firsts), np.add.reduceat(abs(terms), firsts)
        live = support >= limits.min_support
        for back in range(2, gap + 2):
            # A wildcard that always stands for one symbol only repeats the plainer pattern.
            varies = _changes(tree.tokens.take(nodes.places - back))
            varies[firsts] = False
            live &= np.logical_or.reduceat(varies, firsts)
        bounds = self._bound.finish((total + abs(net)) / 2)
        if self._bound.power == 2:
            net = np.add.reduceat(self._values.take(rows) * is_new, firsts)
        gradients = abs(net) * tree.features.column_scales(support, len(self._values))
        usable = live & (nodes.wildcards != 0) & (nodes.lengths >= limits.min_length)
        self._record(nodes, usable & (gradients > self._threshold), gradients)
        return nodes.select(
            live & (bounds > self._threshold) & (nodes.lengths < limits.longest_gapped)
        )

    def _record(self, nodes: _Nodes, violates: np.ndarray, gradients: np.ndarray) -> None:
        if not violates.any():
            return
        tree, nodes = self._tree, nodes.select(violates)
        rows, firsts = tree.rows.take(nodes.places), nodes.firsts()
        counted = _changes(rows) | tree.features.counts
        counted[firsts] = True
        halves = (
            np.add.reduceat(h.take(rows) * counted, firsts, dtype=np.int32) for h in tree.hashes
        )
        starts = tree.origins[nodes.places[firsts] - nodes.lengths]
        names = np.full(len(starts), UNINDEXED), starts, nodes.lengths, nodes.wildcards
        new = Candidates(gradients[violates], part.join_hash(*halves), *names)
        self.found = self.found.join(new.without(self._known))
        if len(self.found.bounds) > 2 * self._count:
            self.found = self.found.plainest()
            self._threshold = max(self._threshold, self.found.cutoff(self._count))
            self.found = self.found.take(self.found.bounds > self._threshold)


def _changes(values: np.ndarray) -> np.ndarray:
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _chunks(nodes: _Nodes) -> Iterator[_Nodes]:
    firsts = np.append(nodes.firsts(), len(nodes.places))
    edges = [*np.flatnonzero(_changes(firsts[:-1] // _CHUNK)), len(nodes.sizes)]
    for begin, end in itertools.pairwise(edges):
        places = nodes.places[firsts[begin] : firsts[end]]
        yield _Nodes(places, *(array[begin:end] for array in nodes[1:]))
