"""Means over runs with confidence intervals, and tables of them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.special

from jaxmotif.sweep import workdir

Runs = Mapping[str, np.ndarray]
Files = dict[str, str | bytes]  # by name


class Estimate(NamedTuple):
    mean: float
    margin: float  # half the 95% interval; NaN for a single seed

    def __str__(self) -> str:
        return f"{self.mean:.3f}" + (f" ± {self.margin:.3f}" if np.isfinite(self.margin) else "")


Estimates = dict[tuple[Any, ...], Estimate]


def estimate(runs: Runs, measure: str, by: Sequence[str]) -> Estimates:
    """The measure's mean for each combination of the `by` columns, in sorted order.

    Runs of one seed may share data, so they are averaged first. Student's t is over the seeds.
    """
    levels, codes = zip(*(_levels(runs[name]) for name in (*by, "seed")), strict=True)
    shape = tuple(map(len, levels))
    cells = np.ravel_multi_index(codes, shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    sums = np.bincount(cells, runs[measure], counts.size).reshape(shape)
    estimates = {}
    for cell in map(tuple, np.argwhere(counts.any(-1))):
        means = sums[cell][counts[cell] > 0] / counts[cell][counts[cell] > 0]
        margin = np.nan
        if len(means) > 1:
            margin = (
                scipy.special.stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / len(means) ** 0.5
            )
        name = tuple(level[code] for level, code in zip(levels, cell, strict=False))
        estimates[name] = Estimate(float(means.mean()), float(margin))
    return estimates


def curves(found: Estimates) -> dict[tuple, dict]:
    """Splits off the last column as x."""
    curves: dict[tuple, dict] = {}
    for (*name, x), estimate in found.items():
        curves.setdefault(tuple(name), {})[x] = estimate
    return curves


def where(runs: Runs, **values: object) -> Runs:
    """The runs that have these values."""
    kept = np.all([runs[name] == value for name, value in values.items()], axis=0)
    return {name: column[kept] for name, column in runs.items()}


def as_csv(estimates: Estimates, measure: str, by: Sequence[str]) -> str:
    rows = (
        [*cell, *np.round([mean, mean - margin, mean + margin], 6)]
        for cell, (mean, margin) in estimates.items()
    )
    return workdir.lines([[*by, measure, "low", "high"], *rows])


def markdown(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "".join("| " + " | ".join(map(str, line)) + " |\n" for line in lines)


def _levels(column: np.ndarray) -> tuple[list[Any], np.ndarray]:
    values = column.tolist()
    numbers = {level: number for number, level in enumerate(sorted(set(values)))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, values), int, len(values))
