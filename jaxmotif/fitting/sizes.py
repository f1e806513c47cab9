"""Small models: the held-out score at each size, and the model that `--max_patterns` asks for."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.data.groups import Groups
from jaxmotif.fitting import findings, stability
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.fitting.stages import motifs, patterns
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.search.space import Asking, Space
from jaxmotif.seql.solve import exchange, path
from jaxmotif.seql.solve.exchange import Selection
from jaxmotif.seql.solve.solution import Solution
from jaxmotif.system import threads

_SIZES = (1, 2, 3, 5, 10, 20, 50, 100)
_CURVE_ROWS = 10_000
_LARGER = (200, 400, 700)

_Ladder = list[list[Solution]]  # for each size, and each output


class Small(NamedTuple):
    model: Model
    scores: np.ndarray  # [outputs, rows] held out
    curve: list[dict[str, Any]]


def curve(found: Sequence[Findings], data: Prepared) -> list[dict[str, Any]]:
    """An estimate from the terms that each fold's fit has found, which needs no index."""
    if len(data.truth.classes) > _SIZES[-1]:  # Most would have no term.
        return []
    rows = _sample(data)
    truth, validation = data.truth._replace(values=data.truth.values[rows]), data.validation
    masks = [mask[rows] for mask in validation.masks]
    validation = validation._replace(truth=truth, weights=validation.weights[rows], masks=masks)
    validation = validation._replace(groups=Groups(*(own[rows] for own in validation.groups[:2])))
    data = data._replace(truth=truth, weights=data.weights[rows], validation=validation)

    def climb(fold: int) -> _Ladder:
        current, ladder = _empty(data, masks[fold], _pools(found, fold, rows)), []
        for size in _SIZES:
            current = exchange.grown(current, data.loss, size)
            ladder.append([own.solution for own in current])
        return ladder

    ladders = threads.each(climb, range(len(data.validation.masks)))
    return _curve(data, ladders, _SIZES) if ladders else []


def fit(
    space: Space, found: Sequence[Findings], data: Prepared, progress: Callable[[str], None]
) -> Small:
    """It has fewer terms than the limit only if no other would gain."""
    limit = data.options.max_patterns or 0
    progress(f"choosing up to {limit} terms")
    sizes = sorted({*_SIZES, *(size for size in _LARGER if size < limit), limit})
    ladders = space.run(
        _climb(data, mask, _pools(found, fold, None), sizes, limit)
        for fold, mask in enumerate(data.validation.masks)
    )
    last = sizes.index(limit)
    scores = _held_out(data, [ladder[last] for ladder in ladders])
    model = _fit_all(space, found, data, sizes[: last + 1], progress)
    return Small(model, scores, _curve(data, ladders, sizes))


def _fit_all(
    space: Space,
    found: Sequence[Findings],
    data: Prepared,
    sizes: list[int],
    progress: Callable[[str], None],
) -> Model:
    matrices: dict[Column, Motif] = {}
    for bank in (own.fit_all() for own in found if own.name == "motifs"):
        matrices = dict(zip(motifs.as_columns(bank, data.corpus), bank.motifs, strict=True))
    exact = _pools([own for own in found if own.name == "patterns"], 0, None)
    pools = [[*pool, *matrices] for pool in exact]

    def solve(masks: Sequence[np.ndarray]) -> list[list[Solution]]:
        ladders = space.run(_climb(data, mask, pools, sizes, sizes[-1]) for mask in masks)
        return [ladder[-1] for ladder in ladders]

    [solutions] = solve([np.zeros(len(data.weights), bool)])
    shares = stability.shares(data, solutions, solve, progress)
    weights = [dict(zip(own.columns, own.point.weights.tolist(), strict=True)) for own in solutions]
    chosen = tuple(
        motif._replace(
            weights=tuple(own.get(column, 0.0) for own in weights),
            stability=max((own[column] for own in shares if column in own), default=None),
        )
        for column, motif in matrices.items()
        if any(column in own for own in weights)
    )
    solutions = [own.keeping([column.is_pattern for column in own.columns]) for own in solutions]
    return dataclasses.replace(patterns.model(space, data, solutions, shares), motifs=chosen)


def _climb(
    data: Prepared, mask: np.ndarray, pools: list[list[Column]], sizes: list[int], limit: int
) -> Asking[_Ladder]:
    """Sizes past the limit are only for the curve, so they keep to the pools."""
    current, ladder = _empty(data, mask, pools), []
    for size in sizes:
        if size <= limit:
            current = yield from exchange.search(current, data.loss, size)
        else:
            current = exchange.grown(current, data.loss, size)
        ladder.append([own.unshrunk(data.loss) for own in current])
    return ladder


def _sample(data: Prepared) -> np.ndarray:
    """Rows for the curve, in order. A rare class keeps more of its own."""
    rows, rng = np.flatnonzero(data.weights), np.random.default_rng(data.options.seed)
    lots = rng.exponential(size=len(rows)) / data.truth.balanced(1.0 * (data.weights > 0))[rows]
    return np.sort(rows[np.argsort(lots)[:_CURVE_ROWS]])


def _pools(found: Sequence[Findings], fold: int, rows: np.ndarray | None) -> list[list[Column]]:
    """For each output."""
    offered = [own.candidates(fold, rows) for own in found if own.candidates]
    return [[column for pool in own for column in pool] for own in zip(*offered, strict=True)]


def _empty(data: Prepared, mask: np.ndarray, pools: list[list[Column]]) -> list[Selection]:
    targets, rows, features = data.truth.targets - data.centre, len(mask), data.options.values
    tasks = path.tasks(targets, data.weights, mask, np.zeros((len(targets), 1)))
    scale = features.column_scales(np.array([rows / 10]), rows)[0]
    unit = float(scale * np.median(features.row_scales(data.corpus.lengths)))
    pairs = zip(tasks, pools or [[]] * len(tasks), strict=True)
    return [Selection.empty(task, data.loss, pool, unit) for task, pool in pairs]


def _held_out(data: Prepared, by_fold: Sequence[list[Solution]]) -> np.ndarray:
    return data.centre + data.validation.joined(
        np.array([own.point.scores[mask] for own in fold])
        for fold, mask in zip(by_fold, data.validation.masks, strict=True)
    )


def _curve(
    data: Prepared, ladders: Sequence[_Ladder], sizes: Sequence[int]
) -> list[dict[str, Any]]:
    """It ends where no fold can use more terms."""
    points = {}
    for size, step in zip(sizes, zip(*ladders, strict=True), strict=True):
        terms = max(sum(len(own.columns) for own in fold) for fold in step)
        points[terms] = findings.validation(data, _held_out(data, step)).lead()
        if terms < size:
            break
    return [{"terms": n, "score": score} for n, score in points.items() if n and score is not None]
