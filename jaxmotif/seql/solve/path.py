"""Choosing the penalty: a warm-started path from the empty model, judged on held-out rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.losses import Loss
from jaxmotif.seql.kernels.objective import Problem, derivatives
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Asking, Space
from jaxmotif.seql.solve import solution, working_set
from jaxmotif.seql.solve.solution import Solution

_MAX_STOPS = 24
_FEW_PATTERNS = 200
_NO_SIGNAL, _WEAK_SIGNAL = 0.02, 0.25  # shares of the loss explained
_WORTH_MORE_PATTERNS = 0.1  # of the loss explained
_RISKED_FOR_RELATIVES = 1 / 3  # likewise
_WORTHWHILE = 0.02


class Task(NamedTuple):
    """One output of one fold. Training weights sum to the whole set's, so C carries over to it."""

    targets: np.ndarray
    row_weights: np.ndarray
    held_out_weights: np.ndarray
    offsets: np.ndarray  # scores that the patterns add to

    def problem(self, penalty: float, l1_ratio: float) -> Problem:
        return Problem(self.targets, self.row_weights, penalty * l1_ratio, penalty * (1 - l1_ratio))


class Stop(NamedTuple):
    """One penalty on the path."""

    penalty: float
    l1_ratio: float
    held_out_loss: float  # the weighted mean
    patterns: float  # the mean number over the tasks


class _Visit(NamedTuple):
    stop: Stop
    solutions: list[Solution]


def tasks(
    targets: np.ndarray, weights: np.ndarray, held_out: np.ndarray, offsets: np.ndarray
) -> list[Task]:
    """A task for each of the targets [outputs, rows], with the masked rows held out."""
    training = weights * ~held_out
    training = training * (weights.sum() / training.sum())
    return [
        Task(own, training, weights * held_out, offset)
        for own, offset in zip(targets, offsets, strict=True)
    ]


def search(
    space: Space,
    all_tasks: Sequence[Task],
    loss: Loss,
    *,
    l1_ratio: float,
    vary_ratio: bool,
    has_relatives: bool,
    on_stop: Callable[[Stop], None],
) -> tuple[Stop, list[Solution], list[Stop]]:
    """Halves the penalty while that pays. Returns the best stop, its solutions, and all stops.

    A weak signal tends to be spread over many patterns. With `vary_ratio`, the path then goes on
    from its best stop by quartering the L1 part alone.

    Where most rows have relatives, so will most new ones. More patterns help those, which rows
    held out by group can't show. So a model with a quarter of the L1 part and four times the L2
    part is then taken, if it keeps two thirds of the gain.
    """

    def begin(task: Task) -> Asking[tuple[Solution, float]]:
        empty = solution.constant(task.problem(1, l1_ratio), loss, task.offsets)
        residuals, _ = derivatives(task.problem(1, l1_ratio), loss, empty.point.scores)
        found = yield Query(residuals, 0, 1, rough=True)
        # With no gradient at all, a penalty near 0 would ask for more than floats can give.
        return empty, max(found.largest, 1e-5 * abs(residuals).max(), 1e-12)

    def visit(penalty: float, ratio: float, solutions: list[Solution]) -> _Visit:
        if stops:
            problems = [task.problem(penalty, ratio) for task in all_tasks]
            solutions = approach(problems, solutions)
        patterns = float(np.mean([np.count_nonzero(s.point.weights) for s in solutions]))
        stops.append(Stop(penalty, ratio, _held_out_loss(all_tasks, solutions, loss), patterns))
        on_stop(stops[-1])
        return _Visit(stops[-1], solutions)

    def approach(problems: list[Problem], starts: list[Solution]) -> list[Solution]:
        pairs = zip(problems, starts, strict=True)
        return space.run([working_set.approach(p, loss, start) for p, start in pairs])

    def spread(start: _Visit, l2_factor: float) -> _Visit:
        penalty, ratio = start.stop[:2]
        l1, l2 = penalty * ratio / 4, penalty * (1 - ratio) * l2_factor
        # So many patterns may enter that one round would not find them all.
        problems = [task.problem(l1 + l2, l1 / (l1 + l2)) for task in all_tasks]
        return visit(l1 + l2, l1 / (l1 + l2), approach(problems, start.solutions))

    stops: list[Stop] = []
    empties, gradients = zip(*space.run(map(begin, all_tasks)), strict=True)
    best = last = visit(float(max(gradients)) / l1_ratio, l1_ratio, list(empties))
    while len(stops) < _MAX_STOPS and not _has_levelled(stops):
        last = visit(last.stop.penalty / 2, l1_ratio, last.solutions)
        best = min(best, last, key=lambda visited: visited.stop.held_out_loss)
    explained = 1 - best.stop.held_out_loss / max(stops[0].held_out_loss, 1e-300)
    if not (vary_ratio and _NO_SIGNAL < explained < _WEAK_SIGNAL):
        return *best, stops
    gained = stops[0].held_out_loss - best.stop.held_out_loss
    while len(stops) < _MAX_STOPS:
        last = spread(best, l2_factor=1)
        if best.stop.held_out_loss - last.stop.held_out_loss < _WORTH_MORE_PATTERNS * gained:
            break
        best = last
    if has_relatives:
        last = spread(best, l2_factor=4)
        if last.stop.held_out_loss - best.stop.held_out_loss < _RISKED_FOR_RELATIVES * gained:
            best = last
    return *best, stops


def _held_out_loss(all_tasks: Sequence[Task], solutions: Sequence[Solution], loss: Loss) -> float:
    total = sum(
        task.held_out_weights @ loss.value(task.targets, solved.point.scores)
        for task, solved in zip(all_tasks, solutions, strict=True)
    )
    return float(total / sum(task.held_out_weights.sum() for task in all_tasks))


def _has_levelled(stops: Sequence[Stop]) -> bool:
    """Whether the next halving, going by the last two, promises under 2% of the loss at stake.

    That is the loss left, but from a fifth to all of the loss explained. Each halving costs more
    than all before it, so the one past the best is worth sparing.
    """
    if len(stops) < 4:
        return False
    losses = np.array([stop.held_out_loss for stop in stops])
    before, last = -np.diff(losses[-3:])
    promised = np.median([last, last - (before - last), last / 4])  # the trend, within reason
    if stops[-1].patterns < _FEW_PATTERNS:  # A plateau may follow a few strong patterns.
        promised = max(before, last)
    explained = max(losses[0] - losses[-1], 0)
    return bool(promised <= _WORTHWHILE * np.clip(losses[-1], explained / 5, explained))
