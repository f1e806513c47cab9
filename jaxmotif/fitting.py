"""Sequences and labels to a model."""

import dataclasses
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxmotif import metrics
from jaxmotif.data import alphabets, folds, strands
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

_L1_RATIO = 0.2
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
    alphabet = alphabets.detect(texts) if chosen.alphabet == "auto" else chosen.alphabet
    corpus = alphabets.encode(texts, alphabet)
    chosen = _resolve(dataclasses.replace(chosen, alphabet=alphabet), corpus, truth, weights)
    return _fit(corpus, truth, weights, chosen, progress)


def _resolve(options: Options, corpus: Corpus, truth: Labels, weights: np.ndarray) -> Options:
    """Decides what the user left to the data, all but the penalty."""
    if not corpus.tokens.any():
        raise InputError(f"the sequences hold no known {options.alphabet} symbol")
    if len(corpus.tokens) > _MAX_SYMBOLS:
        raise InputError(f"{len(corpus.tokens):,} symbols are past the limit of {_MAX_SYMBOLS:,}")
    if options.strands == "both" and options.alphabet != "dna":
        raise InputError(f"--strands=both needs DNA, and the alphabet is {options.alphabet}")
    centred = truth.targets - np.average(truth.targets, 1, weights)[:, None]
    both = options.strands == "both"
    if options.strands == "auto" and options.alphabet == "dna" and not options.positions:
        both = strands.is_symmetric(np.random.default_rng(options.seed), corpus, centred * weights)
    l1_ratio = options.l1_ratio
    if l1_ratio == "auto":
        # L1 and L2 scale differently with units. This is _L1_RATIO for standardised data.
        spread = 1.0 if truth.classes else np.sqrt(np.average(centred[0] ** 2, weights=weights))
        unit = spread * (corpus.lengths.mean() if options.rescale == "length" else 1)
        l1_ratio = float(_L1_RATIO * unit / (_L1_RATIO * unit + 1 - _L1_RATIO))
    loss = options.loss or ("logistic" if truth.classes else "squared")
    return dataclasses.replace(
        options, strands="both" if both else "given", l1_ratio=l1_ratio, loss=loss
    )


def _fit(
    corpus: Corpus,
    truth: Labels,
    weights: np.ndarray,
    options: Options,
    progress: Callable[[str], None],
) -> Model:
    progress(f"indexing {corpus.lengths.sum():,} symbols")
    # These import JAX, which takes a second that prediction and --help needn't wait.
    from jaxmotif.seql import index, objective, space, training

    features = Features(options.strands == "both", options.features == "counts", options.rescale)
    limits = index.Limits(options.min_support, options.min_length, options.max_length)
    penalty = None if options.penalty == "auto" else float(options.penalty)
    held_out: Sequence[np.ndarray] = ()
    if penalty is None:
        rng = np.random.default_rng(options.seed)
        held_out = list(folds.held_out_masks(rng, truth, folds.identical_groups(corpus), weights))
    offset = 0.0 if truth.classes else float(np.average(truth.values, weights=weights))
    result = training.train(
        space.Space(corpus, features, limits, positions=options.positions),
        truth.targets - offset,
        weights,
        held_out,
        loss=LOSSES[str(options.loss)],
        penalty=penalty,
        l1_ratio=float(options.l1_ratio),
        solver=options.solver,
        max_steps=options.max_steps,
        progress=progress,
    )
    violation = max(solved.violation for solved in result.solutions)
    share = violation / (result.penalty * float(options.l1_ratio))
    record = {
        "sequences": len(weights),
        "symbols": int(corpus.lengths.sum()),
        "unknown_symbols": int(corpus.lengths.sum() - np.count_nonzero(corpus.tokens)),
        "class_sizes": np.bincount(truth.values).tolist() if truth.classes else [],
        "options": dataclasses.asdict(options) | {"penalty": result.penalty},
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
        _terms(result.solutions, truth, options.alphabet),
        record,
    )


def _held_out_metrics(truth: Labels, scores: np.ndarray) -> dict[str, Any] | None:
    rows = np.flatnonzero(~np.isnan(scores[:, 0]))
    if not len(rows):
        return None
    return metrics.summarize(truth._replace(values=truth.values[rows]), scores[rows])


def _terms(solutions: Sequence["Solution"], truth: Labels, alphabet: str) -> tuple[Term, ...]:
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
                text = column.pattern.text(alphabet)
                term = Term(
                    text, weight * column.scale, label, (*support.tolist(),), *column.pattern
                )
                ranked.append((-(weight**2) * variance, text, output, term))
    return tuple(entry[-1] for entry in sorted(ranked, key=lambda entry: entry[:-1]))
