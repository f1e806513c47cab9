"""The SEQL fit."""

import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxmotif.fitting import enrichment, findings, forms, stability
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.model.fitted import Model
from jaxmotif.seql.index.building import Plan
from jaxmotif.seql.kernels import objective
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.search.space import Space
from jaxmotif.seql.solve import newton, path, terms, training
from jaxmotif.seql.solve.solution import Solution
from jaxmotif.system import threads
from jaxmotif.system.budget import Budget

_CANDIDATES = 300  # for a small model, of each fold

_log = logging.getLogger(__name__)


def index(data: Prepared, progress: Callable[[str], None]) -> Space:
    chosen = data.options
    progress(f"indexing {data.corpus.lengths.sum():,} symbols")
    plan = Plan(data.parts, chosen.index, progress, one_table=chosen.solver == "greedy")
    with threads.pool(1) as spare:
        compiled = spare.submit(newton.compile_ahead, len(data.weights))
        space = Space(
            data.corpus, chosen.values, chosen.limits, positions=chosen.positions is True, plan=plan
        )
        compiled.result()
    return space


def fit(
    space: Space, data: Prepared, offsets: np.ndarray, progress: Callable[[str], None]
) -> tuple[Findings, dict[str, Any]]:
    """Patterns for what the offsets [outputs, rows] leave, and a record of how the solver did."""
    options, truth, loss, centre = data.options, data.truth, data.loss, data.centre
    solved = training.train(
        space,
        truth.targets - centre,
        data.weights,
        data.validation.masks,
        offsets=offsets,
        loss=loss,
        penalty=None if options.penalty == "auto" else float(options.penalty),
        l1_ratio=data.l1_ratio,
        vary_ratio=options.l1_ratio == "auto",
        has_relatives=data.validation.groups.are_mostly_related,
        solver=options.solver,
        max_steps=options.max_steps,
        progress=progress,
    )
    used = {column for own in solved.solutions for column in own.columns}
    entries, is_binary = sum(len(c.rows) for c in used), all(c.is_binary for c in used)
    Budget.of(options.memory).check_columns(entries, is_binary=is_binary)

    def resampled(masks: Sequence[np.ndarray]) -> list[list[Solution]]:
        tasks = [path.tasks(truth.targets - centre, data.weights, mask, offsets) for mask in masks]
        return training.again(space, solved, tasks, loss)

    fitted = findings.model(data, intercepts=_intercepts(data, solved.solutions))
    if not options.max_patterns:  # Otherwise these are only candidates.
        shares = stability.shares(data, solved.solutions, resampled, progress)
        fitted = model(space, data, solved.solutions, shares)
    by_fold = [
        np.array([own.point.scores for own in fold]) + centre - offsets for fold in solved.folds
    ]
    if not any(own.point.weights.any() for fold in solved.folds for own in fold):
        # The folds' intercepts alone would rank the rows, and backwards.
        by_fold = [np.zeros_like(own) + np.array(fitted.intercepts)[:, None] for own in by_fold]
    masks = data.validation.masks
    scores = data.validation.joined(own[:, mask] for own, mask in zip(by_fold, masks, strict=True))
    has_signal = any(own.point.weights.any() for own in solved.solutions) and (
        not masks or findings.validation(data, scores).p_value() <= findings.CHANCE
    )
    count = max(_CANDIDATES // len(truth.targets), 20) + 2 * (options.max_patterns or 0)
    pools = [[terms.leading(own, count) for own in fold] for fold in solved.folds]

    def candidates(fold: int, rows: np.ndarray | None) -> list[list[Column]]:
        if rows is None:
            return pools[fold]
        numbers = np.full(len(data.weights), -1)
        numbers[rows] = np.arange(len(rows))
        return [[column.among(numbers) for column in pool] for pool in pools[fold]]

    found = Findings("patterns", scores, has_signal, lambda: fitted, candidates)
    return found, _record(data, solved)


def model(
    space: Space,
    data: Prepared,
    solutions: Sequence[Solution],
    shares: Sequence[Mapping[Column, float]],
) -> Model:
    """With what there is to say of each pattern. `shares` are each output's stabilities."""
    alphabet, classes = data.options.alphabet, data.truth.classes
    ranked = terms.ranked(space, solutions, data.truth, alphabet, data.labelled)
    numbers = {label: number for number, label in enumerate(classes)}
    outputs = np.array([0 if term.label is None else numbers[term.label] for term in ranked])
    holders = [column.rows for column in ranked.values()]
    effects, p_values = np.zeros((2, len(ranked)))
    for output, targets in enumerate(data.truth.targets):
        if not len(own := np.flatnonzero(outputs == output)):
            continue
        effects[own], p_values[own] = enrichment.of(
            data.validation, [holders[n] for n in own], targets
        )
    q_values = enrichment.q_values(p_values, space.size * len(solutions))
    described = [
        term._replace(
            effect=float(f"{effect:.4g}"),
            q_value=float(f"{q:.2e}"),
            stability=shares[output].get(column),
        )
        for (term, column), output, effect, q in zip(
            ranked.items(), outputs, effects, q_values, strict=True
        )
    ]
    both = data.options.values.both_strands
    described = forms.extended(described, holders, data.corpus, alphabet, both_strands=both)
    return findings.model(data, intercepts=_intercepts(data, solutions), patterns=tuple(described))


def _intercepts(data: Prepared, solutions: Sequence[Solution]) -> tuple[float, ...]:
    return tuple(float(own.point.intercept + data.centre) for own in solutions)


def _record(data: Prepared, result: training.Result) -> dict[str, Any]:
    steps = max(solved.steps for solved in result.solutions)
    violation = max(solved.violation for solved in result.solutions)
    converged = violation <= objective.TOLERANCE * result.penalty * result.l1_ratio
    if not converged:
        _log.warning(
            "the fit stopped at its limit of %d steps, short of the optimum; %s",
            steps,
            "is the loss smooth and convex?"
            if callable(data.options.loss)
            else "raise --max_steps",
        )
    return {
        "options": {"penalty": result.penalty, "l1_ratio": result.l1_ratio},
        "steps": steps,
        "violation": violation,
        "converged": converged,
        "path": [stop._asdict() for stop in result.path],
    }
