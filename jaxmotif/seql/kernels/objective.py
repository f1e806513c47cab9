"""What both solvers minimise: Σᵢ wᵢ·loss(yᵢ, b + βᵀxᵢ) + l1·‖β‖₁ + l2/2·‖β‖²."""

from typing import NamedTuple

from jaxmotif.core.arrays import Array
from jaxmotif.core.losses import Loss

TOLERANCE = 0.01  # A solution is optimal once no violation exceeds this share of l1.


class Problem(NamedTuple):
    """One output of one fold. Rows that are held out, or padding, have weight 0."""

    targets: Array  # [rows]
    row_weights: Array  # [rows]
    l1: Array  # C·α
    l2: Array  # C·(1 − α)


def derivatives(problem: Problem, loss: Loss, scores: Array) -> tuple[Array, Array]:
    """[rows] the residuals wᵢ·∂loss/∂f, and the curvatures wᵢ·∂²loss/∂f²."""
    slopes, curvatures = loss.derivatives(problem.targets, scores)
    return problem.row_weights * slopes, problem.row_weights * curvatures


def value(problem: Problem, loss: Loss, weights: Array, scores: Array) -> Array:
    penalty = problem.l1 * abs(weights).sum() + problem.l2 / 2 * (weights**2).sum()
    return (problem.row_weights * loss.value(problem.targets, scores)).sum() + penalty


def violations(gradients: Array, weights: Array, l1: Array, l2: Array) -> Array:
    """max(|g| − l1, 0) for a zero weight, |g + l2·β + l1·sign β| for any other."""
    xp = gradients.__array_namespace__()
    moving = abs(gradients + l2 * weights + l1 * xp.sign(weights))
    return xp.where(weights == 0, xp.maximum(abs(gradients) - l1, 0), moving)


def newton_weight(gradient: Array, curvature: Array, weight: Array, l1: Array, l2: Array) -> Array:
    """The weight that minimises the penalty plus the loss's quadratic model around `weight`."""
    xp = gradient.__array_namespace__()
    pull = curvature * weight - gradient
    return (pull - xp.clip(pull, -l1, l1)) / xp.maximum(curvature + l2, 1e-30)
