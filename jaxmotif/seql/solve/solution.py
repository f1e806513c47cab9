"""What a solver returns, and how far it is from the optimum."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from jaxmotif.core.losses import Loss
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.kernels.matrix import Matrix
from jaxmotif.seql.kernels.objective import Problem
from jaxmotif.seql.solve.newton import Point, minimize


class Solution(NamedTuple):
    columns: list[Column]
    point: Point  # weights for those columns, some of them zero, and the scores of all rows
    steps: int
    violation: float  # no pattern at all violates optimality by more; NaN if it wasn't measured

    def pruned(self) -> "Solution":
        return self.keeping(self.point.weights)

    def keeping(self, flags: ArrayLike) -> "Solution":
        """Those columns alone, with the same scores."""
        used = np.flatnonzero(flags)
        point = self.point._replace(weights=self.point.weights[used])
        return self._replace(columns=[self.columns[j] for j in used], point=point)


def constant(problem: Problem, loss: Loss, offsets: np.ndarray | float = 0) -> Solution:
    """The best model with no pattern. Its scores, and those that follow, include the offsets."""
    rows = len(problem.targets)
    start = Point(np.zeros(0), 0.0, np.zeros(rows) + offsets)
    tolerance = 1e-9 * problem.row_weights @ abs(problem.targets)
    point, _ = minimize(Matrix.of([], rows), problem, loss, start, tolerance=tolerance)
    return Solution([], point, 0, np.nan)
