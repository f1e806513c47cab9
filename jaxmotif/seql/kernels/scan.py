"""The gradient scan: the sum of the residuals over every substring's rows, in one pass."""

import collections
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.core import branches
from jaxmotif.core.arrays import Array
from jaxmotif.seql.kernels.loops import get, put

Block = Callable[[Array], jax.Array]  # cuts some nodes from an array [nodes]
Carry = TypeVar("Carry")

_ONE_PASS_ROWS = 1 << 18
_NODES = 4096  # read at a time, so that a step costs only what it needs
_BLOCK = 4  # events a step, since the time of one would go to the loop's own state


class Table(NamedTuple):
    """What the scan reads. A node's column is the sum of its events, times the two scales.

    Event 2·i adds row i, and event 2·i + 1 takes it away. Events come in a multiple of four, and
    padding nodes have begin = end. Sums of integers need only the first four fields.
    """

    events: Array  # [events]
    begins: Array  # [nodes]
    ends: Array  # [nodes]
    repeats: Array | None = None  # [events] how often each counts, if not once
    scales: Array = None  # [nodes]
    reaches: Array = None  # [nodes] no column from this node on sums to more, row scales aside
    slacks: Array = None  # [nodes] units that rounding may hide: half the support, or occurrences
    row_scales: Array = None  # [rows]
    row_limits: Array | None = None  # [rows] the most often that a node counts the row, if not once


class Rounded(NamedTuple):
    """Values [rows] as Σ whole × unit, over one or two passes."""

    wholes: list[Array]  # int32
    units: list[Array]


def rounded(values: Array, limits: Array | None) -> Rounded:
    """Whole multiples of a unit, so small that no node's sum overflows.

    Prefix sums of integers may wrap, yet their differences are exact and the same on any device.
    A node's sum errs by at most half of the last unit for each row that it counts. Counts, or
    very many rows, make the unit coarse, so they get a second pass over what rounding left.
    """
    xp, found, least = values.__array_namespace__(), Rounded([], []), 1e-30
    for _ in range(1 if limits is None and len(values) <= _ONE_PASS_ROWS else 2):
        loads = abs(values) if limits is None else abs(values) * limits
        unit = xp.maximum(loads.sum() / 2**30, least)
        whole = xp.round(values / unit)
        found.wholes.append(whole.astype(np.int32))
        found.units.append(unit)
        values, least = values - whole * unit, xp.maximum(unit / 2**30, least)
    return found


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

    return branches.by_platform(cpu=sequential, accelerator=parallel)


def range_sums(prefix: jax.Array, begins: jax.Array, ends: jax.Array) -> jax.Array:
    return _take(prefix, ends) - _take(prefix, begins)


@functools.partial(jax.jit, static_argnames="nodes", donate_argnames="prefix")
def node_sums(
    table: Table, values: jax.Array, prefix: jax.Array, *, nodes: int
) -> tuple[jax.Array, jax.Array]:
    """[nodes] the sums of integer values [rows] over the first nodes' events, and `prefix` back."""
    prefix = prefix_sums(table.events, values, table.repeats, prefix)
    return range_sums(prefix, table.begins[:nodes], table.ends[:nodes]), prefix


@functools.partial(jax.jit, static_argnames="count")
def leading(
    table: Table, sums: list[jax.Array], factors: jax.Array, *, count: int
) -> tuple[jax.Array, list[jax.Array]]:
    """The `count` nodes with the largest bound on |Σ factor × sums|, and their sums."""
    size = len(sums[0])
    total = sum(own * factor for own, factor in zip(sums, factors, strict=True))
    nodes = lax.top_k((abs(total) + table.slacks[:size]) * table.scales[:size], count)[1]
    return nodes, [own[nodes] for own in sums]


class Scanner:
    """`node_sums` from any thread. Fresh memory for each prefix would double its time."""

    def __init__(self) -> None:
        self._spare: dict[Any, list[jax.Array]] = collections.defaultdict(list)

    def sums(self, table: Table, values: np.ndarray, nodes: int) -> jax.Array:
        """The table is on a device, and so are the sums."""
        events = table.events
        spare = self._spare[len(events), events.device]
        try:
            prefix = spare.pop()
        except IndexError:
            prefix = jax.device_put(np.zeros(len(events), np.int32), events.device, may_alias=False)
        sums, prefix = node_sums(Table(*table[:4]), values, prefix, nodes=nodes)
        spare.append(jax.block_until_ready(prefix))
        return sums


def scan(table: Table, residuals: jax.Array) -> Callable[[jax.Array, jax.Array], jax.Array]:
    """Passes over the events. Returns a function from ranges of them to Σᵢ xᵢ·rᵢ, unscaled."""
    wholes, units = rounded(residuals * table.row_scales, table.row_limits)
    prefixes = [prefix_sums(table.events, whole, table.repeats) for whole in wholes]

    def sums(begins: jax.Array, ends: jax.Array) -> jax.Array:
        passes = zip(prefixes, units, strict=True)
        return jnp.asarray(sum(range_sums(prefix, begins, ends) * unit for prefix, unit in passes))

    return sums


def over_nodes(
    table: Table,
    read: Callable[[jax.Array, Block, Carry], Carry],
    is_promising: Callable[[jax.Array, Carry], jax.Array],
    start: Carry,
) -> Carry:
    """Reads blocks of nodes while the rest, which are rarer, are promising.

    Both functions get the next node's number, and what has been found so far.
    """
    nodes = len(table.begins)
    size = math.gcd(_NODES, nodes)

    def advance(state: tuple[jax.Array, Carry]) -> tuple[jax.Array, Carry]:
        first = state[0]
        block = functools.partial(lax.dynamic_slice_in_dim, start_index=first, slice_size=size)
        return first + size, read(first, block, state[1])

    def goes_on(state: tuple[jax.Array, Carry]) -> jax.Array:
        return (state[0] < nodes) & is_promising(*state)

    return lax.while_loop(goes_on, advance, (jnp.int32(0), start))[1]


@jax.jit
def gradients(table: Table, residuals: jax.Array) -> jax.Array:
    """[nodes] gⱼ = Σᵢ xᵢⱼ·rᵢ for residuals [rows]."""
    return scan(table, residuals)(table.begins, table.ends) * table.scales


def _take(array: jax.Array, indices: jax.Array) -> jax.Array:
    return array.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)
