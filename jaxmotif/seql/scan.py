"""The gradient scan: the sum of the residuals over every substring's rows, in one pass."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.losses import Array
from jaxmotif.seql.loops import get


class Table(NamedTuple):
    """What the scan reads. A node's column is the sum of its events, times the two scales.

    Event 2·i adds row i, and event 2·i + 1 takes it away. Padding nodes have begin = end.
    """

    events: Array  # [events]
    begins: Array  # [nodes]
    ends: Array  # [nodes]
    scales: Array  # [nodes]
    reaches: Array  # [nodes] no column from this node on sums to more, row scales aside
    row_scales: Array  # [rows]
    row_limits: Array | None  # [rows] the most often that a node counts the row; None for once


def quantize(values: Array, limits: Array | None, kind: type = np.int32) -> tuple[Array, Array]:
    """Values [rows] as whole multiples of a unit, so small that no node's sum overflows.

    Prefix sums of integers may wrap, yet their differences are exact and the same on any device.
    A node's sum errs by at most half a unit for each row that it counts.
    """
    xp = values.__array_namespace__()
    loads = abs(values) if limits is None else abs(values) * limits
    unit = xp.maximum(loads.sum() / 2 ** (np.iinfo(kind).bits - 2), 1e-30)
    return xp.round(values / unit).astype(kind), unit


def prefix_sums(
    events: jax.Array, values: jax.Array, repeats: jax.Array | None = None
) -> jax.Array:
    """[events] the sum of the integer values [rows] over all earlier events."""
    signed = jnp.stack([values, -values], axis=1).ravel()

    def sequential() -> jax.Array:  # On a CPU, several times faster than cumsum's tree.
        def add(total: jax.Array, step: tuple[jax.Array, Array]) -> tuple[jax.Array, jax.Array]:
            return total + get(signed, step[0]) * (1 if repeats is None else step[1]), total

        return lax.scan(add, jnp.zeros((), values.dtype), (events, repeats), unroll=4)[1]

    def parallel() -> jax.Array:
        terms = _take(signed, events) * (1 if repeats is None else repeats)
        return jnp.cumsum(terms) - terms

    return lax.platform_dependent(cpu=sequential, default=parallel)


def range_sums(prefix: jax.Array, begins: jax.Array, ends: jax.Array) -> jax.Array:
    return _take(prefix, ends) - _take(prefix, begins)


@functools.partial(jax.jit, static_argnames="nodes")
def node_sums(
    events: jax.Array,
    begins: jax.Array,
    ends: jax.Array,
    values: jax.Array,
    repeats: jax.Array | None = None,
    *,
    nodes: int,
) -> jax.Array:
    """[nodes] the sums of integer values [rows] over the first nodes' events."""
    return range_sums(prefix_sums(events, values, repeats), begins[:nodes], ends[:nodes])


def scan(table: Table, residuals: jax.Array) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """Passes over the events. Returns a function from ranges of them to Σᵢ xᵢ·rᵢ, unscaled.

    Counts make the unit coarse, so they get a second pass over what rounding left.
    """
    values, passes = residuals * table.row_scales, []
    for _ in range(1 if table.row_limits is None else 2):
        whole, unit = quantize(values, table.row_limits)
        passes.append((prefix_sums(table.events, whole), unit))
        values -= whole * unit
    return lambda begins, ends: jnp.asarray(
        sum(range_sums(prefix, begins, ends) * unit for prefix, unit in passes)
    )


@jax.jit
def gradients(table: Table, residuals: jax.Array) -> jax.Array:
    """[nodes] gⱼ = Σᵢ xᵢⱼ·rᵢ for residuals [rows]."""
    return scan(table, residuals)(table.begins, table.ends) * table.scales


def _take(array: jax.Array, indices: jax.Array) -> jax.Array:
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
