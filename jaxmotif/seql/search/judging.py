"""The state of one wildcard search: its threshold, its best patterns, and the work left to it."""

import copy
import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxmotif.errors import InputError
from jaxmotif.seql.index import part
from jaxmotif.seql.kernels.bound import Bound
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.seql.search.nodes import Nodes
from jaxmotif.seql.search.tree import Tree

_ROUGH = 3  # times the threshold that a bound must reach for a rough search to go deeper
_WORK_PER_TOKEN = 2000  # occurrences that one search may read
_LEAST_WORK = 300_000_000
_MAX_WAITING = 200_000_000  # occurrences on the stack, at 8 bytes each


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


class Search:
    """One query, and the best patterns so far, whose gradients raise the threshold."""

    def __init__(self, tree: Tree, query: Query):
        self.found, self.held = Candidates.none(), dict[int, Held]()
        self.tree, self.query, self.threshold = tree, query, query.above
        self.allowance = _Allowance(max(_LEAST_WORK, _WORK_PER_TOKEN * tree.text.size))
        self.deeper = _ROUGH * query.above if query.rough else 0.0
        self._values = query.residuals * tree.features.row_scales(tree.text.corpus.lengths)
        self.bound = Bound.of(
            self._values, tree.features, tree.limits.min_support, len(self._values)
        )
        self.signed_terms = np.copysign(self.bound.terms, self._values)

    def branch(self) -> "Search":
        """For one thread: it has found nothing, but shares the rest."""
        search = copy.copy(self)
        search.found, search.held = Candidates.none(), {}
        return search

    def absorb(self, searches: Sequence["Search"]) -> None:
        for search in searches:
            self.found, self.held = self.found.join(search.found), self.held | search.held
        self._drop_the_weak()

    def judge(self, nodes: Nodes, is_needed: np.ndarray) -> Nodes:
        """Records the nodes that violate, and returns those whose extensions might."""
        tree, limits = self.tree, self.tree.limits
        firsts, is_new = nodes.firsts(), nodes.are_new()
        support = np.add.reduceat(is_new, firsts, dtype=np.int32)
        terms = self.signed_terms.take(nodes.rows)
        if not tree.features.counts:
            terms *= is_new
        net, total = np.add.reduceat(terms, firsts), np.add.reduceat(abs(terms), firsts)
        live = is_needed & (support >= limits.min_support)
        bounds = self.bound.finish((total + abs(net)) / 2)
        if self.bound.power == 2:
            net = np.add.reduceat(self._values.take(nodes.rows) * is_new, firsts)
        gradients = abs(net) * tree.features.column_scales(support, len(self._values))
        usable = live & (nodes.wildcards != 0) & (nodes.lengths >= limits.min_length)
        self._record(nodes, usable & (gradients > self.threshold), gradients)
        live &= bounds > max(self.threshold, self.deeper)
        live &= nodes.lengths < limits.longest_gapped
        return nodes.select(live)

    def _record(self, nodes: Nodes, violates: np.ndarray, gradients: np.ndarray) -> None:
        if not violates.any():
            return
        tree, nodes = self.tree, nodes.select(violates)
        rows, firsts, counts = nodes.rows, nodes.firsts(), tree.features.counts
        is_new = nodes.are_new()
        halves = (
            np.add.reduceat(own.take(rows) * (is_new | counts), firsts, dtype=np.int32)
            for own in tree.hashes
        )
        numbers = np.arange(len(firsts))
        names = 0 * numbers, numbers, nodes.places[firsts], nodes.lengths, nodes.wildcards
        new = Candidates(gradients[violates], part.join_hash(*halves), *names)
        unknown = new.without(self.query.known)
        for key, number in zip(unknown.hashes.tolist(), unknown.nodes.tolist(), strict=True):
            span = slice(firsts[number], firsts[number] + nodes.sizes[number])
            at = is_new[span].nonzero()[0]
            repeats = np.diff(at, append=nodes.sizes[number]) if counts else None
            self.held[key] = rows[span].take(at), repeats
        self.found = self.found.join(new)
        if len(self.found.bounds) > 2 * self.query.count:
            self._drop_the_weak()

    def _drop_the_weak(self) -> None:
        self.found = self.found.plainest()
        self.threshold = max(self.threshold, self.found.cutoff(self.query.count))
        self.found = self.found.take(self.found.bounds > self.threshold)
        self.held = {key: self.held[key] for key in self.held.keys() & self.found.hashes.tolist()}
