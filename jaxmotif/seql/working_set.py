"""The default solver: add the worst violators, solve that small problem, and scan again."""

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql.descent import minimize
from jaxmotif.seql.objective import TOLERANCE, Problem, derivatives, violations
from jaxmotif.seql.solution import Solution
from jaxmotif.seql.space import Candidates, Space, as_matrix

MAX_STEPS = 200
_LEAST_ADDED = 400
_ROUGH = 0.3  # of l1


def solve(
    space: Space, problem: Problem, loss: Loss, start: Solution, *, max_steps: int = MAX_STEPS
) -> Solution:
    """Descends from `start` until no pattern at all violates optimality."""
    current, allowed = start, TOLERANCE * problem.l1
    for step in range(max_steps + 1):
        residuals, _ = derivatives(problem, loss, current.point.scores)
        found = _violators(space, problem, current, residuals)
        outside = float(found.bounds.max(initial=problem.l1) - problem.l1)
        gradients = as_matrix(current.columns, space.rows).T @ residuals
        violated = violations(gradients, current.point.weights, problem.l1, problem.l2)
        inside = float(violated.max(initial=abs(residuals.sum())))
        if max(outside, inside) <= allowed or step == max_steps:
            break
        # While large violators may still be missing, solving exactly would be wasted.
        tolerance = max(0.9 * allowed, 0.2 * min(outside, problem.l1))
        current = _descend(space, problem, loss, current, found, tolerance)
    return current._replace(steps=step, violation=max(outside, inside))


def approach(space: Space, problem: Problem, loss: Loss, start: Solution) -> Solution:
    """One rough round. It is enough to follow a path, as scores settle before weights do."""
    used = np.flatnonzero(start.point.weights)
    point = start.point._replace(weights=start.point.weights[used])
    pruned = start._replace(columns=[start.columns[j] for j in used], point=point)
    found = _violators(space, problem, pruned, derivatives(problem, loss, point.scores)[0])
    return _descend(space, problem, loss, pruned, found, _ROUGH * problem.l1)


def _violators(
    space: Space, problem: Problem, current: Solution, residuals: np.ndarray
) -> Candidates:
    count = max(_LEAST_ADDED, 2 * int(np.count_nonzero(current.point.weights)))
    return space.strongest(residuals, above=problem.l1, count=count, known=current.columns)


def _descend(
    space: Space,
    problem: Problem,
    loss: Loss,
    current: Solution,
    found: Candidates,
    tolerance: float,
) -> Solution:
    columns = current.columns + space.columns(found.nodes)
    weights = np.append(current.point.weights, np.zeros(len(found.nodes)))
    start = current.point._replace(weights=weights)
    point = minimize(as_matrix(columns, space.rows), problem, loss, start, tolerance=tolerance)
    return Solution(columns, point, current.steps + 1, np.nan)
