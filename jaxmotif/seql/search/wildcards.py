"""The exact search for patterns with wildcards: a tree of occurrence lists, cut by the SEQL bound.

A node's children add a gap, which may be empty, and then a symbol. The top of the tree is read
from tables. The rest is walked depth first, in chunks of many nodes, so that memory stays small
and each NumPy call has enough to do.
"""

import copy
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.features import Features, Limits
from jaxmotif.data.corpus import BREAK
from jaxmotif.errors import InputError
from jaxmotif.seql.index import part
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels.bound import Bound
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.seql.search import tables
from jaxmotif.seql.search.nodes import Nodes, changes, chunks
from jaxmotif.system import runtime, threads

MOST_SYMBOLS = 2_000_000_000  # Places are int32.
_WIDEST_TABLE = 32  # symbols
_ROUGH = 3  # times the threshold that a bound must reach for a rough search to go deeper
_WORTH_A_TABLE = 0.1  # of the text, if the bound leaves so much of it
_SAMPLED_PLACES = 4096
_SAMPLED = 8  # occurrences, which nearly always show that a wildcard is needed
_WORK_PER_TOKEN = 2000  # occurrences that one search may read
_LEAST_WORK = 300_000_000
_MAX_WAITING = 200_000_000  # occurrences on the stack, at 8 bytes each


class _Context(NamedTuple):
    """What the children of some nodes need, for each occurrence. The text is read only for this."""

    symbols: np.ndarray  # [gaps, occurrences] the one after each number of wildcards
    sides: np.ndarray  # 2 × width × its node, plus 1 if its residual is negative
    terms: np.ndarray  # of the bound


@dataclasses.dataclass
class _Allowance:
    """The occurrences that a search may still read. Its threads share it."""

    left: int

    def spend(self, work: int, waiting: Sequence[Nodes] = ()) -> None:
        self.left -= work
        if self.left < 0 or sum(len(chunk.places) for chunk in waiting) > _MAX_WAITING:
            raise InputError(
                "the wildcard search would outgrow time or memory; lower --max_gap, "
                "--max_wildcards or --wildcard_length, or raise --min_support or --penalty"
            )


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
        may_start = tokens != BREAK if features.counts else self._distinct_starts(tokens, rows)
        self.tables, self.symbols = None, list[Nodes]()
        if len(tokens) >= tables.LEAST_PLACES and tables.most_symbols(tokens) > 1:
            self.tables = tables.Tables(tokens, rows, may_start, counts=features.counts)
            return
        places = np.flatnonzero(may_start)
        places = places[np.lexsort((rows[places], tokens[places]))].astype(np.int32)
        sizes = np.diff(np.flatnonzero(changes(tokens[places])), append=len(places))
        self.symbols = list(chunks(Nodes(places, rows[places], sizes, 0 * sizes + 1, 0 * sizes)))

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
        return kept

    def strongest(self, query: Query) -> tuple[Candidates, dict[int, Held]]:
        """The best patterns and, by hash, the columns of those that the query doesn't know."""
        best = _Search(self, query)
        if self.tables is None:
            lanes = runtime.threads()
            shares = (self.symbols[lane::lanes] for lane in range(lanes))
            best.absorb(threads.each(lambda share: best.branch().walk(share), shares))
        shapes = tables.extensions((0,), self.limits) if self.tables else []
        while shapes:
            searches = threads.each(lambda shape: best.branch().read(shape), shapes)
            best.absorb(searches)
            shapes = [shape for search in searches for shape in search.shapes]
        return best.found, best.held


