"""The gradient scan: the sum of the residuals over every substring's rows, in one pass."""

import collections
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.losses import Array
from jaxmotif.seql.loops import get, put

_BLOCK = 4  # events a step, since the time of one would go to the loop's own state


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


class Ranges(NamedTuple):
    """What sums over nodes need of a table. Events come in a multiple of four."""

    events: Array
    begins: Array
    ends: Array
    repeats: Array | None = None  # [events] how often each counts, if not once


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
    events: jax.Array, values: jax.Array, repeats: Array | None = None, out: Array | None = None
) -> jax.Array:
    """[events] the sum of the integer values [rows] over all earlier events, written over `out`."""
    signed = jnp.stack([values, -values], axis=1).ravel()
    start = jnp.zeros(len(events), values.dtype) if out is None else out

    def add_block(block: jax.Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        totals, prefix = [carry[0]], carry[1]
        for place in (_BLOCK * block + offset for offset in range(_BLOCK)):
            times = 1 if repeats is None else get(repeats, place)
            totals.append(totals[-1] + times * get(signed, get(events, place)))
            prefix = put(prefix, place, totals[-2])
        return totals[-1], prefix

    def sequential() -> jax.Array:  # On a CPU, several times faster than cumsum's tree.
        zero = jnp.zeros((), values.dtype)
        return lax.fori_loop(0, len(events) // _BLOCK, add_block, (zero, start))[1]

    def parallel() -> jax.Array:
        terms = _take(signed, events) * (1 if repeats is None else repeats)
        return jnp.cumsum(terms) - terms

    return lax.platform_dependent(cpu=sequential, default=parallel)


def range_sums(prefix: jax.Array, begins: jax.Array, ends: jax.Array) -> jax.Array:
    return _take(prefix, ends) - _take(prefix, begins)


@functools.partial(jax.jit, static_argnames="nodes", donate_argnames="prefix")
def node_sums(
    ranges: Ranges, values: jax.Array, prefix: jax.Array, *, nodes: int
) -> tuple[jax.Array, jax.Array]:
    """[nodes] the sums of integer values [rows] over the first nodes' events, and `prefix` back."""
    prefix = prefix_sums(ranges.events, values, ranges.repeats, prefix)
    return range_sums(prefix, ranges.begins[:nodes], ranges.ends[:nodes]), prefix


class Summer:
    """`node_sums` from any thread. Fresh memory for each prefix would double its time."""

    def __init__(self) -> None:
        self._spare: dict[Any, list[jax.Array]] = collections.defaultdict(list)

    def __call__(self, ranges: Ranges, values: np.ndarray, nodes: int) -> np.ndarray:
        """`ranges` is on a device."""
        events = ranges.events
        spare = self._spare[len(events), values.dtype, events.device]
        with jax.enable_x64(values.dtype == np.int64):
            try:
                prefix = spare.pop()
            except IndexError:
                prefix = jax.device_put(
                    np.zeros(len(events), values.dtype), events.device, may_alias=False
                )
            sums, prefix = node_sums(ranges, values, prefix, nodes=nodes)
            found = np.asarray(sums)
        spare.append(prefix)
        return found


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
