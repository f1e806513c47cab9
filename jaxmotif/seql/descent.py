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

from jaxmotif.losses import Loss
from jaxmotif.seql.loops import coarse_bucket, get, on_host, pad, put
from jaxmotif.seql.objective import Problem, derivatives, newton_weight, violations

_NEWTON_STEPS = 100
_PASSES = 200  # over the columns, in one Newton step
_SHUFFLES = 4  # A fixed order of correlated columns converges slowly.


class Quadratic(NamedTuple):
    """The loss near the current weights, with the intercept solved for. Columns are centred."""

    rows: jax.Array  # [entries]
    values: jax.Array  # [entries]
    offsets: jax.Array  # [columns + 1] where each column's entries begin
    curvatures: jax.Array  # [rows] h
    gradients: jax.Array  # [columns] of the centred columns
    masses: jax.Array  # [columns] Σᵢ hᵢ·xᵢⱼ
    means: jax.Array  # [columns] masses / Σh
    diagonals: jax.Array  # [columns] Σᵢ hᵢ·(xᵢⱼ − mean)²
    l1: jax.Array
    l2: jax.Array


class Point(NamedTuple):
    weights: np.ndarray  # [columns]
    intercept: float
    scores: np.ndarray  # [rows]


def minimize(
    matrix: scipy.sparse.csc_array, problem: Problem, loss: Loss, point: Point, *, tolerance: float
) -> tuple[Point, np.ndarray]:
    """Descends until no violation exceeds `tolerance`. Returns the point and its gradients."""
    rows, columns = matrix.shape
    entries = coarse_bucket(matrix.nnz, 1 << 24)
    layout = (
        pad(matrix.indices, entries, np.int32),
        pad(matrix.data, entries, np.float32),
        pad(matrix.indptr, _capacity(columns), np.int32),
    )
    transposed = matrix.T
    squares = scipy.sparse.csr_array(transposed, copy=False)
    squares.data = squares.data**2
    rng = np.random.default_rng(0)
    for step in range(_NEWTON_STEPS + 1):
        residuals, curvatures = derivatives(problem, loss, point.scores)
        gradients = transposed @ residuals
        violated = violations(gradients, point.weights, problem.l1, problem.l2)
        worst = max(violated.max(initial=0), abs(residuals.sum()))
        if worst <= tolerance or step == _NEWTON_STEPS:
            break
        curvatures = np.maximum(curvatures, 1e-9 * problem.row_weights)
        masses, total = transposed @ curvatures, curvatures.sum()
        means = masses / total
        second = squares @ curvatures
        diagonals = np.maximum(second - masses * means, 1e-6 * second)
        per_column = (gradients - means * residuals.sum(), masses, means, diagonals)
        model = Quadratic(
            *layout,
            pad(curvatures, _capacity(rows), np.float32),
            *(pad(array, _capacity(columns), np.float32) for array in per_column),
            *np.float32([problem.l1, problem.l2]),
        )
        moving = np.flatnonzero((point.weights != 0) | (violated > 0))
        change = _newton_change(rng, model, point.weights, moving, max(0.1 * worst, tolerance / 2))
        shift = -(residuals.sum() + masses @ change) / total
        better = _backtrack(problem, loss, point, Point(change, shift, matrix @ change + shift))
        if better is None:
            break
        point = better
    return point, gradients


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


@jax.jit
def coordinate_descent(
    model: Quadratic, weights: jax.Array, order: jax.Array, count: jax.Array, tolerance: jax.Array
) -> jax.Array:
    """[columns] the change of weights that minimises the penalised quadratic model.

    Visits `count` columns a pass, as `order` lists them, until a whole pass moves none by more
    than `tolerance` in gradient. Centring is implicit, so a visit costs only the column's entries.
    """

    def visit(carry: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        visits, last_moved, changes, pulls, drift = carry
        column = get(order, lax.rem(visits, _SHUFFLES * count))
        begin, end = get(model.offsets, column), get(model.offsets, column + 1)

        def gather(entry: jax.Array, total: jax.Array) -> jax.Array:
            return total + get(model.values, entry) * get(pulls, get(model.rows, entry))

        def spread(entry: jax.Array, pulls: jax.Array) -> jax.Array:
            row = get(model.rows, entry)
            extra = move * get(model.values, entry) * get(model.curvatures, row)
            return put(pulls, row, get(pulls, row) + extra)

        gradient = get(model.gradients, column) - get(model.masses, column) * drift
        gradient = lax.fori_loop(begin, end, gather, gradient)
        diagonal, start = get(model.diagonals, column), get(weights, column)
        weight = start + get(changes, column)
        target = newton_weight(gradient, diagonal, weight, model.l1, model.l2)
        move, target = lax.optimization_barrier((target - weight, target))
        pulls = lax.fori_loop(begin, jnp.where(move == 0, begin, end), spread, pulls)
        last_moved = jnp.where(abs(move) * (diagonal + model.l2) > tolerance, visits, last_moved)
        drift += move * get(model.means, column)
        return visits + 1, last_moved, put(changes, column, target - start), pulls, drift

    def unsettled(carry: tuple[jax.Array, ...]) -> jax.Array:
        visits, last_moved = carry[:2]
        return (visits - last_moved <= count) & (visits < _PASSES * count)

    zeros = jnp.zeros_like(weights), jnp.zeros_like(model.curvatures), jnp.zeros_like(model.l1)
    return lax.while_loop(
        unsettled, visit, (jnp.zeros_like(count), jnp.full_like(count, -1), *zeros)
    )[2]


def _backtrack(problem: Problem, loss: Loss, point: Point, step: Point) -> Point | None:
    """Halves the step until the objective falls; None if it never does."""

    def terms(at: Point) -> np.ndarray:
        penalties = problem.l1 * abs(at.weights) + problem.l2 / 2 * at.weights**2
        return np.append(problem.row_weights * loss.value(problem.targets, at.scores), penalties)

    before = terms(point)
    for halvings in range(40):
        trial = Point(*(old + 0.5**halvings * new for old, new in zip(point, step, strict=True)))
        if (terms(trial) - before).sum() < 0:
            return trial
    return None
