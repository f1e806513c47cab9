"""The default solver: add the worst violators, solve that small problem, and scan again."""

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql.descent import minimize
from jaxmotif.seql.objective import TOLERANCE, Problem, derivatives, violations
from jaxmotif.seql.solution import Solution
from jaxmotif.seql.space import Space, as_matrix

MAX_STEPS = 200
_LEAST_ADDED = 150


def solve(
    space: Space,
    problem: Problem,
    loss: Loss,
    start: Solution,
    *,
    max_steps: int = MAX_STEPS,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Descends from `start` until no pattern violates optimality by more than `tolerance` × l1."""
    used = np.flatnonzero(start.point.weights)
    columns = [start.columns[j] for j in used]
    point = start.point._replace(weights=start.point.weights[used])
    allowed = tolerance * problem.l1
    residuals, _ = derivatives(problem, loss, point.scores)
    gradients = np.array([column.values @ residuals[column.rows] for column in columns])
    for step in range(max_steps + 1):
        count = max(_LEAST_ADDED, np.count_nonzero(point.weights))
        found = space.strongest(residuals, above=problem.l1, count=count, known=columns)
        outside = found.bounds.max(initial=problem.l1) - problem.l1
        inside = violations(gradients, point.weights, problem.l1, problem.l2).max(initial=0)
        violation = max(outside, inside, abs(residuals.sum()))
        if violation <= allowed or step == max_steps:
            break
        columns = columns + space.columns(found.nodes)
        point = point._replace(weights=np.append(point.weights, np.zeros(len(found.nodes))))
        # While large violators may be missing, solving exactly would be wasted.
        precision = max(allowed / 2, 0.1 * min(outside, problem.l1))
        matrix = as_matrix(columns, space.rows)
        point, gradients = minimize(matrix, problem, loss, point, tolerance=precision)
        residuals, _ = derivatives(problem, loss, point.scores)
    return Solution(columns, point, step, float(violation))
