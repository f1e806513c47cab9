"""The best model of a few terms: add those that gain most, and swap while the loss falls.

There is no L1 penalty. All outputs share one number of terms.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.losses import Loss
from jaxmotif.seql.kernels import objective
from jaxmotif.seql.kernels.columns import Column, hashes
from jaxmotif.seql.kernels.matrix import Matrix
from jaxmotif.seql.kernels.objective import Problem, derivatives
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Asking
from jaxmotif.seql.solve import solution
from jaxmotif.seql.solve.newton import Point, minimize
from jaxmotif.seql.solve.path import Task
from jaxmotif.seql.solve.solution import Solution
from jaxmotif.seql.solve.subsets import Subset

# Ridges, in rows. The one for choosing favours terms that many rows bear out. The one for the
# weights only keeps that of a term finite if it never errs.
_MOST_CHOOSING, _ROWS_FOR_EACH, _FITTING = 64, 20, 2
_FETCHED = 200  # columns a query
_TRIALS = 6  # rounds of swaps


class Selection(NamedTuple):
    """Of one output."""

    problem: Problem
    pool: list[Column]  # to choose from
    solution: Solution
    least_gain: float  # that is worth a term: what a constant loses on one row
    least_ridge: float

    @classmethod
    def empty(cls, task: Task, loss: Loss, pool: list[Column], unit: float) -> "Selection":
        """`unit` is a pattern's usual value in a row that holds it."""
        rows = np.count_nonzero(task.row_weights)
        problem = task.problem(0, 0)
        curvature = derivatives(problem, loss, np.zeros(len(task.targets)))[1].sum() / rows
        start = solution.constant(problem, loss)
        losses = loss.value(task.targets, start.point.scores)
        ridge = max(curvature, 1e-9) * unit**2
        problem = problem._replace(
            l2=ridge * np.clip(rows / _ROWS_FOR_EACH, _FITTING, _MOST_CHOOSING)
        )
        return cls(problem, pool, start, abs(task.row_weights @ losses) / rows, ridge * _FITTING)

    def unshrunk(self, loss: Loss) -> Solution:
        problem = self.problem._replace(l2=self.least_ridge)
        matrix = Matrix.of(self.solution.columns, len(problem.targets))
        point, _ = minimize(
            matrix, problem, loss, self.solution.point, tolerance=self.tolerance / 10
        )
        return self.solution._replace(point=point)

    @property
    def tolerance(self) -> float:
        """A gradient this small can gain only a sliver of `least_gain`."""
        return float(0.1 * np.sqrt(self.least_gain * self.problem.l2))

    def value(self, loss: Loss) -> float:
        point = self.solution.point
        return float(objective.value(self.problem, loss, point.weights, point.scores))


def search(selections: Sequence[Selection], loss: Loss, size: int) -> Asking[list[Selection]]:
    """Grows to `size` terms, and swaps them for any in the index until none helps."""
    current = grown((yield from _restocked(selections, loss)), loss, size)
    fixed: set[Column] = set()
    for _ in range(_TRIALS):
        current = yield from _restocked(current, loss)
        trial = _swapped(current, loss, fixed)
        if not (dropped := _columns(current) - _columns(trial)):
            break
        if sum(own.value(loss) for own in trial) < sum(own.value(loss) for own in current):
            current = trial
        else:  # The quadratic underrates a term that nearly separates the classes.
            fixed |= dropped
    return current


def grown(selections: Sequence[Selection], loss: Loss, size: int) -> list[Selection]:
    """With the best terms of the pools, up to `size` in all."""
    models = [_Quadratic(own, loss) for own in selections]
    for _ in range(size - count(selections)):
        best = max(models, key=lambda model: model.gain)
        if best.gain <= best.selection.least_gain:
            break
        best.add_best()
    return [model.refitted() for model in models]


def count(selections: Sequence[Selection]) -> int:
    return sum(len(own.solution.columns) for own in selections)


def _columns(selections: Sequence[Selection]) -> set[Column]:
    return {column for own in selections for column in own.solution.columns}


