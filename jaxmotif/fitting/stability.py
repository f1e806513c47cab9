"""How often a pattern, or a near twin, is selected again from half of the groups."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.fitting import folds
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.solve.solution import Solution
from jaxmotif.system import pace

TWINS = 0.7  # of the rows that hold either pattern hold both
_TASKS = 16  # that share a pass over the index
_COMPARED = 128  # patterns at once

Solver = Callable[[Sequence[np.ndarray]], list[list[Solution]]]  # for each mask, and each output


def shares(
    data: Prepared, solutions: Sequence[Solution], solve: Solver, progress: Callable[[str], None]
) -> list[dict[Column, float]]:
    """For each output, by column; empty without `--stability`. The weight must keep its sign."""
    count, outputs = data.options.stability, [own.pruned() for own in solutions]
    if not count:
        return [{} for _ in outputs]
    rng, groups = np.random.default_rng(data.options.seed), data.validation.groups.numbers
    masks: list[np.ndarray] = []
    while len(masks) < count:  # Each draw gives both halves.
        masks += folds.held_out_masks(rng, data.truth, groups, data.weights, folds=2)
    masks, step = masks[:count], max(_TASKS // len(outputs), 1)
    totals = [np.zeros(len(own.columns)) for own in outputs]
    for first, wait in pace.paced(range(0, count, step)):
        progress(f"fitting resamples {first + 1} to {min(first + step, count)} of {count}{wait}")
        by_output = zip(*solve(masks[first : first + step]), strict=True)
        for total, own, again in zip(totals, outputs, by_output, strict=True):
            total += _times_selected(own, [other.pruned() for other in again])
    return [
        dict(zip(own.columns, (total / count).tolist(), strict=True))
        for own, total in zip(outputs, totals, strict=True)
    ]


def _times_selected(whole: Solution, resamples: Sequence[Solution]) -> np.ndarray:
    """[the whole's columns]"""
    others = list(dict.fromkeys(column for own in resamples for column in own.columns))
    places = {column: at for at, column in enumerate(others)}
    signs = np.zeros((len(others), len(resamples)))
    for number, own in enumerate(resamples):
        signs[[places[column] for column in own.columns], number] = np.sign(own.point.weights)
    firsts, seconds = _twins(whole.columns, others, len(whole.point.scores))
    # A motif has a value in every row, so it is no twin of anything but itself.
    pairs = ((whole.columns[a], others[b]) for a, b in zip(firsts, seconds, strict=True))
    kept = np.array(
        [one is other or (one.is_pattern and other.is_pattern) for one, other in pairs], bool
    )
    firsts, seconds = firsts[kept], seconds[kept]
    is_selected = np.zeros((len(whole.columns), len(resamples)), bool)
    np.logical_or.at(is_selected, firsts, signs[seconds] * whole.point.weights[firsts, None] > 0)
    return is_selected.sum(1)


def _twins(columns: Sequence[Column], others: Sequence[Column], rows: int) -> np.ndarray:
    """[2, pairs] Twins have a like support, which spares most comparisons."""
    first, second, pairs = _holders(columns, rows), _holders(others, rows), [np.zeros((2, 0), int)]
    sizes, other_sizes = np.diff(first.indptr), np.diff(second.indptr)
    order = np.argsort(sizes)
    for begin in range(0, len(order), _COMPARED):
        own = order[begin : begin + _COMPARED]
        least, most = TWINS * sizes[own[0]], sizes[own[-1]] / TWINS
        near = np.flatnonzero((other_sizes >= least) & (other_sizes <= most))
        both = (second[near] @ first[own].T).toarray().T
        at = np.nonzero(both >= TWINS * (np.add.outer(sizes[own], other_sizes[near]) - both))
        pairs.append(np.array([own[at[0]], near[at[1]]]))
    return np.hstack(pairs)


def _holders(columns: Sequence[Column], rows: int) -> "scipy.sparse.csr_array":
    """[columns, rows]"""
    held = np.concatenate([np.zeros(0, np.int32), *(column.rows for column in columns)])
    edges = np.cumsum([0, *(len(column.rows) for column in columns)])
    return scipy.sparse.csr_array(
        (np.ones(len(held), np.float32), held, edges), (len(columns), rows)
    )
