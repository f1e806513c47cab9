"""The greedy solver: short runs of the kernel's steps, with an exact check between."""

import numpy as np

from jaxmotif.core.arrays import pad
from jaxmotif.core.losses import Loss
from jaxmotif.seql.index.part import row_capacity
from jaxmotif.seql.kernels.columns import as_table, hashes
from jaxmotif.seql.kernels.greedy import State, run
from jaxmotif.seql.kernels.matrix import Matrix
from jaxmotif.seql.kernels.objective import TOLERANCE, Problem, derivatives, violations
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Asking, Space
from jaxmotif.seql.solve.newton import Point
from jaxmotif.seql.solve.solution import Solution

MAX_STEPS = 5000
_BURST = 100  # steps between checks, which renew the float32 scores and let Ctrl-C through


def solve(
    space: Space, problem: Problem, loss: Loss, start: Solution, *, max_steps: int = MAX_STEPS
) -> Asking[Solution]:
    """Takes up to `max_steps` steps from `start`, in short runs with an exact check between."""
    capacity = row_capacity(space.rows)
    padded = Problem(
        *(pad(array, capacity, np.float32) for array in problem[:2]),
        *np.array(problem[2:], np.float32),
    )
    current, matrix = start._replace(steps=0), Matrix.of(start.columns, space.rows)
    while True:
        residuals, _ = derivatives(problem, loss, current.point.scores)
        found = yield Query(residuals, problem.l1, 1, hashes(current.columns))
        gradients = matrix.sums(residuals, len(current.columns))
        inside = violations(gradients, current.point.weights, problem.l1, problem.l2)
        violation = max(inside.max(initial=0), found.largest - problem.l1, abs(residuals.sum()))
        if violation <= TOLERANCE * problem.l1 or current.steps == max_steps:
            return current._replace(violation=float(violation))
        if space.table is not None:
            table, nodes, burst = space.table, [column.node for column in current.columns], _BURST
        else:  # The best coordinate is one in use, or the one just found.
            listed = current.columns + found.columns
            table = space.rules.with_rows(as_table(listed, space.rules.row_scales))
            nodes, burst = list(range(len(current.columns))), 1
        weights = np.zeros(len(table.begins), np.float32)
        weights[nodes] = current.point.weights
        scores = pad(current.point.scores, capacity, np.float32)
        frontier = np.int32(max(nodes, default=-1) + 1)
        state = State(weights, np.float32(current.point.intercept), scores, frontier)
        state, taken, _ = run(
            table, padded, state, min(burst, max_steps - current.steps), loss=loss
        )
        used = np.flatnonzero(np.asarray(state.weights) != 0)
        columns = space.node_columns(used) if table is space.table else [listed[j] for j in used]
        beta, intercept = np.asarray(state.weights)[used].astype(float), float(state.intercept)
        matrix = Matrix.of(columns, space.rows)
        point = Point(beta, intercept, matrix.times(beta, space.rows) + intercept)
        current = Solution(columns, point, current.steps + int(taken), np.nan)