def _restocked(selections: Sequence[Selection], loss: Loss) -> Asking[list[Selection]]:
    """The pools gain the columns with the largest gradients, and keep their most promising."""
    stocked = []
    for own in selections:
        model = _Quadratic(own, loss)
        order = np.argsort(-model.subset.gains(), kind="stable")[: 3 * _FETCHED]
        pool = list(dict.fromkeys([*own.solution.columns, *(own.pool[at] for at in order)]))
        floor = float(np.quantile(abs(model.subset.pulls), 0.75)) if own.pool else 0.0
        found = yield Query(model.residuals, floor, _FETCHED, hashes(pool), rough=True)
        stocked.append(own._replace(pool=pool + found.columns))
    return stocked


def _swapped(
    selections: Sequence[Selection], loss: Loss, fixed: Container[Column]
) -> list[Selection]:
    """Makes the best swap, within an output or between two, as long as the quadratics gain."""
    models = [_Quadratic(own, loss) for own in selections]
    for _ in range(count(selections)):
        offers = []
        for number, model in enumerate(models):
            elsewhere = max((other.gain for other in models if other is not model), default=0)
            gains = np.maximum(model.subset.gains_in_place(), elsewhere) - model.subset.costs()
            offers += [
                (gain - model.selection.least_gain / 4, number, at)
                for at, gain in enumerate(gains.tolist())
                if model.selection.pool[model.subset.chosen[at]] not in fixed
            ]
        gain, number, at = max(offers, default=(0, 0, 0))
        if gain <= 0:
            break
        models[number].drop(at)
        max(models, key=lambda model: model.gain).add_best()
    return [model.refitted() for model in models]


class _Quadratic:
    """An output's objective near its solution, over its pool, with the intercept solved for."""

    def __init__(self, selection: Selection, loss: Loss):
        self.selection, self._loss = selection, loss
        problem, pool, (columns, point, *_), *_ = selection
        self.residuals, curvatures = derivatives(problem, loss, point.scores)
        self._curvatures = np.maximum(curvatures, 1e-9 * problem.row_weights)
        self._matrix = Matrix.of(pool, len(point.scores))
        masses = self._matrix.sums(self._curvatures, len(pool))
        squares = self._matrix.mapped(np.square).sums(self._curvatures, len(pool))
        diagonal = np.maximum(squares - masses**2 / self._curvatures.sum(), 0) + problem.l2
        linear = self._products(point.scores) - self._matrix.sums(self.residuals, len(pool))
        self._set(Subset.empty(linear, diagonal))
        for column in columns:
            self._add(pool.index(column))

    def add_best(self) -> None:
        self._add(int(self.subset.gains().argmax()))

    def drop(self, number: int) -> None:
        self._set(self.subset.dropped(number))

    def refitted(self) -> Selection:
        """The true minimum over the chosen columns."""
        problem, pool, before, *_ = self.selection
        columns = [pool[at] for at in self.subset.chosen]
        if columns == before.columns:
            return self.selection
        matrix, rows = Matrix.of(columns, len(problem.targets)), len(problem.targets)
        earlier = dict(zip(before.columns, before.point.weights, strict=True))
        weights = np.array([earlier.get(column, 0.0) for column in columns])
        scores = matrix.times(weights, rows)
        shift = np.average(before.point.scores - scores, weights=self._curvatures)
        start = Point(weights, shift, scores + shift)
        point, _ = minimize(matrix, problem, self._loss, start, tolerance=self.selection.tolerance)
        return self.selection._replace(solution=Solution(columns, point, before.steps + 1, np.nan))

    def _add(self, at: int) -> None:
        column, values = self.selection.pool[at], np.zeros(len(self._curvatures))
        values[column.rows] = column.values
        products = self._products(values).copy()
        products[at] += self.selection.problem.l2
        self._set(self.subset.added(at, products))

    def _set(self, subset: Subset) -> None:
        self.subset, self.gain = subset, subset.gains().max(initial=0)

    def _products(self, values: np.ndarray) -> np.ndarray:
        """[pool] Σᵢ hᵢ·xᵢⱼ·(vᵢ − their mean)"""
        centred = values - self._curvatures @ values / self._curvatures.sum()
        return self._matrix.sums(self._curvatures * centred, len(self.selection.pool))
