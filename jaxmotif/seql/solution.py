"""What a solver returns, and how far it is from the optimum."""

from typing import NamedTuple

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql.candidates import Candidates
from jaxmotif.seql.descent import Point, minimize
from jaxmotif.seql.objective import Problem, derivatives, violations
from jaxmotif.seql.space import Column, Space, as_matrix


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
) -> tuple[Solution, Candidates]:
    """The solution with its violation measured, and the worst `count` patterns that it lacks."""
    residuals, _ = derivatives(problem, loss, current.point.scores)
    found = space.strongest(residuals, above=problem.l1, count=count, known=current.columns)
    gradients = as_matrix(current.columns, space.rows).T @ residuals
    inside = violations(gradients, current.point.weights, problem.l1, problem.l2).max(initial=0)
    outside = found.bounds.max(initial=0) - problem.l1
    return current._replace(violation=float(max(inside, outside, abs(residuals.sum())))), found


def constant(problem: Problem, loss: Loss) -> Solution:
    """The best model with no pattern."""
    rows = len(problem.targets)
    start = Point(np.zeros(0), 0.0, np.zeros(rows))
    tolerance = 1e-9 * problem.row_weights @ abs(problem.targets)
    point = minimize(as_matrix([], rows), problem, loss, start, tolerance=tolerance)
    return Solution([], point, 0, np.nan)
