"""From a space of patterns and targets to solutions: choose the penalty, then fit all rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.losses import Loss
from jaxmotif.seql.search.space import Asking, Space
from jaxmotif.seql.solve import one_by_one, path, solution, working_set
from jaxmotif.seql.solve.solution import Solution

_ROUNDS = 2  # for a resample


class Result(NamedTuple):
    solutions: list[Solution]  # one an output
    penalty: float
    l1_ratio: float
    path: list[path.Stop]
    folds: list[list[Solution]]  # the same, without each mask's rows


def train(
    space: Space,
    targets: np.ndarray,
    weights: np.ndarray,
    held_out: Sequence[np.ndarray],
    *,
    offsets: np.ndarray,
    loss: Loss,
    penalty: float | None,
    l1_ratio: float,
    vary_ratio: bool,
    has_relatives: bool,
    solver: str,
    max_steps: int | None,
    progress: Callable[[str], None],
) -> Result:
    """Fits each of the targets [outputs, rows]. With no penalty, the held-out masks choose one."""
    folds = [task for mask in held_out for task in path.tasks(targets, weights, mask, offsets)]
    whole = path.tasks(targets, weights, np.zeros(len(weights), bool), offsets)
    limit = {} if max_steps is None else {"max_steps": max_steps}

    def on_stop(stop: path.Stop) -> None:
        progress(
            f"C = {stop.penalty:<9.4g} {stop.patterns:>7,.0f} patterns, "
            f"held-out loss {stop.held_out_loss:.4g}"
        )

    def solve(at: tuple[float, float], task: path.Task, warm: Solution | None) -> Asking[Solution]:
        problem = task.problem(*at)
        start = warm or solution.constant(problem, loss, task.offsets)
        if solver == "greedy":
            return one_by_one.solve(space, problem, loss, start, **limit)
        return working_set.solve(problem, loss, start, **limit)

    validated: list[Solution] = []
    stops: list[path.Stop] = []
    if penalty is None:
        best, validated, stops = path.search(
            space,
            folds,
            loss,
            l1_ratio=l1_ratio,
            vary_ratio=vary_ratio,
            has_relatives=has_relatives,
            on_stop=on_stop,
        )
        penalty, l1_ratio = best.penalty, best.l1_ratio
    progress(f"fitting all rows at C = {penalty:.4g}")
    at = penalty, l1_ratio
    if validated and solver == "working_set" and not limit:
        starts = zip(whole, validated, strict=False)  # The first fold's solutions come first.
        solutions = space.run([solve(at, task, warm) for task, warm in starts])
    else:  # A solver that may stop short of the optimum is validated by where it stops.
        solved = space.run([solve(at, task, None) for task in whole + folds])
        solutions, validated = solved[: len(whole)], solved[len(whole) :]
    by_fold = [validated[k : k + len(targets)] for k in range(0, len(validated), len(targets))]
    return Result(solutions, penalty, l1_ratio, stops, by_fold)


def again(
    space: Space, solved: Result, resamples: Sequence[Sequence[path.Task]], loss: Loss
) -> list[list[Solution]]:
    """For the tasks of each half of the rows. The whole's solutions give a start.

    Chance gradients are √2 times as large there, so the penalty is too.
    """

    def solve(task: path.Task, start: Solution) -> Asking[Solution]:
        problem = task.problem(2**0.5 * solved.penalty, solved.l1_ratio)
        for _ in range(_ROUNDS):
            start = yield from working_set.approach(problem, loss, start)
        return start.pruned()

    pairs = (pair for tasks in resamples for pair in zip(tasks, solved.solutions, strict=True))
    found = iter(space.run(solve(*pair) for pair in pairs))
    return [[next(found) for _ in tasks] for tasks in resamples]
