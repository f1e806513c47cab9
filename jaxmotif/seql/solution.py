"""What a solver returns, and how far it is from the optimum."""

from typing import NamedTuple

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql.columns import Column, as_matrix
from jaxmotif.seql.descent import Point, minimize
from jaxmotif.seql.objective import Problem, derivatives, violations
from jaxmotif.seql.space import Asking, Found, Query, Space


class Solution(NamedTuple):
    columns: list[Column]
    point: Point  # weights for those columns, some of them zero, and the scores of all rows
    steps: int
    violation: float  # no pattern at all violates optimality by more; NaN if it wasn't measured

    def pruned(self) -> "Solution":
        used = np.flatnonzero(self.point.weights)
        point = self.point._replace(weights=self.point.weights[used])
        return self._replace(columns=[self.columns[j] for j in used], point=point)


def check(
    space: Space, problem: Problem, loss: Loss, current: Solution, *, count: int
) -> Asking[tuple[Solution, Found]]:
    """The solution with its violation measured, and the worst `count` patterns that it lacks."""
    residuals, _ = derivatives(problem, loss, current.point.scores)
    found = yield Query(residuals, problem.l1, count, current.columns)
    gradients = as_matrix(current.columns, space.rows).T @ residuals
    inside = violations(gradients, current.point.weights, problem.l1, problem.l2).max(initial=0)
    outside = found.largest - problem.l1
    return current._replace(violation=float(max(inside, outside, abs(residuals.sum())))), found


def constant(problem: Problem, loss: Loss) -> Solution:
    """The best model with no pattern."""
    rows = len(problem.targets)
    start = Point(np.zeros(0), 0.0, np.zeros(rows))
    tolerance = 1e-9 * problem.row_weights @ abs(problem.targets)
    point = minimize(as_matrix([], rows), problem, loss, start, tolerance=tolerance)
    return Solution([], point, 0, np.nan)
