"""Coordinate descent on a penalised quadratic model, over a few explicit sparse columns."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxmotif.core.arrays import Array
from jaxmotif.seql.kernels.loops import get, put
from jaxmotif.seql.kernels.matrix import Matrix, add_column, dot
from jaxmotif.seql.kernels.objective import newton_weight

_PASSES = 200  # over the columns, in one Newton step
SHUFFLES = 4  # A fixed order of correlated columns converges slowly.


class Quadratic(NamedTuple):
    """The loss near the current weights, with the intercept solved for. Columns are centred."""

    matrix: Matrix
    curvatures: Array  # [rows] h
    gradients: Array  # [columns] of the centred columns
    masses: Array  # [columns] Σᵢ hᵢ·xᵢⱼ
    means: Array  # [columns] masses / Σh
    diagonals: Array  # [columns] Σᵢ hᵢ·(xᵢⱼ − mean)²
    l1: Array
    l2: Array


class _Iterate(NamedTuple):
    """A change of weights δ, and two linear functions of it that spare each visit a product."""

    changes: jax.Array  # [columns] δ
    pulls: jax.Array  # [rows] h·Xδ
    drift: jax.Array  # means·δ


_Passes = tuple[jax.Array, jax.Array, jax.Array, _Iterate, _Iterate]


@jax.jit
def coordinate_descent(
    model: Quadratic, weights: jax.Array, order: jax.Array, count: jax.Array, tolerances: jax.Array
) -> jax.Array:
    """[columns] the change of weights that minimises the penalised quadratic model.

    Visits `count` columns a pass, as `order` lists them, until a pass moves no gradient by more
    than its `tolerances` [columns]. A substring is nearly the sum of its extensions, and plain
    passes crawl along such valleys, so each pass starts ahead, with momentum.
    """

    def objective(at: _Iterate) -> jax.Array:
        spread = jnp.sum(at.pulls**2 / jnp.maximum(model.curvatures, 1e-30))
        curved = spread - at.drift * jnp.sum(model.masses * at.changes)
        linear = model.gradients + model.l2 * (weights + at.changes / 2)
        sparsity = model.l1 * (abs(weights + at.changes) - abs(weights))
        return curved / 2 + jnp.sum(linear * at.changes + sparsity)

    def next_pass(carry: _Passes) -> _Passes:
        passes, streak, _, now, before = carry
        momentum = streak / (streak + 3)
        ahead = jax.tree.map(lambda new, old: new + momentum * (new - old), now, before)
        first = lax.rem(passes, SHUFFLES) * count
        after = lax.fori_loop(
            first, first + count, lambda at, it: _visit(model, weights, get(order, at), it), ahead
        )
        forces = abs(after.changes - ahead.changes) * (model.diagonals + model.l2)
        any_moved = jnp.any(forces > tolerances)
        overshot = (streak > 0) & (objective(after) > objective(now))
        after = jax.tree.map(lambda new, old: jnp.where(overshot, old, new), after, now)
        return passes + 1, jnp.where(overshot, 0, streak + 1), any_moved, after, now

    zero = jnp.zeros_like(model.l1)
    rest = _Iterate(jnp.zeros_like(weights), jnp.zeros_like(model.curvatures), zero)
    start = (jnp.zeros_like(count), zero, jnp.bool(True), rest, rest)
    end = lax.while_loop(lambda c: c[2] & (c[0] < _PASSES), next_pass, start)
    return end[3].changes


def _visit(model: Quadratic, weights: jax.Array, column: jax.Array, at: _Iterate) -> _Iterate:
    """Minimises over one weight. Centring is implicit, so this costs only the column's entries."""
    gradient = get(model.gradients, column) - get(model.masses, column) * at.drift
    gradient += dot(model.matrix, column, at.pulls)
    start = get(weights, column)
    weight = start + get(at.changes, column)
    target = newton_weight(gradient, get(model.diagonals, column), weight, model.l1, model.l2)
    move, target = lax.optimization_barrier((target - weight, target))
    return _Iterate(
        put(at.changes, column, target - start),
        add_column(model.matrix, column, move, at.pulls, model.curvatures),
        at.drift + move * get(model.means, column),
    )
