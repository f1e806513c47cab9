"""The exact search for patterns with wildcards: a tree, cut by the SEQL bound.

A node's children add a gap, which may be empty, and then a symbol. Where the text has tables, the
top of the tree is read from them.
"""

from typing import NamedTuple

import jax
import numpy as np

from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.seql.search import lists
from jaxmotif.seql.search.judging import Search
from jaxmotif.seql.search.nodes import Nodes, chunks, vary
from jaxmotif.seql.search.tables import Offsets, Tables, Terms, extensions
from jaxmotif.seql.search.tree import Tree
from jaxmotif.system import runtime, threads

_WORTH_A_TABLE = 0.1  # of the text, if the bound leaves so much of it
_SAMPLED_PLACES = 4096
_SAMPLED = 8  # occurrences, which nearly always show that a wildcard is needed


class _Reading(NamedTuple):
    search: Search
    shapes: list[Offsets]  # that are still to be read


def strongest(tree: Tree, query: Query) -> tuple[Candidates, dict[int, Held]]:
    """The best patterns and, by hash, the columns of those that the query doesn't know."""
    best = Search(tree, query)
    if tree.tables is None:
        lanes = runtime.threads()
        shares = (tree.symbols[lane::lanes] for lane in range(lanes))
        best.absorb(threads.each(lambda share: lists.walk(best.branch(), share), shares))
        return best.found, best.held
    tables, terms = tree.tables, tree.tables.terms(best.signed_terms)
    shapes = extensions((0,), tree.limits)
    while shapes:
        readings = threads.each(lambda shape: _read(best.branch(), tables, terms, shape), shapes)
        best.absorb([own.search for own in readings])
        shapes = [shape for own in readings for shape in own.shapes]
    return best.found, best.held


def _read(search: Search, tables: Tables, terms: Terms, shape: Offsets) -> _Reading:
    """Records a shape's violators. Its extensions are left for later, or walked if they are few."""
    tree, needed = search.tree, search.bound.sum_needed
    search.allowance.spend(tree.text.size)
    with tables.cells(shape) as cells:
        positive, negative = tables.sums(shape, cells, terms)
        larger, longer = np.maximum(positive, negative), extensions(shape, tree.limits)
        largest = larger if search.bound.power == 2 else abs(positive - negative)
        wanted = largest > needed(search.threshold) - terms.slack
        wanted &= shape[-1] >= len(shape)  # It has a wildcard.
        is_live = larger > needed(max(search.threshold, search.deeper)) - terms.slack
        is_live &= bool(longer)
        has_room = len(shape) < tables.most_symbols
        is_deferred = has_room and _is_crowded(tree, tables, shape, cells, is_live)
        if not is_deferred:
            wanted |= is_live
        listed = chunks(tables.nodes(shape, cells, wanted)) if wanted.any() else []
    for nodes in listed:
        live = search.judge(nodes, _are_needed(tree, nodes, shape))
        if not is_deferred:
            lists.walk(search, list(chunks(live)))
    return _Reading(search, longer if is_deferred else [])


def _is_crowded(
    tree: Tree, tables: Tables, shape: Offsets, cells: jax.Array, is_live: np.ndarray
) -> bool:
    """Whether lists would hold much of the text, by a sample. They drop needless wildcards."""
    step = tree.text.size // _SAMPLED_PLACES | 1
    sample = tables.nodes(shape, cells, is_live, step)
    may_stay = _are_needed(tree, sample, shape) | (sample.sizes < _SAMPLED)
    return bool(step * sample.sizes[may_stay].sum() > _WORTH_A_TABLE * tree.text.size)


def _are_needed(tree: Tree, nodes: Nodes, shape: Offsets) -> np.ndarray:
    """[nodes] whether each of its wildcards stands for more than one symbol."""
    tokens, are_needed = tree.following[:, 0], np.ones(len(nodes.sizes), bool)
    steps = np.outer(np.arange(_SAMPLED), nodes.sizes) // _SAMPLED
    sampled = nodes.places[nodes.firsts() + steps]
    for hidden in set(range(shape[-1])).difference(shape):
        varies = np.ptp(tokens[sampled + hidden], axis=0) > 0
        if (doubtful := ~varies & (nodes.sizes > _SAMPLED)).any():
            own = nodes.select(doubtful)
            varies[doubtful] = vary(tokens[own.places + hidden], own.firsts())
        are_needed &= varies
    return are_needed
