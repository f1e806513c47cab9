"""The small problem: proximal Newton steps over a few explicit sparse columns.

The host keeps gradients and the line search in float64. The kernel only finds each step, so its
float32 doesn't limit how exact the result is.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import scipy.sparse
from jax import lax

from jaxmotif.losses import Array, Loss
from jaxmotif.seql.loops import coarse_bucket, get, on_host, pad, put, unrolled
from jaxmotif.seql.objective import Problem, derivatives, newton_weight, violations

_NEWTON_STEPS = 100
_PASSES = 200  # over the columns, in one Newton step
_SHUFFLES = 4  # A fixed order of correlated columns converges slowly.


class Quadratic(NamedTuple):
    """The loss near the current weights, with the intercept solved for. Columns are centred."""

    rows: Array  # [entries]
    values: Array | None  # [entries]; None if all are 1
    offsets: Array  # [columns + 1] where each column's entries begin
    curvatures: Array  # [rows] h
    gradients: Array  # [columns] of the centred columns
    masses: Array  # [columns] Σᵢ hᵢ·xᵢⱼ
    means: Array  # [columns] masses / Σh
    diagonals: Array  # [columns] Σᵢ hᵢ·(xᵢⱼ − mean)²
    l1: Array
    l2: Array


class Point(NamedTuple):
    weights: np.ndarray  # [columns]
    intercept: float
    scores: np.ndarray  # [rows]


def minimize(
    matrix: scipy.sparse.csc_array, problem: Problem, loss: Loss, point: Point, *, tolerance: float
) -> Point:
    """Descends until no violation exceeds `tolerance`."""
    rows, columns = matrix.shape
    entries = coarse_bucket(matrix.nnz, 1 << 26)
    is_binary = (matrix.data == 1).all()
    layout = (
        pad(matrix.indices, entries, np.int32),
        None if is_binary else pad(matrix.data, entries, np.float32),
        pad(matrix.indptr, _capacity(columns), np.int32),
    )
    transposed = matrix.T
    rng = np.random.default_rng(0)
    for _ in range(_NEWTON_STEPS):
        residuals, curvatures = derivatives(problem, loss, point.scores)
        gradients = transposed @ residuals
        violated = violations(gradients, point.weights, problem.l1, problem.l2)
        worst = max(violated.max(initial=0), abs(residuals.sum()))
        if worst <= tolerance:
            break
        curvatures = np.maximum(curvatures, 1e-9 * problem.row_weights)
        masses, total = transposed @ curvatures, curvatures.sum()
        means = masses / total
        second = masses if is_binary else transposed.power(2) @ curvatures
        diagonals = np.maximum(second - masses * means, 1e-6 * second)
        per_column = (gradients - means * residuals.sum(), masses, means, diagonals)
        model = Quadratic(
            *layout,
            pad(curvatures, _capacity(rows), np.float32),
            *(pad(array, _capacity(columns), np.float32) for array in per_column),
            *np.array([problem.l1, problem.l2], np.float32),
        )
        moving = np.flatnonzero((point.weights != 0) | (violated > 0))
        change = _newton_change(rng, model, point.weights, moving, max(0.1 * worst, tolerance / 2))
        shift = -(residuals.sum() + masses @ change) / total
        better = _backtrack(problem, loss, point, Point(change, shift, matrix @ change + shift))
        if better is None:
            break
        point = better
    return point


def _capacity(size: int) -> int:
    return coarse_bucket(size + 1, 1 << 15)


def _newton_change(
    rng: np.random.Generator,
    model: Quadratic,
    weights: np.ndarray,
    moving: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    size = len(model.offsets)
    order = np.concatenate([rng.permutation(moving) for _ in range(_SHUFFLES)])
    start = pad(weights, size, np.float32)
    with on_host():
        changes = coordinate_descent(
            model, start, pad(order, _SHUFFLES * size, np.int32), len(moving), np.float32(tolerance)
        )
    change = np.asarray(changes)[: len(weights)]
    return np.where(start[: len(weights)] + change == 0, -weights, change)


class _Iterate(NamedTuple):
    """A change of weights δ, and two linear functions of it that spare each visit a product."""

    changes: jax.Array  # [columns] δ
    pulls: jax.Array  # [rows] h·Xδ
    drift: jax.Array  # means·δ


_Passes = tuple[jax.Array, jax.Array, jax.Array, _Iterate, _Iterate]


@jax.jit
def coordinate_descent(
    model: Quadratic, weights: jax.Array, order: jax.Array, count: jax.Array, tolerance: jax.Array
) -> jax.Array:
    """[columns] the change of weights that minimises the penalised quadratic model.

    Visits `count` columns a pass, as `order` lists them, until a pass moves none by more than
    `tolerance` in gradient. A substring is nearly the sum of its extensions, and plain passes
    crawl along such valleys, so each pass starts ahead, with momentum.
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
        first = lax.rem(passes, _SHUFFLES) * count
        after = lax.fori_loop(
            first, first + count, lambda at, it: _visit(model, weights, get(order, at), it), ahead
        )
        force = jnp.max(abs(after.changes - ahead.changes) * (model.diagonals + model.l2))
        overshot = (streak > 0) & (objective(after) > objective(now))
        after = jax.tree.map(lambda new, old: jnp.where(overshot, old, new), after, now)
        return passes + 1, jnp.where(overshot, 0, streak + 1), force, after, now

    zero = jnp.zeros_like(model.l1)
    rest = _Iterate(jnp.zeros_like(weights), jnp.zeros_like(model.curvatures), zero)
    start = (jnp.zeros_like(count), zero, zero + jnp.inf, rest, rest)
    end = lax.while_loop(lambda c: (c[2] > tolerance) & (c[0] < _PASSES), next_pass, start)
    return end[3].changes


