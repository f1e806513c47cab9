"""Sequences and labels to a model."""

import contextlib
import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import numpy as np

from jaxmotif import metrics, preparing
from jaxmotif.budget import Budget
from jaxmotif.data import files
from jaxmotif.data.alphabets import Text
from jaxmotif.data.labels import Labels
from jaxmotif.features import Features
from jaxmotif.hosts import ALONE, Hosts
from jaxmotif.losses import LOSSES
from jaxmotif.model import Model, Term, from_json
from jaxmotif.options import Options
from jaxmotif.preparing import Prepared
from jaxmotif.seql import descent, objective, training
from jaxmotif.seql.building import Plan
from jaxmotif.seql.loops import in_threads
from jaxmotif.seql.solution import Solution
from jaxmotif.seql.space import Space

_CHANCE = 0.01
_UNRECORDED = ("memory", "index")  # They describe the machine, not the model.

_log = logging.getLogger(__name__)


@jax.enable_x64(False)  # The kernels are written for 32 bits.
def fit(
    sequences: Iterable[Text],
    labels: Iterable[object] | None = None,
    *,
    sample_weight: Iterable[object] | None = None,
    groups: Iterable[object] | None = None,
    progress: Callable[[str], None] = lambda stage: None,
    hosts: Hosts = ALONE,
    **options: Any,
) -> Model:
    """Fits a sparse linear model over all substrings of the sequences.

    Args:
      sequences: strings, or bytes.
      labels: classes as any text or numbers, or measurements. Without them, the sequences are
        positives, and the negatives are shuffles of them that keep each pair of neighbours.
      sample_weight: how much each row counts.
      groups: rows of one group, such as a chromosome, are held out together.
      progress: called with a few words as each stage begins.
      hosts: from `jaxmotif.connect`, to share the index. Each makes this call and gets the model.
      **options: the flags of `jaxmotif fit`, such as `alphabet="dna"` or `penalty=5`.

    Raises:
      InputError: if the data or an option is at fault.
    """
    given = Options.of(options)
    with contextlib.ExitStack() as stack:
        if given.index:
            stack.enter_context(files.exclusive(given.index, f".lock-{hosts.number}", "fit"))
        data = preparing.prepare(sequences, labels, sample_weight, groups, given, hosts)
        return _fit(data, hosts, progress, shuffled=labels is None)


def _fit(data: Prepared, hosts: Hosts, progress: Callable[[str], None], *, shuffled: bool) -> Model:
    chosen = data.options
    progress(f"indexing {data.corpus.lengths.sum():,} symbols")
    features = Features(chosen.strands == "both", chosen.features == "counts", chosen.rescale)
    plan = Plan(data.parts, chosen.index, hosts, progress, one_table=chosen.solver == "greedy")
    with in_threads() as each:
        compiled = each(descent.compile_ahead, [len(data.weights)])
        space = Space(data.corpus, features, chosen.limits, positions=chosen.positions, plan=plan)
        next(compiled)
    if not hosts.leads:
        space.index.serve()
        return from_json(hosts.receive(0), "host 0")
    model = _train(space, data, features, progress)
    model.training["shuffled_negatives"] = shuffled
    if hosts.followers:
        space.index.dismiss()
        hosts.announce(model.to_json())
    return model


def _train(
    space: Space, data: Prepared, features: Features, progress: Callable[[str], None]
) -> Model:
    chosen, truth = data.options, data.truth
    offset = 0.0 if truth.classes else float(np.average(truth.values, weights=data.weights))
    result = training.train(
        space,
        truth.targets - offset,
        data.weights,
        data.held_out,
        loss=LOSSES[str(chosen.loss)],
        penalty=None if chosen.penalty == "auto" else float(chosen.penalty),
        l1_ratio=data.l1_ratio,
        vary_ratio=chosen.l1_ratio == "auto",
        solver=chosen.solver,
        max_steps=chosen.max_steps,
        progress=progress,
    )
    used = {column for solved in result.solutions for column in solved.columns}
    entries, is_binary = sum(len(c.rows) for c in used), all(c.is_binary for c in used)
    Budget.of(chosen.memory).check_columns(entries, is_binary=is_binary)
    intercepts = tuple(float(solved.point.intercept + offset) for solved in result.solutions)
    terms = _terms(space, result.solutions, data)
    model = Model(chosen.alphabet, features, str(chosen.loss), truth.classes, intercepts, terms)
    fold_scores = [np.array([s.point.scores for s in fold]) + offset for fold in result.folds]
    judged = [
        (mask, scores[:, mask]) for mask, scores in zip(data.held_out, fold_scores, strict=True)
    ]
    record = _record(data, result, judged)
    if chosen.motifs:
        progress(f"growing up to {chosen.motifs} motifs")
        drafts = (_terms(space, fold, data) for fold in result.folds)
        model, judged = _with_motifs(model, data, zip(drafts, fold_scores, strict=True), judged)
    return dataclasses.replace(model, training=record | _held_out(truth, judged))


_Judged = list[tuple[np.ndarray, np.ndarray]]  # for each fold: its mask, and scores [outputs, held]


