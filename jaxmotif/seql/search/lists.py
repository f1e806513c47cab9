"""The lower part of the wildcard search, by occurrence lists.

It is walked depth first, in chunks of many nodes, so that memory stays small and each NumPy call
has enough to do.
"""

from typing import NamedTuple

import numpy as np

from jaxmotif.data.corpus import BREAK
from jaxmotif.seql.search.judging import Search
from jaxmotif.seql.search.nodes import Nodes, changes, chunks, vary

_WIDEST_TABLE = 32  # symbols


class _Context(NamedTuple):
    """What the children of some nodes need, for each occurrence. The text is read only for this."""

    symbols: np.ndarray  # [gaps, occurrences] the one after each number of wildcards
    sides: np.ndarray  # 2 × width × its node, plus 1 if its residual is negative
    terms: np.ndarray  # of the bound


def walk(search: Search, waiting: list[Nodes]) -> Search:
    """Searches all that lies below these chunks."""
    while waiting:
        nodes = waiting.pop()
        waiting += chunks(_grow(search, nodes))
        search.allowance.spend(len(nodes.places) * search.tree.following.shape[1], waiting)
    return search


def _grow(search: Search, nodes: Nodes) -> Nodes:
    """Records the children that violate, and returns those whose extensions might."""
    tree = search.tree
    ends = nodes.places + np.repeat(nodes.lengths, nodes.sizes)
    symbols = np.ascontiguousarray(tree.following.take(ends, axis=0).T)
    terms = search.signed_terms.take(nodes.rows)
    sides = np.repeat(np.arange(len(nodes.sizes)) * (2 * tree.width), nodes.sizes)
    sides += terms < 0
    context = _Context(symbols, sides, np.abs(terms))
    room = tree.limits.room(nodes.lengths, np.bitwise_count(nodes.wildcards).astype(int))
    children = [
        _children(search, nodes, context, gap, room >= gap) for gap in range(room.max() + 1)
    ]
    return Nodes(*map(np.concatenate, zip(*children, strict=True)))


def _promising(search: Search, context: _Context, gap: int, allowed: np.ndarray) -> np.ndarray:
    """The occurrences of the children after one gap, less most that the bound rules out.

    Summing over occurrences in place of rows needs no sorting, and only makes a bound larger.
    So do the collisions that keep the table small when the alphabet is large.
    """
    symbols, needed = context.symbols[gap], search.bound.sum_needed
    cells = np.multiply(symbols, 2, dtype=np.int64)
    cells += context.sides
    size = 2 * search.tree.width * len(allowed)
    if is_hashed := search.tree.width > _WIDEST_TABLE:
        size = 1 << (4 * len(cells)).bit_length()
        cells &= size - 1
    positive, negative = np.bincount(cells, context.terms, size).reshape(-1, 2).T
    larger = np.maximum(positive, negative)
    passing = larger > needed(search.threshold)
    if is_hashed:
        possible = (symbols != BREAK) & allowed.take(context.sides // (2 * search.tree.width))
        return np.flatnonzero(np.repeat(passing, 2).take(cells) & possible)
    if search.query.rough:
        is_strong = abs(positive - negative) > needed(search.query.above)
        passing &= is_strong | (larger > needed(search.deeper))
    passing = passing.reshape(len(allowed), -1) & allowed[:, None]
    passing[:, BREAK] = False
    return np.flatnonzero(np.repeat(passing, 2).take(cells))


def _children(
    search: Search, nodes: Nodes, context: _Context, gap: int, allowed: np.ndarray
) -> Nodes:
    kept = _promising(search, context, gap, allowed)
    # Sorted by symbol alone, which is a radix sort, each node's occurrences stay together.
    kept = kept.take(np.argsort(context.symbols[gap].take(kept), kind="stable"))
    sides = context.sides.take(kept)
    firsts = np.flatnonzero(changes(sides >> 1) | changes(context.symbols[gap].take(kept)))
    parents = sides[firsts] // (2 * search.tree.width)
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
        is_needed &= vary(hidden.take(kept), firsts)
    return search.judge(children, is_needed)
