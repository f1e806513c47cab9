"""Choosing the penalty: a warm-started path from the empty model, judged on held-out rows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.losses import Loss
from jaxmotif.seql import solution, working_set
from jaxmotif.seql.loops import Map
from jaxmotif.seql.objective import Problem, derivatives
from jaxmotif.seql.solution import Solution
from jaxmotif.seql.space import Asking, Query, Space

_MAX_STOPS = 24
_FEW_PATTERNS, _VERY_FEW_PATTERNS = 200, 20
_WORSE = 1.1  # times the best loss
_NO_SIGNAL, _WEAK_SIGNAL = 0.02, 0.25  # shares of the loss explained
_WORTH_MORE_PATTERNS = 0.1  # of the loss explained
_WORTHWHILE = 0.01  # of the loss explained so far, or of what is left if that is less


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
    l1_ratio: float
    held_out_loss: float  # the weighted mean
    patterns: float  # the mean number over the tasks


class _Visit(NamedTuple):
    stop: Stop
    solutions: list[Solution]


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
    vary_ratio: bool,
    each: Map,
    on_stop: Callable[[Stop], None],
) -> tuple[Stop, list[Solution], list[Stop]]:
    """Halves the penalty while that pays. Returns the best stop, its solutions, and all stops.

    A weak signal tends to be spread over many patterns. With `vary_ratio`, the path then goes on
    from its best stop by quartering the L1 part alone.
    """

    def begin(task: Task) -> Asking[tuple[Solution, float]]:
        empty = solution.constant(task.problem(1, l1_ratio), loss)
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
        return space.run([working_set.approach(p, loss, start) for p, start in pairs], each)

    stops: list[Stop] = []
    empties, gradients = zip(*space.run(map(begin, all_tasks), each), strict=True)
    best = last = visit(float(max(gradients)) / l1_ratio, l1_ratio, list(empties))
    while len(stops) < _MAX_STOPS and not _has_levelled(stops):
        last = visit(last.stop.penalty / 2, l1_ratio, last.solutions)
        best = min(best, last, key=lambda visited: visited.stop.held_out_loss)
    explained = 1 - best.stop.held_out_loss / max(stops[0].held_out_loss, 1e-300)
    while vary_ratio and _NO_SIGNAL < explained < _WEAK_SIGNAL and len(stops) < _MAX_STOPS:
        l1, l2 = best.stop.penalty * np.array([best.stop.l1_ratio / 4, 1 - best.stop.l1_ratio])
        # So many patterns may enter that one round would not find them all.
        problems = [task.problem(l1 + l2, l1 / (l1 + l2)) for task in all_tasks]
        halfway = approach(problems, best.solutions)
        last = visit(float(l1 + l2), float(l1 / (l1 + l2)), halfway)
        gain = (best.stop.held_out_loss - last.stop.held_out_loss) / stops[0].held_out_loss
        if gain < _WORTH_MORE_PATTERNS * explained:
            break
        best = last
    return *best, stops


def _held_out_loss(all_tasks: Sequence[Task], solutions: Sequence[Solution], loss: Loss) -> float:
    total = sum(
        task.held_out_weights @ loss.value(task.targets, solved.point.scores)
        for task, solved in zip(all_tasks, solutions, strict=True)
    )
    return float(total / sum(task.held_out_weights.sum() for task in all_tasks))


def _has_levelled(stops: Sequence[Stop]) -> bool:
    """Whether the last halving gained next to nothing, or the next one is heading that way.

    Each halving costs more than all before it, so the one past the best is worth sparing.
    """
    if len(stops) < 4:
        return False
    losses = np.array([stop.held_out_loss for stop in stops])
    earlier, before, last = -np.diff(losses[-4:])
    explained = max(losses[0] - losses[-1], 0)
    little = _WORTHWHILE * np.clip(losses[-1], explained / 5, explained)
    few = _FEW_PATTERNS if last > 0 else _VERY_FEW_PATTERNS
    if (
        0 < stops[-1].patterns < few
        and _WORTHWHILE * explained < losses[-1] < _WORSE * losses.min()
    ):
        return False  # A plateau after a few strong patterns; going on costs little.
    ahead, bend = 2 * last - before, earlier - 2 * before + last
    # Gains that fall ever faster are about to turn into overfitting.
    is_turning = (
        bend < 0 <= earlier - before
        and stops[-1].patterns >= _FEW_PATTERNS
        and ahead + bend <= little
    )
    is_turning &= last <= 8 * _WORTHWHILE * min(losses[-1], explained)
    return bool(last <= little or (last <= 4 * little and ahead <= little) or is_turning)
