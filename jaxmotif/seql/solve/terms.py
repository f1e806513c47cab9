"""Solutions as a model's terms, and what the model records of its training data."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.data.corpus import Corpus
from jaxmotif.model.patterns import Pattern
from jaxmotif.model.terms import MOST_SUPPORTS, Term
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.search.space import Space
from jaxmotif.seql.solve.solution import Solution


def ranked(
    space: Space,
    solutions: Sequence[Solution],
    truth: Labels,
    alphabet: str,
    labelled: np.ndarray | None = None,
) -> dict[Term, Column]:
    """The patterns with a weight, by how much they make the training scores vary.

    Args:
      labelled: [rows] those that count as support; by default all.
    """
    rows = space.rows
    classes = truth.values if truth.classes else np.zeros(rows, int)
    labelled = None if labelled is None or labelled.all() else labelled
    found = []

    @functools.cache  # Many classes may use one pattern.
    def named(column: Column) -> tuple[Pattern, str]:
        pattern = space.pattern(column)
        return pattern, pattern.text(alphabet)

    for output, solved in enumerate(map(Solution.pruned, solutions)):
        label = truth.classes[output] if len(solutions) > 1 else None
        for column, weight in zip(solved.columns, solved.point.weights.tolist(), strict=True):
            holders = column.rows if labelled is None else column.rows[labelled.take(column.rows)]
            support = np.bincount(classes.take(holders), minlength=len(truth.classes) or 1)
            if len(support) > MOST_SUPPORTS:
                support = np.array([len(holders) - support[output], support[output]])
            pattern, text = named(column)
            term = Term(text, weight * column.scale, label, tuple(support.tolist()), *pattern)
            found.append((-_variance(column, weight, rows), text, output, (term, column)))
    return dict(entry[-1] for entry in sorted(found, key=lambda entry: entry[:-1]))


def leading(solved: Solution, count: int) -> list[Column]:
    """The columns that make the scores vary most."""
    pairs = zip(solved.columns, solved.point.weights.tolist(), strict=True)
    variances = {c: _variance(c, weight, len(solved.point.scores)) for c, weight in pairs if weight}
    return sorted(variances, key=variances.__getitem__, reverse=True)[:count]


def _variance(column: Column, weight: float, rows: int) -> float:
    if column.is_binary:
        return weight**2 * (len(column.rows) / rows) * (1 - len(column.rows) / rows)
    return weight**2 * (column.values @ column.values / rows - (column.values.sum() / rows) ** 2)


def data_record(corpus: Corpus, truth: Labels) -> dict[str, Any]:
    symbols = int(corpus.lengths.sum())
    known = sum(int(np.count_nonzero(batch.tokens)) for batch in corpus.batches())
    return {
        "sequences": len(truth.values),
        "symbols": symbols,
        "unknown_symbols": symbols - known,
        "class_sizes": np.bincount(truth.values).tolist() if truth.classes else [],
    }
