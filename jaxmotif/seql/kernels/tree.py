"""The suffix tree as arrays: its intervals, and the events that count each row once.

Boundary i lies between the sorted suffixes i − 1 and i, and `depths[i]` is the length of their
common prefix. These are scalar loops whose cost doesn't depend on how deep repeats go.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.seql.kernels.loops import get, put

_Carry = Any  # a tuple of arrays


@jax.jit
def intervals(depths: jax.Array, count: jax.Array) -> tuple[jax.Array, jax.Array]:
    """For each boundary, the nearest shallower one to its left, and no deeper one to its right.

    The links to the left serve as the usual stack, so each boundary is passed over once.
    """

    def step(boundary: jax.Array, links: _Carry) -> _Carry:
        left, right = links
        depth = get(depths, boundary)
        top, right = lax.while_loop(
            lambda c: (c[0] > 0) & (get(depths, c[0]) >= depth),
            lambda c: (get(left, c[0]), put(c[1], c[0], boundary)),
            (boundary - 1, right),
        )
        return put(left, boundary, top), right

    start = (jnp.zeros_like(depths), jnp.full_like(depths, count))
    left, right = lax.fori_loop(1, count + 1, step, start)
    return left, right


@functools.partial(jax.jit, static_argnames="row_capacity")
def presence_events(
    rows: jax.Array, right: jax.Array, count: jax.Array, *, row_capacity: int
) -> tuple[jax.Array, jax.Array]:
    """Lays out events whose sum over any interval of the tree counts each of its rows once.

    Each suffix adds its row (event 2·row). It also takes the row away (2·row + 1) at the
    shallowest boundary since the row's previous suffix: only intervals that hold both contain it.

    Returns:
      The events [2 × padded], and the place of each suffix's own event [padded].
    """
    shallowest, removals = _shallowest_boundaries(rows, right, count, row_capacity)

    def reserve(total: jax.Array, removed: jax.Array) -> tuple[jax.Array, jax.Array]:
        return total + removed + 1, total

    cursors = lax.scan(reserve, jnp.int32(0), removals)[1]

    def remove(suffix: jax.Array, carry: _Carry) -> _Carry:
        events, cursors = carry
        boundary = get(shallowest, suffix)
        cursors = put(cursors, boundary, get(cursors, boundary) + 1)
        return put(events, get(cursors, boundary) - 1, 2 * get(rows, suffix) + 1), cursors

    def add(suffix: jax.Array, events: jax.Array) -> jax.Array:
        return put(events, get(places, suffix), 2 * get(rows, suffix))

    events, places = lax.fori_loop(
        0, count, remove, (jnp.zeros(2 * len(rows), rows.dtype), cursors)
    )
    return lax.fori_loop(0, count, add, events), places


def _shallowest_boundaries(
    rows: jax.Array, right: jax.Array, count: jax.Array, row_capacity: int
) -> tuple[jax.Array, jax.Array]:
    """Range minima by union-find: follow the links to the right, halving the path on the way."""

    def follow(suffix: jax.Array, carry: _Carry) -> _Carry:
        def hop(walk: _Carry) -> _Carry:
            here, there, links = walk
            beyond = get(links, there)
            links = put(links, here, jnp.where(beyond <= suffix, beyond, there))
            return there, get(links, there), links

        found, links = carry
        first = get(found, suffix)
        start = (first, get(links, first), links)
        boundary, _, links = lax.while_loop(lambda walk: walk[1] <= suffix, hop, start)
        return put(found, suffix, boundary), links

    def after_previous(suffix: jax.Array, carry: _Carry) -> _Carry:
        firsts, seen = carry
        seen = put(seen, get(rows, suffix - 1), suffix)
        return put(firsts, suffix, get(seen, get(rows, suffix))), seen

    def tally(suffix: jax.Array, removals: jax.Array) -> jax.Array:
        boundary = get(found, suffix)
        return put(removals, boundary, get(removals, boundary) + 1)

    # A row's first suffix gets boundary 0, which lies in no interval.
    start = (jnp.zeros_like(rows), jnp.zeros(row_capacity, rows.dtype))
    firsts, _ = lax.fori_loop(1, count, after_previous, start)
    found, _ = lax.fori_loop(0, count, follow, (firsts, right))
    return found, lax.fori_loop(0, count, tally, jnp.zeros_like(rows))
