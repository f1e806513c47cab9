"""The exact search for patterns with wildcards: a tree of occurrence lists, cut by the SEQL bound.

A node's children add a gap, which may be empty, and then a symbol. The tree is walked depth first,
in chunks of many nodes, so that memory stays small and each NumPy call has enough to do.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxmotif.core.features import Features, Limits
from jaxmotif.data.corpus import BREAK
from jaxmotif.errors import InputError
from jaxmotif.seql.index import part
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels.bound import Bound
from jaxmotif.seql.query import Candidates, Query

MOST_SYMBOLS = 2_000_000_000  # Places are int32.
_CHUNK = 1 << 16  # occurrences
_WIDEST_TABLE = 32  # symbols
_ROUGH = 3  # times the threshold that a bound must reach for a rough search to go deeper
_WORK_PER_TOKEN = 2000  # occurrences that one search may read
_LEAST_WORK = 300_000_000
_MAX_WAITING = 200_000_000  # occurrences on the stack, at 8 bytes each


class _Nodes(NamedTuple):
    """Patterns and their occurrences. A node's occurrences are in order of rows."""

    places: np.ndarray  # [occurrences] where the pattern starts
    rows: np.ndarray  # [occurrences]
    sizes: np.ndarray  # [nodes]
    lengths: np.ndarray  # [nodes]
    wildcards: np.ndarray  # [nodes] bit k is set if token k is a wildcard

    def select(self, kept: np.ndarray) -> "_Nodes":
        if kept.all():
            return self
        held = np.repeat(kept, self.sizes)
        return _Nodes(self.places[held], self.rows[held], *(array[kept] for array in self[2:]))

    def firsts(self) -> np.ndarray:
        return np.cumsum(self.sizes) - self.sizes


class _Context(NamedTuple):
    """What the children of some nodes need, for each occurrence. The text is read only for this."""

    symbols: np.ndarray  # [gaps, occurrences] the one after each number of wildcards
    sides: np.ndarray  # 2 × width × its node, plus 1 if its residual is negative
    terms: np.ndarray  # of the bound