class _Search:
    """One query, and the best patterns so far, whose gradients raise the threshold."""

    def __init__(self, tree: Tree, query: Query):
        self.found, self.held = Candidates.none(), dict[int, Held]()
        self.shapes: list[tables.Offsets] = []  # that are still to be read
        self._tree, self._query, self._threshold = tree, query, query.above
        self._allowance = _Allowance(max(_LEAST_WORK, _WORK_PER_TOKEN * tree.text.size))
        self._deeper = _ROUGH * query.above if query.rough else 0.0
        self._values = query.residuals * tree.features.row_scales(tree.text.corpus.lengths)
        self._bound = Bound.of(
            self._values, tree.features, tree.limits.min_support, len(self._values)
        )
        self._signed_terms = np.copysign(self._bound.terms, self._values)
        self._table_terms = tree.tables and tree.tables.terms(self._signed_terms)

    def branch(self) -> "_Search":
        """For one thread: it has found nothing, but shares the rest."""
        search = copy.copy(self)
        search.found, search.held = Candidates.none(), {}
        return search

    def absorb(self, searches: Sequence["_Search"]) -> None:
        for search in searches:
            self.found, self.held = self.found.join(search.found), self.held | search.held
        self._drop_the_weak()

    def read(self, shape: tables.Offsets) -> "_Search":
        """Records a shape's violators. Its extensions become `shapes`, or are walked if few."""
        tree, bound = self._tree, self._bound
        assert tree.tables and self._table_terms
        cells, terms = tree.tables.cells(shape), self._table_terms
        positive, negative = tree.tables.sums(shape, cells, terms)
        self._allowance.spend(tree.text.size)
        larger, longer = np.maximum(positive, negative), tables.extensions(shape, tree.limits)
        largest = larger if bound.power == 2 else abs(positive - negative)
        wanted = largest > bound.sum_needed(self._threshold) - terms.slack
        wanted &= shape[-1] >= len(shape)  # It has a wildcard.
        is_live = larger > bound.sum_needed(max(self._threshold, self._deeper)) - terms.slack
        is_live &= bool(longer)
        if len(shape) < tree.tables.most_symbols and self._is_crowded(shape, cells, is_live):
            self.shapes = longer
        else:
            wanted |= is_live
        if wanted.any():
            for nodes in chunks(tree.tables.nodes(shape, cells, wanted)):
                live = self._judge(nodes, nodes.firsts(), self._are_needed(nodes, shape))
                self.walk([] if self.shapes else list(chunks(live)))
        return self

    def walk(self, waiting: list[Nodes]) -> "_Search":
        """Searches all that lies below these chunks."""
        while waiting:
            nodes = waiting.pop()
            waiting += chunks(self._grow(nodes))
            self._allowance.spend(len(nodes.places) * self._tree.following.shape[1], waiting)
        return self

    def _is_crowded(self, shape: tables.Offsets, cells: np.ndarray, is_live: np.ndarray) -> bool:
        """Whether lists would hold much of the text, by a sample. They drop needless wildcards."""
        assert self._tree.tables
        step = self._tree.text.size // _SAMPLED_PLACES | 1
        sample = self._tree.tables.nodes(shape, cells, is_live, step)
        may_stay = self._are_needed(sample, shape) | (sample.sizes < _SAMPLED)
        return bool(step * sample.sizes[may_stay].sum() > _WORTH_A_TABLE * self._tree.text.size)

    def _are_needed(self, nodes: Nodes, shape: tables.Offsets) -> np.ndarray:
        """[nodes] whether each of its wildcards stands for more than one symbol."""
        tokens, are_needed = self._tree.following[:, 0], np.ones(len(nodes.sizes), bool)
        steps = np.outer(np.arange(_SAMPLED), nodes.sizes) // _SAMPLED
        sampled = nodes.places[nodes.firsts() + steps]
        for hidden in set(range(shape[-1])).difference(shape):
            varies = np.ptp(tokens[sampled + hidden], axis=0) > 0
            if (doubtful := ~varies & (nodes.sizes > _SAMPLED)).any():
                own = nodes.select(doubtful)
                varies[doubtful] = _vary(tokens[own.places + hidden], own.firsts())
            are_needed &= varies
        return are_needed

    def _grow(self, nodes: Nodes) -> Nodes:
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
        return Nodes(*map(np.concatenate, zip(*children, strict=True)))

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

    def _children(self, nodes: Nodes, context: _Context, gap: int, allowed: np.ndarray) -> Nodes:
        kept = self._promising(context, gap, allowed)
        # Sorted by symbol alone, which is a radix sort, each node's occurrences stay together.
        kept = kept.take(np.argsort(context.symbols[gap].take(kept), kind="stable"))
        sides = context.sides.take(kept)
        firsts = np.flatnonzero(changes(sides >> 1) | changes(context.symbols[gap].take(kept)))
        parents = sides[firsts] // (2 * self._tree.width)
        lengths = nodes.lengths[parents]
        children = Nodes(
            nodes.places.take(kept),
            nodes.rows.take(kept),
            np.diff(firsts, append=len(kept)),
            lengths + gap + 1,
            nodes.wildcards[parents] | ((1 << gap) - 1) << lengths,
        )
        is_needed = np.ones(len(firsts), bool)
        for hidden in context.symbols[:gap]:
            # A wildcard that always stands for one symbol only repeats the plainer pattern.
            is_needed &= _vary(hidden.take(kept), firsts)
        return self._judge(children, firsts, is_needed)

    def _judge(self, nodes: Nodes, firsts: np.ndarray, is_needed: np.ndarray) -> Nodes:
        tree, limits = self._tree, self._tree.limits
        is_new = changes(nodes.rows)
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

    def _record(self, nodes: Nodes, violates: np.ndarray, gradients: np.ndarray) -> None:
        if not violates.any():
            return
        tree, nodes = self._tree, nodes.select(violates)
        rows, firsts, counts = nodes.rows, nodes.firsts(), tree.features.counts
        is_new = changes(rows)
        is_new[firsts] = True
        halves = (
            np.add.reduceat(own.take(rows) * (is_new | counts), firsts, dtype=np.int32)
            for own in tree.hashes
        )
        numbers = np.arange(len(firsts))
        names = 0 * numbers, numbers, nodes.places[firsts], nodes.lengths, nodes.wildcards
        new = Candidates(gradients[violates], part.join_hash(*halves), *names)
        unknown = new.without(self._query.known)
        for key, number in zip(unknown.hashes.tolist(), unknown.nodes.tolist(), strict=True):
            span = slice(firsts[number], firsts[number] + nodes.sizes[number])
            at = is_new[span].nonzero()[0]
            repeats = np.diff(at, append=nodes.sizes[number]) if counts else None
            self.held[key] = rows[span].take(at), repeats
        self.found = self.found.join(new)
        if len(self.found.bounds) > 2 * self._query.count:
            self._drop_the_weak()

    def _drop_the_weak(self) -> None:
        self.found = self.found.plainest()
        self._threshold = max(self._threshold, self.found.cutoff(self._query.count))
        self.found = self.found.take(self.found.bounds > self._threshold)
        self.held = {key: self.held[key] for key in self.held.keys() & self.found.hashes.tolist()}


def _vary(symbols: np.ndarray, firsts: np.ndarray) -> np.ndarray:
    """[nodes] whether its occurrences' symbols differ."""
    differs = changes(symbols)
    differs[firsts] = False
    return np.logical_or.reduceat(differs, firsts)
