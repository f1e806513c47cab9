"""The default solver: add the worst violators, solve that small problem, and scan again."""

from collections.abc import Sequence

import numpy as np

from jaxmotif.core.losses import Loss
from jaxmotif.seql.kernels.columns import Column, hashes
from jaxmotif.seql.kernels.matrix import Matrix
from jaxmotif.seql.kernels.objective import TOLERANCE, Problem, derivatives
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Asking, Found
from jaxmotif.seql.solve.newton import minimize
from jaxmotif.seql.solve.solution import Solution

MAX_STEPS = 200
_LEAST_ADDED = 400
_ROUGH = 0.3  # of l1


def solve(
    problem: Problem, loss: Loss, start: Solution, *, max_steps: int = MAX_STEPS
) -> Asking[Solution]:
    """Descends from `start` until no pattern at all violates optimality."""
    current, allowed, inside = start.pruned()._replace(steps=0), TOLERANCE * problem.l1, np.inf
    while True:
        may_end = inside <= allowed or current.steps == max_steps
        found = yield _violators(problem, loss, current, rough=not may_end)
        violation = max(inside, found.largest - problem.l1)
        if violation <= allowed or current.steps == max_steps:
            return current._replace(violation=float(violation))
        # While large violators may still be missing, solving exactly would be wasted.
        missing = np.clip(found.largest - problem.l1, 0, problem.l1)
        current, inside = _descend(problem, loss, current, found, max(0.9 * allowed, 0.2 * missing))


def approach(problem: Problem, loss: Loss, start: Solution) -> Asking[Solution]:
    """One rough round. It is enough to follow a path, as scores settle before weights do."""
    start = start.pruned()
    found = yield _violators(problem, loss, start, rough=True)
    return _descend(problem, loss, start, found, _ROUGH * problem.l1)[0]


def _violators(problem: Problem, loss: Loss, current: Solution, *, rough: bool) -> Query:
    residuals, _ = derivatives(problem, loss, current.point.scores)
    room = max(_LEAST_ADDED, 2 * int(np.count_nonzero(current.point.weights)))
    return Query(residuals, problem.l1, room, hashes(current.columns), rough)


def _descend(
    problem: Problem, loss: Loss, current: Solution, found: Found, tolerance: float
) -> tuple[Solution, float]:
    """The solution over its columns and those found, and the largest violation among them."""
    columns = current.columns + found.columns
    weights = np.append(current.point.weights, np.zeros(len(found.columns)))
    start = current.point._replace(weights=weights)
    matrix = Matrix.of(columns, len(problem.targets))
    leeways = _leeways(columns) if tolerance > TOLERANCE * problem.l1 else 1.0
    point, inside = minimize(matrix, problem, loss, start, tolerance=tolerance, leeways=leeways)
    return Solution(columns, point, current.steps + 1, np.nan), inside


def _leeways(columns: Sequence[Column]) -> np.ndarray:
    """For a rough solution. A frequent pattern's violation is slow to remove, and worth little."""
    sizes = np.array([len(column.rows) for column in columns])
    return np.maximum(sizes / np.median(sizes), 1) if columns else np.ones(0)
