"""The SEQL fit."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from jaxmotif.fitting import findings
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.seql.index.building import Plan
from jaxmotif.seql.kernels import objective
from jaxmotif.seql.search.space import Space
from jaxmotif.seql.solve import newton, terms, training
from jaxmotif.system import threads
from jaxmotif.system.budget import Budget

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
    options, truth, loss = data.options, data.truth, data.loss
    centre = 0.0  # Without the labels' mean, float32 has more digits for the rest.
    if not truth.classes and loss.name in ("squared", "huber"):
        centre = float(np.average(truth.values, weights=data.weights))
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
    intercepts = tuple(float(own.point.intercept + centre) for own in solved.solutions)
    found = terms.ranked(space, solved.solutions, truth, options.alphabet, data.labelled)
    by_fold = [
        np.array([own.point.scores for own in fold]) + centre - offsets for fold in solved.folds
    ]
    if not any(own.point.weights.any() for fold in solved.folds for own in fold):
        # The folds' intercepts alone would rank the rows, and backwards.
        by_fold = [np.zeros_like(own) + np.array(intercepts)[:, None] for own in by_fold]
    masks = data.validation.masks
    scores = data.validation.joined(own[:, mask] for own, mask in zip(by_fold, masks, strict=True))
    has_signal = bool(found) and (
        not masks or findings.validation(data, scores).p_value() <= findings.CHANCE
    )
    model = findings.model(data, intercepts=intercepts, patterns=found)
    return Findings("patterns", scores, has_signal, lambda: model), _record(data, solved)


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
