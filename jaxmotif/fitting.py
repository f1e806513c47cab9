"""Sequences and labels to a model."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxmotif import metrics
from jaxmotif.data import alphabets, folds, signals
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Corpus, Text
from jaxmotif.data.labels import Labels
from jaxmotif.errors import InputError
from jaxmotif.features import Features
from jaxmotif.losses import LOSSES
from jaxmotif.model import Model, Term
from jaxmotif.options import Options

if TYPE_CHECKING:
    from jaxmotif.seql.solution import Solution
    from jaxmotif.seql.space import Space

_EVEN_RATIO_ROWS = 8000  # Held-out scores favour more L2 on fewer rows, and more L1 on more.
_WILDCARD_COST = 15
_MAX_SYMBOLS = 500_000_000  # Events are numbered in int32, up to four a symbol.

_log = logging.getLogger(__name__)


def fit(
    sequences: Iterable[Text],
    labels: Iterable[object],
    *,
    sample_weight: Iterable[object] | None = None,
    progress: Callable[[str], None] = lambda stage: None,
    **options: Any,
) -> Model:
    """Fits a sparse linear model over all substrings of the sequences.

    Args:
      sequences: strings, or bytes.
      labels: classes as any text or numbers, or measurements.
      sample_weight: how much each row counts.
      progress: called with a few words as each stage begins.
      **options: the flags of `jaxmotif fit`, such as `alphabet="dna"` or `penalty=5`.

    Raises:
      InputError: if the data or an option is at fault.
    """
    chosen = Options(**options)
    texts, given = alphabets.as_list(sequences), list(labels)
    if len(texts) != len(given) or not texts:
        raise InputError(f"there are {len(given)} labels for {len(texts)} sequences")
    truth = labelling.interpret(given, loss=chosen.loss, positive=chosen.positive_class)
    weights = labelling.row_weights(truth, sample_weight, balanced=chosen.class_weight != "none")
    alphabet = alphabets.choose(texts, chosen.alphabet)
    corpus = alphabets.encode(texts, alphabet)
    chosen = _resolve(dataclasses.replace(chosen, alphabet=alphabet), corpus, truth, weights)
    return _fit(corpus, truth, weights, chosen, progress)


def _resolve(options: Options, corpus: Corpus, truth: Labels, weights: np.ndarray) -> Options:
    """Decides what the user left to the data, all but the penalties."""
    if not corpus.tokens.any():
        raise InputError(f"the sequences hold no known {options.alphabet} symbol")
    if len(corpus.tokens) > _MAX_SYMBOLS:
        raise InputError(f"{len(corpus.tokens):,} symbols are past the limit of {_MAX_SYMBOLS:,}")
    if options.strands == "both" and options.alphabet != "dna":
        raise InputError(f"--strands=both needs DNA, and the alphabet is {options.alphabet}")
    both = options.strands == "both"
    centred = truth.targets - np.average(truth.targets, 1, weights)[:, None]
    if not options.positions and signals.is_positional(corpus, centred * weights):
        _log.warning("the symbols at some positions predict the labels; try --positions")
    if options.strands == "auto" and options.alphabet == "dna" and not options.positions:
        both = signals.is_symmetric(np.random.default_rng(options.seed), corpus, centred * weights)
    loss = options.loss or ("logistic" if truth.classes else "squared")
    return dataclasses.replace(options, strands="both" if both else "given", loss=loss)


def _l1_ratio(options: Options, corpus: Corpus, truth: Labels, weights: np.ndarray) -> float:
    """The default is set for standardised data, then carried to the data's own units."""
    if options.l1_ratio != "auto":
        return float(options.l1_ratio)
    ratio = np.clip(len(weights) / (len(weights) + _EVEN_RATIO_ROWS), 0.2, 0.9)
    unit = 1.0 if truth.classes else np.sqrt(np.cov(truth.values, aweights=weights, ddof=0))
    if options.rescale == "length":
        unit *= corpus.lengths.mean()
    return float(ratio * unit / (ratio * unit + 1 - ratio))