class Tree:
    """What a search needs of the text. It keeps nothing between searches."""

    def __init__(self, text: SearchText, features: Features, limits: Limits):
        self.text, self.features, self.limits = text, features, limits
        self.hashes = part.row_hashes(len(text.corpus.lengths))
        whole = text.whole()
        tokens, rows = whole.tokens, whole.rows[whole.of_tokens()]
        self.width = int(tokens.max()) + 1
        # following[place, gap]: the symbol after that many wildcards, which match no BREAK.
        following = [tokens]
        for _ in range(limits.widest_gap):
            following.append(np.roll(following[-1], -1) * (tokens != BREAK))
        self.following = np.stack(following, axis=1)
        places = np.flatnonzero(tokens) if features.counts else self._distinct_starts(tokens, rows)
        places = places[np.lexsort((rows[places], tokens[places]))].astype(np.int32)
        sizes = np.diff(np.flatnonzero(_changes(tokens[places])), append=len(places))
        self._symbols = list(_chunks(_Nodes(places, rows[places], sizes, 0 * sizes + 1, 0 * sizes)))

    def _distinct_starts(self, tokens: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Presence needs a row's equal windows only once, which empties out long repeats."""
        windows = rows.astype(np.uint64)
        for offset in range(self.limits.longest_gapped):
            windows ^= windows >> np.uint64(29)
            windows *= np.uint64(0x9E3779B97F4A7C15)
            windows += np.roll(tokens, -offset).astype(np.uint64) << np.uint64(32)
        kept, twins = tokens != BREAK, part.possible_twins(windows, tokens != BREAK)
        kept[twins] = False
        kept[twins[np.unique(windows[twins], return_index=True)[1]]] = True
        return np.flatnonzero(kept)

    def strongest(self, query: Query, lane: int, lanes: int) -> Candidates:
        """Searches one of `lanes` shares of the first symbols."""
        search, waiting, work = _Search(self, query), self._symbols[lane::lanes], 0
        while waiting:
            nodes = waiting.pop()
            work += len(nodes.places) * self.following.shape[1]
            waiting += _chunks(search.grow(nodes))
            too_long = work > max(_LEAST_WORK, _WORK_PER_TOKEN * len(self.following))
            if too_long or sum(len(chunk.places) for chunk in waiting) > _MAX_WAITING:
                raise InputError(
                    "the wildcard search would outgrow time or memory; lower --max_gap, "
                    "--max_wildcards or --wildcard_length, or raise --min_support or --penalty"
                )
        return search.found


class _Search:
    """One query, and the best patterns so far, whose gradients raise the threshold."""

    def __init__(self, tree: Tree, query: Query):
        self.found = Candidates.none()
        self._tree, self._query, self._threshold = tree, query, query.above
        self._deeper = _ROUGH * query.above if query.rough else 0.0
        self._values = query.residuals * tree.features.row_scales(tree.text.corpus.lengths)
        self._bound = Bound.of(
            self._values, tree.features, tree.limits.min_support, len(self._values)
        )
        self._signed_terms = np.copysign(self._bound.terms, self._values)

    def grow(self, nodes: _Nodes) -> _Nodes:
        """Records the children that violate, and returns those whose extensions might."""
        tree, limits = self._tree, self._tree.limits
        ends = nodes.places + np.repeat(nodes.lengths, nodes.sizes)
        symbols = np.ascontiguousarray(tree.following.take(ends, axis=0).T)
        terms = self._signed_terms.take(nodes.rows)
        sides = np.repeat(np.arange(len(nodes.sizes)) * (2 * tree.width), nodes.sizes)
        sides += terms < 0
        context = _Context(symbols, sides, np.abs(terms))
        room = np.minimum(limits.longest_gapped - 1 - nodes.lengths, limits.widest_gap)
        if limits.max_wildcards:
            room = np.minimum(room, limits.max_wildcards - np.bitwise_count(nodes.wildcards))
        children = [
            self._children(nodes, context, gap, room >= gap) for gap in range(room.max() + 1)
        ]
        return _Nodes(*map(np.concatenate, zip(*children, strict=True)))

    def _promising(self, context: _Context, gap: int, allowed: np.ndarray) -> np.ndarray:
        """The occurrences of the children after one gap, less most that the bound rules out.

        Summing over occurrences in place of rows needs no sorting, and only makes a bound larger.
        So do the collisions that keep the table small when the alphabet is large.
        """
        symbols, needed = context.symbols[gap], self._bound.sum_needed
        cells = np.multiply(symbols, 2, dtype=np.int64)
        cells += context.sides
        size = 2 * self._tree.width * len(allowed)
        if is_hashed := self._tree.width > _WIDEST_TABLE:
            size = 1 << (4 * len(cells)).bit_length()
            cells &= size - 1
        positive, negative = np.bincount(cells, context.terms, size).reshape(-1, 2).T
        larger = np.maximum(positive, negative)
        passing = larger > needed(self._threshold)
        if is_hashed:
            possible = (symbols != BREAK) & allowed.take(context.sides // (2 * self._tree.width))
            return np.flatnonzero(np.repeat(passing, 2).take(cells) & possible)
        if self._query.rough:
            is_strong = abs(positive - negative) > needed(self._query.above)
            passing &= is_strong | (larger > needed(self._deeper))
        passing = passing.reshape(len(allowed), -1) & allowed[:, None]
        passing[:, BREAK] = False
        return np.flatnonzero(np.repeat(passing, 2).take(cells))

    def _children(self, nodes: _Nodes, context: _Context, gap: int, allowed: np.ndarray) -> _Nodes:
        kept = self._promising(context, gap, allowed)
        # Sorted by symbol alone, which is a radix sort, each node's occurrences stay together.
        kept = kept.take(np.argsort(context.symbols[gap].take(kept), kind="stable"))
        sides = context.sides.take(kept)
        firsts = np.flatnonzero(_changes(sides >> 1) | _changes(context.symbols[gap].take(kept)))
        parents = sides[firsts] // (2 * self._tree.width)
        lengths = nodes.lengths[parents]
        children = _Nodes(
            nodes.places.take(kept),
            nodes.rows.take(kept),
            np.diff(firsts, append=len(kept)),
            lengths + gap + 1,
            nodes.wildcards[parents] | ((1 << gap) - 1) << lengths,
        )
        is_needed = np.ones(len(firsts), bool)
        for hidden in context.symbols[:gap]:
            # A wildcard that always stands for one symbol only repeats the plainer pattern.
            varies = _changes(hidden.take(kept))
            varies[firsts] = False
            is_needed &= np.logical_or.reduceat(varies, firsts)
        return self._judge(children, firsts, is_needed)

    def _judge(self, nodes: _Nodes, firsts: np.ndarray, is_needed: np.ndarray) -> _Nodes:
        tree, limits = self._tree, self._tree.limits
        is_new = _changes(nodes.rows)
        is_new[firsts] = True
        support = np.add.reduceat(is_new, firsts, dtype=np.int32)
        terms = self._signed_terms.take(nodes.rows)
        if not tree.features.counts:
            terms *= is_new
        net, total = np.add.reduceat(terms, firsts), np.add.reduceat(abs(terms), firsts)
        live = is_needed & (support >= limits.min_support)
        bounds = self._bound.finish((total + abs(net)) / 2)
        if self._bound.power == 2:
            net = np.add.reduceat(self._values.take(nodes.rows) * is_new, firsts)
        gradients = abs(net) * tree.features.column_scales(support, len(self._values))
        usable = live & (nodes.wildcards != 0) & (nodes.lengths >= limits.min_length)
        self._record(nodes, usable & (gradients > self._threshold), gradients)
        live &= (bounds > max(self._threshold, self._deeper)) & (
            nodes.lengths < limits.longest_gapped
        )
        return nodes.select(live)

    def _record(self, nodes: _Nodes, violates: np.ndarray, gradients: np.ndarray) -> None:
        if not violates.any():
            return
        tree, nodes = self._tree, nodes.select(violates)
        rows, firsts, count = nodes.rows, nodes.firsts(), self._query.count
        counted = _changes(rows) | tree.features.counts
        counted[firsts] = True
        halves = (
            np.add.reduceat(h.take(rows) * counted, firsts, dtype=np.int32) for h in tree.hashes
        )
        starts = nodes.places[firsts]
        unused = np.zeros(len(starts), np.int64)
        names = unused, unused, starts, nodes.lengths, nodes.wildcards
        new = Candidates(gradients[violates], part.join_hash(*halves), *names)
        self.found = self.found.join(new)
        if len(self.found.bounds) > 2 * count:
            self.found = self.found.plainest()
            self._threshold = max(self._threshold, self.found.cutoff(count))
            self.found = self.found.take(self.found.bounds > self._threshold)


def _changes(values: np.ndarray) -> np.ndarray:
    changes = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=changes[1:])
    return changes


def _chunks(nodes: _Nodes) -> Iterator[_Nodes]:
    firsts = np.append(nodes.firsts(), len(nodes.places))
    edges = [*np.flatnonzero(_changes(firsts[:-1] // _CHUNK)), len(nodes.sizes)]
    for begin, end in itertools.pairwise(edges):
        held = slice(firsts[begin], firsts[end])
        yield _Nodes(nodes.places[held], nodes.rows[held], *(a[begin:end] for a in nodes[2:]))