def _visit(model: Quadratic, weights: jax.Array, column: jax.Array, at: _Iterate) -> _Iterate:
    """Minimises over one weight. Centring is implicit, so this costs only the column's entries."""
    begin, end = get(model.offsets, column), get(model.offsets, column + 1)

    def value(entry: jax.Array) -> jax.Array | float:
        return 1.0 if model.values is None else get(model.values, entry)

    def gather(entry: jax.Array, total: jax.Array) -> jax.Array:
        return total + value(entry) * get(at.pulls, get(model.rows, entry))

    def spread(entry: jax.Array, pulls: jax.Array) -> jax.Array:
        row = get(model.rows, entry)
        extra = move * value(entry) * get(model.curvatures, row)
        return put(pulls, row, get(pulls, row) + extra)

    gradient = get(model.gradients, column) - get(model.masses, column) * at.drift
    gradient = unrolled(begin, end, gather, gradient)
    start = get(weights, column)
    weight = start + get(at.changes, column)
    target = newton_weight(gradient, get(model.diagonals, column), weight, model.l1, model.l2)
    move, target = lax.optimization_barrier((target - weight, target))
    return _Iterate(
        put(at.changes, column, target - start),
        unrolled(begin, jnp.where(move == 0, begin, end), spread, at.pulls),
        at.drift + move * get(model.means, column),
    )


def _backtrack(problem: Problem, loss: Loss, point: Point, step: Point) -> Point | None:
    """Halves the step until the objective falls; None if it never does."""

    def terms(at: Point) -> np.ndarray:
        penalties = problem.l1 * abs(at.weights) + problem.l2 / 2 * at.weights**2
        return np.append(problem.row_weights * loss.value(problem.targets, at.scores), penalties)

    before = terms(point)
    for halvings in range(40):
        trial = jax.tree.map(lambda old, new, size=0.5**halvings: old + size * new, point, step)
        if (terms(trial) - before).sum() < 0:
            return trial
    return None