def _fit(
    corpus: Corpus,
    truth: Labels,
    weights: np.ndarray,
    options: Options,
    progress: Callable[[str], None],
) -> Model:
    progress(f"indexing {corpus.lengths.sum():,} symbols")
    # These import JAX, which takes a second that prediction and --help needn't wait.
    from jaxmotif.seql import candidates, objective, space, training

    features = Features(options.strands == "both", options.features == "counts", options.rescale)
    limits = candidates.Limits(*(getattr(options, name) for name in candidates.Limits._fields))
    penalty = None if options.penalty == "auto" else float(options.penalty)
    held_out: Sequence[np.ndarray] = ()
    if penalty is None:
        rng = np.random.default_rng(options.seed)
        cost = _WILDCARD_COST if options.has_wildcards else 1
        held_out = list(folds.held_out_masks(rng, corpus, truth, weights, cost=cost))
    offset = 0.0 if truth.classes else float(np.average(truth.values, weights=weights))
    patterns = space.Space(corpus, features, limits, positions=options.positions)
    result = training.train(
        patterns,
        truth.targets - offset,
        weights,
        held_out,
        loss=LOSSES[str(options.loss)],
        penalty=penalty,
        l1_ratio=_l1_ratio(options, corpus, truth, weights),
        vary_ratio=options.l1_ratio == "auto",
        solver=options.solver,
        max_steps=options.max_steps,
        progress=progress,
    )
    violation = max(solved.violation for solved in result.solutions)
    share = violation / (result.penalty * result.l1_ratio)
    record = {
        "sequences": len(weights),
        "symbols": int(corpus.lengths.sum()),
        "unknown_symbols": int(corpus.lengths.sum() - np.count_nonzero(corpus.tokens)),
        "class_sizes": np.bincount(truth.values).tolist() if truth.classes else [],
        "options": dataclasses.asdict(options)
        | {"penalty": result.penalty, "l1_ratio": result.l1_ratio},
        "steps": max(solved.steps for solved in result.solutions),
        "violation": violation,
        "converged": share <= objective.TOLERANCE,
        "path": [stop._asdict() for stop in result.path],
        "held_out": _held_out_metrics(truth, result.held_out_scores.T + offset),
    }
    if not record["converged"]:
        _log.warning(
            "the fit stopped at its limit of %d steps, short of the optimum; raise --max_steps",
            record["steps"],
        )
    return Model(
        options.alphabet,
        features,
        str(options.loss),
        truth.classes,
        tuple(float(solved.point.intercept + offset) for solved in result.solutions),
        _terms(patterns, result.solutions, truth, options.alphabet),
        record,
    )


def _held_out_metrics(truth: Labels, scores: np.ndarray) -> dict[str, Any] | None:
    rows = np.flatnonzero(~np.isnan(scores[:, 0]))
    if not len(rows):
        return None
    return metrics.summarize(truth._replace(values=truth.values[rows]), scores[rows])


def _terms(
    space: "Space", solutions: Sequence["Solution"], truth: Labels, alphabet: str
) -> tuple[Term, ...]:
    """The patterns with a weight, ranked by how much they make the training scores vary."""
    rows = len(truth.values)
    classes = truth.values if truth.classes else np.zeros(rows, int)
    ranked = []
    for output, solved in enumerate(solutions):
        label = truth.classes[output] if len(solutions) > 1 else None
        for column, weight in zip(solved.columns, solved.point.weights.tolist(), strict=True):
            if weight:
                variance = column.values @ column.values / rows - (column.values.sum() / rows) ** 2
                support = np.bincount(classes[column.rows], minlength=len(truth.classes))
                pattern = space.pattern(column)
                text = pattern.text(alphabet)
                term = Term(text, weight * column.scale, label, (*support.tolist(),), *pattern)
                ranked.append((-(weight**2) * variance, text, output, term))
    return tuple(entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1]))
