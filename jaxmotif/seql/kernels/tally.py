"""Sums over the rows that hold each of many patterns, in one pass over the text."""

import functools

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.core.arrays import Array
from jaxmotif.seql.kernels.loops import get, put

_BLOCK = 4  # places a step, since the time of one would go to the loop's own state


@functools.partial(jax.jit, donate_argnames="out", keep_unused=True)
def number(out: Array, digits: Array, extents: Array, offsets: Array, factors: Array) -> jax.Array:
    """[places] 1 + Σ factor × the digit at its offset, or 0 where the extent is too short.

    It is written over `out`, since fresh memory would take five times as long.
    """
    cells = jnp.ones_like(out)
    for offset, factor in zip(offsets, factors, strict=True):
        cells += factor * lax.dynamic_slice_in_dim(digits, offset, len(out)).astype(out.dtype)
    return jnp.where(extents > offsets.max(), cells, 0)


@functools.partial(jax.jit, static_argnames=("size", "counts"))
def tally(
    cells: Array, rows: Array, terms: Array, mask: Array, count: Array, *, size: int, counts: bool
) -> jax.Array:
    """[size, 2] each cell's sums of terms, on either side. Without `counts`, a row enters once.

    The bits of `mask` hold a tag: in a term, its row's own, whose last bit is the side; in a sum,
    that of its latest row. So one update does what would otherwise take two, and twice the time.

    Args:
      cells, rows: [places] in order of rows. After `count` places, all cells are a spare one.
      terms: [rows] integers.
    """

    def add_block(block: jax.Array, sums: jax.Array) -> jax.Array:
        for place in (_BLOCK * block + offset for offset in range(_BLOCK)):
            term = get(terms, get(rows, place))
            slot = 2 * get(cells, place).astype(term.dtype) + (term & 1)
            old = get(sums, slot)
            new = (old & ~mask) + term
            sums = put(sums, slot, new if counts else jnp.where((old ^ term) & mask, new, old))
        return sums

    blocks, start = (count + _BLOCK - 1) // _BLOCK, jnp.zeros(2 * size, terms.dtype)
    return lax.fori_loop(0, blocks, add_block, start).reshape(size, 2)
