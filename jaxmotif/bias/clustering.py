"""K-means on states, and how well its groups separate the classes."""

import functools
from typing import NamedTuple

import chex
import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import entr

from jaxmotif.core import branches
from jaxmotif.core.arrays import Array

_dot = functools.partial(jnp.dot, precision="highest")  # The default is TF32 or bf16 off the CPU.


class Clustering(NamedTuple):
    assignments: jax.Array  # [points] the nearest centre: equation 7
    centres: jax.Array  # [groups, dimensions]
    rounds: jax.Array
    converged: jax.Array  # whether the last round moved no centre


def seed_centres(key: jax.Array, points: jax.Array, *, groups: int) -> jax.Array:
    """[groups, dimensions] by k-means++. Its first k centres are also the seeding for k groups."""
    points = jnp.asarray(points)
    coordinates = points.T

    def pick(nearest: jax.Array, lot: jax.Array) -> tuple[jax.Array, jax.Array]:
        totals = jnp.cumsum(jnp.where(jnp.isinf(nearest), 1, nearest))
        centre = points[jnp.minimum(jnp.sum(totals <= lot * totals[-1]), len(points) - 1)]
        return jnp.minimum(nearest, jnp.sum((coordinates - centre[:, None]) ** 2, 0)), centre

    lots = jax.vmap(lambda n: jax.random.uniform(jax.random.fold_in(key, n)))(jnp.arange(groups))
    return lax.scan(pick, jnp.full(len(points), jnp.inf), lots)[1]


def kmeans(
    points: jax.Array, centres: jax.Array, *, groups: Array | None = None, max_rounds: int = 300
) -> Clustering:
    """Lloyd's algorithm until no centre moves. An empty group keeps its centre.

    Args:
      points: [points, dimensions].
      centres: [groups, dimensions] to start from.
      groups: use only this many of the centres; it may be traced.
    """
    chex.assert_shape(centres, (None, points.shape[1]))
    # Distances by matrix product cancel badly in float32 unless the points are centred.
    mean = points.mean(0)
    centred = jnp.column_stack([points - mean, jnp.ones(len(points))])
    coordinates = centred.T
    numbers = jnp.arange(len(centres))
    unused = jnp.where(numbers < (len(centres) if groups is None else groups), 0, 1e30)

    def lloyd(state: Clustering) -> Clustering:
        offsets = jnp.sum(state.centres**2, 1) / 2 + unused
        assignments = _first_least(_dot(jnp.column_stack([-state.centres, offsets]), coordinates))
        sums = _group_sums(centred, assignments, len(centres))
        sizes = sums[:, -1:]
        moved = jnp.where(sizes > 0, sums[:, :-1] / jnp.maximum(sizes, 1), state.centres)
        return Clustering(assignments, moved, state.rounds + 1, jnp.all(moved == state.centres))

    start = Clustering(jnp.full(len(points), -1), centres - mean, jnp.int32(0), jnp.bool(False))
    end = lax.while_loop(lambda state: ~state.converged & (state.rounds < max_rounds), lloyd, start)
    return end._replace(centres=end.centres + mean)


def _first_least(distances: jax.Array) -> jax.Array:
    """`argmin(0)`, a row at a time, which a CPU vectorises."""
    least, first = distances[0], jnp.zeros(distances.shape[1], int)
    for number in range(1, len(distances)):
        first = jnp.where(distances[number] < least, number, first)
        least = jnp.minimum(least, distances[number])
    return first


def _group_sums(points: jax.Array, assignments: jax.Array, groups: int) -> jax.Array:
    """[groups, dimensions]. A scatter is quicker on a CPU, but elsewhere adds in no fixed order."""
    start = jnp.zeros((groups, points.shape[1]), points.dtype).at[assignments]
    return branches.by_platform(
        cpu=lambda: start.add(points, mode="promise_in_bounds", wrap_negative_indices=False),
        accelerator=lambda: _dot(jax.nn.one_hot(assignments, groups, axis=0), points),
    )


def entropy(
    assignments: jax.Array,
    labels: jax.Array,
    *,
    groups: Array,
    classes: int = 2,
    size_weighted: bool = False,
    capacity: int | None = None,
) -> jax.Array:
    """Equation 8, averaged: ΣE_k / K in bits, an empty group adding 0.

    Args:
      size_weighted: weigh each group by its share of the points, in place of 1 / K.
      capacity: the most that `groups` can be; needed only if that is traced.
    """
    chex.assert_equal_shape([assignments, labels])
    members = jax.nn.one_hot(assignments, capacity or groups, axis=0)
    counts = _dot(members, jax.nn.one_hot(labels.astype(int), classes))
    sizes = counts.sum(1)
    bits = entr(counts / jnp.maximum(sizes, 1)[:, None]).sum(1) / jnp.log(2)
    return jnp.sum(bits * sizes) / len(labels) if size_weighted else bits.sum() / groups