def _with_motifs(
    model: Model,
    data: Prepared,
    drafts: Iterable[tuple[Sequence[Term], np.ndarray]],
    judged: _Judged,
) -> tuple[Model, _Judged]:
    """Adds the first fold's motifs. Other folds grow their own only to be scored, for `folds`."""
    from jaxmotif.motifs import mixing  # It imports optax, which a plain fit needn't wait for.

    rng, options = np.random.default_rng(data.options.seed), data.options
    mixes = []
    for mask, (terms, scores) in zip(data.held_out[: options.folds or 1], drafts, strict=False):
        tokens, kinds = [t.tokens for t in terms], [(t.label, t.weight > 0) for t in terms]
        evidence = mixing.Evidence(
            data.corpus, data.truth, data.weights, mask, scores, tokens, kinds
        )
        settings: dict[str, Any] = {
            "loss": LOSSES[model.loss],
            "both_strands": model.features.both_strands,
        }
        mixes.append(mixing.add_motifs(rng, evidence, count=options.motifs, **settings))
    if (mix := mixes[0]) is None:
        return model, judged
    scales = [float(mix.pattern_scales[model.output(term.label)]) for term in model.patterns]
    pairs = zip(model.patterns, scales, strict=True)
    terms = tuple(term._replace(weight=term.weight * scale) for term, scale in pairs if scale)
    intercepts = tuple((mix.pattern_scales * model.intercepts + mix.shifts).tolist())
    return (
        dataclasses.replace(model, patterns=terms, intercepts=intercepts, motifs=mix.motifs),
        [
            (mask, m.held_out_scores if m else s)
            for m, (mask, s) in zip(mixes, judged, strict=False)
        ],
    )


def _record(data: Prepared, result: training.Result, judged: _Judged) -> dict[str, Any]:
    symbols = int(data.corpus.lengths.sum())
    steps = max(solved.steps for solved in result.solutions)
    violation = max(solved.violation for solved in result.solutions)
    converged = violation <= objective.TOLERANCE * result.penalty * result.l1_ratio
    if not converged:
        _log.warning(
            "the fit stopped at its limit of %d steps, short of the optimum; raise --max_steps",
            steps,
        )
    found_nothing = not any(solved.point.weights.any() for solved in result.solutions)
    if judged:
        # Each fold has its own intercept, and the best of the path's stops was picked.
        targets = np.hstack([data.truth.targets[:, mask] for mask, _ in judged])
        scores = np.hstack([scores - scores.mean(1, keepdims=True) for _, scores in judged])
        p_value = min(map(metrics.association_p_value, targets, scores))
        found_nothing |= p_value * len(targets) * max(len(result.path), 1) > _CHANCE
    penalties = {"penalty": result.penalty, "l1_ratio": result.l1_ratio}
    return {
        "sequences": len(data.weights),
        "symbols": symbols,
        "unknown_symbols": symbols
        - int(sum(np.count_nonzero(b.tokens) for b in data.corpus.batches())),
        "class_sizes": np.bincount(data.truth.values).tolist() if data.truth.classes else [],
        "options": {
            k: v for k, v in (vars(data.options) | penalties).items() if k not in _UNRECORDED
        },
        "steps": steps,
        "violation": violation,
        "converged": converged,
        "found_nothing": found_nothing,
        "path": [stop._asdict() for stop in result.path],
    }


def _held_out(truth: Labels, judged: _Judged) -> dict[str, Any]:
    if not judged:
        return {"held_out": None, "folds": [], "curves": []}

    def measures(some: _Judged) -> tuple[Labels, np.ndarray]:
        values = np.concatenate([truth.values[mask] for mask, _ in some])
        return truth._replace(values=values), np.hstack([scores for _, scores in some]).T

    labels, scores = measures(judged)
    outputs = zip(labels.targets, scores.T, strict=True)
    return {
        "held_out": metrics.summarize(labels, scores),
        "folds": [metrics.summarize(*measures([fold])) for fold in judged],
        "curves": [metrics.curve(*output, is_class=bool(truth.classes)) for output in outputs],
    }


def _terms(space: Space, solutions: Sequence[Solution], data: Prepared) -> tuple[Term, ...]:
    """The patterns with a weight, ranked by how much they make the training scores vary."""
    truth, rows = data.truth, len(data.weights)
    classes = truth.values if truth.classes else np.zeros(rows, int)
    ranked = []
    for output, solved in enumerate(map(Solution.pruned, solutions)):
        label = truth.classes[output] if len(solutions) > 1 else None
        for column, weight in zip(solved.columns, solved.point.weights.tolist(), strict=True):
            variance = column.values @ column.values / rows - (column.values.sum() / rows) ** 2
            support = np.bincount(classes[column.rows], minlength=len(truth.classes))
            pattern = space.pattern(column)
            text = pattern.text(data.options.alphabet)
            term = Term(text, weight * column.scale, label, tuple(support.tolist()), *pattern)
            ranked.append((-(weight**2) * variance, text, output, term))
    return tuple(entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1]))
