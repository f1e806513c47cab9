"""Choosing the penalty: a warm-started path from the empty model, judged on held-out rows."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql import solution, working_set
from jaxmotif.seql.objective import Problem, derivatives
from jaxmotif.seql.solution import Solution
from jaxmotif.seql.space import Space

_SHRINK = 0.5
_MAX_PENALTIES = 20
_TOLERANCE = 0.2  # Held-out scores settle long before the weights do.
_WORTHWHILE = 0.01  # of the loss explained so far


class Task(NamedTuple):
    """One output of one fold. Training weights sum to the whole set's, so C carries over to it."""

    targets: np.ndarray
    row_weights: np.ndarray
    held_out_weights: np.ndarray

    def problem(self, penalty: float, l1_ratio: float) -> Problem:
        return Problem(self.targets, self.row_weights, penalty * l1_ratio, penalty * (1 - l1_ratio))


class Stop(NamedTuple):
    """One penalty on the path."""

    penalty: float
    held_out_loss: float  # the weighted mean
    patterns: float  # the mean number over the tasks


def tasks(targets: np.ndarray, weights: np.ndarray, held_out: np.ndarray) -> list[Task]:
    """A task for each of the targets [outputs, rows], with the masked rows held out."""
    training = weights * ~held_out
    training = training * (weights.sum() / training.sum())
    return [Task(output, training, weights * held_out) for output in targets]


def search(
    space: Space,
    all_tasks: Sequence[Task],
    loss: Loss,
    *,
    l1_ratio: float,
    pool: Executor,
    on_stop: Callable[[Stop], None],
) -> tuple[Stop, list[Solution]]:
    """Halves the penalty while that pays. Returns the best stop and each task's solution there."""

    def begin(task: Task) -> tuple[Solution, float]:
        empty = solution.constant(task.problem(1, l1_ratio), loss)
        residuals, _ = derivatives(task.problem(1, l1_ratio), loss, empty.point.scores)
        return empty, space.strongest(residuals, above=0, count=1).bounds.max(initial=1e-12)

    def advance(task: Task, start: Solution) -> Solution:
        problem = task.problem(penalty, l1_ratio)
        return working_set.solve(space, problem, loss, start, tolerance=_TOLERANCE)

    solutions, gradients = map(list, zip(*pool.map(begin, all_tasks), strict=True))
    penalty = float(max(gradients)) / l1_ratio
    stops = [_judge(penalty, all_tasks, solutions, loss)]
    best = stops[0], solutions
    on_stop(stops[0])
    while len(stops) < _MAX_PENALTIES and not _has_levelled(stops):
        penalty *= _SHRINK
        solutions = list(pool.map(advance, all_tasks, solutions))
        stops.append(_judge(penalty, all_tasks, solutions, loss))
        on_stop(stops[-1])
        if stops[-1].held_out_loss < best[0].held_out_loss:
            best = stops[-1], solutions
    return best


def _judge(
    penalty: float, all_tasks: Sequence[Task], solutions: Sequence[Solution], loss: Loss
) -> Stop:
    total = sum(
        task.held_out_weights @ loss.value(task.targets, solved.point.scores)
        for task, solved in zip(all_tasks, solutions, strict=True)
    )
    weight = sum(task.held_out_weights.sum() for task in all_tasks)
    patterns = np.mean([np.count_nonzero(solved.point.weights) for solved in solutions])
    return Stop(penalty, float(total / weight), float(patterns))


def _has_levelled(stops: Sequence[Stop]) -> bool:
    """Whether the last halving gained next to nothing. The first few always get their chance."""
    if len(stops) < 4:
        return False
    first, before, last = (stops[at].held_out_loss for at in (0, -2, -1))
    return before - last <= _WORTHWHILE * max(first - last, 0)
