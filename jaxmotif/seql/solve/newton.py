"""The small problem: proximal Newton steps over a few explicit sparse columns.

The host keeps gradients and the line search in float64. The kernel only finds each step, so its
float32 doesn't limit how exact the result is.
"""

import itertools
from typing import NamedTuple

import jax
import numpy as np

from jaxmotif.core.arrays import pad
from jaxmotif.core.losses import LOSSES, Loss
from jaxmotif.seql.kernels.descent import SHUFFLES, Quadratic, coordinate_descent
from jaxmotif.seql.kernels.loops import on_host
from jaxmotif.seql.kernels.matrix import Matrix, capacity
from jaxmotif.seql.kernels.objective import Problem, derivatives, violations

_NEWTON_STEPS = 100


class Point(NamedTuple):
    weights: np.ndarray  # [columns]
    intercept: float
    scores: np.ndarray  # [rows]


def minimize(
    matrix: Matrix,
    problem: Problem,
    loss: Loss,
    point: Point,
    *,
    tolerance: float,
    leeways: np.ndarray | float = 1.0,
) -> tuple[Point, float]:
    """Descends until no violation exceeds `tolerance`. Also returns the largest one left.

    Args:
      leeways: [columns] factors on the tolerance.
    """
    rows, columns = len(point.scores), len(point.weights)
    single, squares = matrix.mapped(np.float32), matrix.mapped(np.square)
    rng = np.random.default_rng(0)
    for step in itertools.count():
        residuals, curvatures = derivatives(problem, loss, point.scores)
        gradients = matrix.sums(residuals, columns)
        violated = violations(gradients, point.weights, problem.l1, problem.l2)
        worst = max(np.max(violated / leeways, initial=0), abs(residuals.sum()))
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
        tolerances = np.broadcast_to(max(0.1 * worst, tolerance / 2) * leeways, columns)
        change = _newton_change(rng, model, point.weights, moving, tolerances)
        shift = -(residuals.sum() + masses @ change) / total
        better = _backtrack(
            problem, loss, point, Point(change, shift, matrix.times(change, rows) + shift)
        )
        if better is None:
            break
        point = better
    return point, float(max(worst, violated.max(initial=0)))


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
    tolerances: np.ndarray,
) -> np.ndarray:
    if not len(moving):
        return np.zeros(len(weights))
    size = len(model.matrix.offsets)
    order = np.concatenate([rng.permutation(moving) for _ in range(SHUFFLES)])
    start, tolerances = (pad(array, size, np.float32) for array in (weights, tolerances))
    with on_host():
        changes = coordinate_descent(
            model, start, pad(order, SHUFFLES * size, np.int32), len(moving), tolerances
        )
    change = np.asarray(changes)[: len(weights)]
    return np.where(start[: len(weights)] + change == 0, -weights, change)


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
