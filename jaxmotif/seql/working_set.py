"""The default solver: add the worst violators, solve that small problem, and scan again."""

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql.columns import as_matrix
from jaxmotif.seql.descent import minimize
from jaxmotif.seql.objective import TOLERANCE, Problem, derivatives
from jaxmotif.seql.solution import Solution, check
from jaxmotif.seql.space import Asking, Found, Query, Space

MAX_STEPS = 200
_LEAST_ADDED = 400
_ROUGH = 0.3  # of l1


def solve(
    space: Space, problem: Problem, loss: Loss, start: Solution, *, max_steps: int = MAX_STEPS
) -> Asking[Solution]:
    """Descends from `start` until no pattern at all violates optimality."""
    current, allowed = start._replace(steps=0), TOLERANCE * problem.l1
    while True:
        current, found = yield from check(space, problem, loss, current, count=_room(current))
        if current.violation <= allowed or current.steps == max_steps:
            return current
        # While large violators may still be missing, solving exactly would be wasted.
        missing = np.clip(found.largest - problem.l1, 0, problem.l1)
        current = _descend(space, problem, loss, current, found, max(0.9 * allowed, 0.2 * missing))


def approach(space: Space, problem: Problem, loss: Loss, start: Solution) -> Asking[Solution]:
    """One rough round. It is enough to follow a path, as scores settle before weights do."""
    start = start.pruned()
    residuals, _ = derivatives(problem, loss, start.point.scores)
    found = yield Query(residuals, problem.l1, _room(start), start.columns)
    return _descend(space, problem, loss, start, found, _ROUGH * problem.l1)


def _room(current: Solution) -> int:
    return max(_LEAST_ADDED, 2 * int(np.count_nonzero(current.point.weights)))


def _descend(
    space: Space,
    problem: Problem,
    loss: Loss,
    current: Solution,
    found: Found,
    tolerance: float,
) -> Solution:
    columns = current.columns + found.columns
    weights = np.append(current.point.weights, np.zeros(len(found.columns)))
    start = current.point._replace(weights=weights)
    point = minimize(as_matrix(columns, space.rows), problem, loss, start, tolerance=tolerance)
    return Solution(columns, point, current.steps + 1, np.nan)
