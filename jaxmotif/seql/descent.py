"""The small problem: proximal Newton steps over a few explicit sparse columns.

The host keeps gradients and the line search in float64. The kernel only finds each step, so its
float32 doesn't limit how exact the result is.
"""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.losses import LOSSES, Array, Loss
from jaxmotif.seql.loops import get, on_host, pad, put
from jaxmotif.seql.matrix import Matrix, add_column, capacity, dot
from jaxmotif.seql.objective import Problem, derivatives, newton_weight, violations

_NEWTON_STEPS = 100
_PASSES = 200  # over the columns, in one Newton step
_SHUFFLES = 4  # A fixed order of correlated columns converges slowly.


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


class Point(NamedTuple):
    weights: np.ndarray  # [columns]
    intercept: float
    scores: np.ndarray  # [rows]


def minimize(
    matrix: Matrix, problem: Problem, loss: Loss, point: Point, *, tolerance: float
) -> tuple[Point, float]:
    """Descends until no violation exceeds `tolerance`. Also returns the largest one left."""
    rows, columns = len(point.scores), len(point.weights)
    single, squares = matrix.mapped(np.float32), matrix.mapped(np.square)
    rng = np.random.default_rng(0)
    for step in itertools.count():
        residuals, curvatures = derivatives(problem, loss, point.scores)
        gradients = matrix.sums(residuals, columns)
        violated = violations(gradients, point.weights, problem.l1, problem.l2)
        worst = max(violated.max(initial=0), abs(residuals.sum()))
        if worst <= tolerance or step == _NEWTON_STEPS:
            break
        curvatures = np.maximum(curvatures, 1e-9 * problem.row_weights)
        masses, total = matrix.sums(curvatures, columns), curvatures.sum()
        means = masses / total
        second = masses if matrix.values is None else squares.sums(curvatures, columns)
        diagonals = np.maximum(second - masses * means, 1e-6 * second)
        per_column = (gradients - means * residuals.sum(), masses, means, diagonals)
        model = Quadratic(
            single,
            pad(curvatures, capacity(rows), np.float32),
            *(pad(array, capacity(columns), np.float32) for array in per_column),
            *np.array([problem.l1, problem.l2], np.float32),
        )
        moving = np.flatnonzero((point.weights != 0) | (violated > 0))
        change = _newton_change(rng, model, point.weights, moving, max(0.1 * worst, tolerance / 2))
        shift = -(residuals.sum() + masses @ change) / total
        better = _backtrack(
            problem, loss, point, Point(change, shift, matrix.times(change, rows) + shift)
        )
        if better is None:
            break
        point = better
    return point, float(worst)


def compile_ahead(rows: int) -> None:
    """Solves a trifle of the usual shape. Beside the index's building, that takes no time."""
    matrix = Matrix.joining([np.zeros(1, np.int32)], None, rows)
    problem = Problem(np.arange(rows) == 0, np.ones(rows), 0.0, 1.0)
    start = Point(np.zeros(1), 0.0, np.zeros(rows))
    minimize(matrix, problem, LOSSES["squared"], start, tolerance=1.0)


def _newton_change(
    rng: np.random.Generator,
    model: Quadratic,
    weights: np.ndarray,
    moving: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    size = len(model.matrix.offsets)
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
