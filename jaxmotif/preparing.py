"""Checking a fit's input, and deciding what the user left to the data."""

import dataclasses
import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxmotif import runtime
from jaxmotif.data import alphabets, folds, shuffles, signals
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Corpus, Text
from jaxmotif.data.labels import Labels
from jaxmotif.errors import InputError, RowError
from jaxmotif.options import Options

_EVEN_RATIO_ROWS = 8000  # Held-out scores favour more L2 on fewer rows, and more L1 on more.
_SYMBOLS_FOR_ONE_FOLD = 5_000_000  # Larger sets can't afford several.
_WILDCARD_COST = 15  # how many plain symbols one costs to search with wildcards
_BYTES_A_SYMBOL, _WILDCARD_BYTES = 60, 60  # at the peak of building
_MAX_SYMBOLS = 500_000_000  # Events are numbered in int32, up to four a symbol.
_MAX_MOTIF_LENGTH = 20_000  # A batch holds several whole sequences.

_log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    corpus: Corpus
    truth: Labels
    weights: np.ndarray  # [rows]
    held_out: list[np.ndarray]  # a mask of rows for each fold
    options: Options  # with nothing left on `auto` but the penalty and its L1 share
    l1_ratio: float  # to start from


def prepare(
    sequences: Iterable[Text],
    labels: Iterable[object] | None,
    sample_weight: Iterable[object] | None,
    groups: Iterable[object] | None,
    options: Options,
) -> Prepared:
    rng = np.random.default_rng(options.seed)
    texts = alphabets.as_list(sequences)
    copies = 2 if labels is None else 1
    given = (
        [labelling.POSITIVE] * len(texts) + [labelling.NEGATIVE] * len(texts)
        if labels is None
        else list(labels)
    )
    if copies * len(texts) != len(given) or not texts:
        raise InputError(f"there are {len(given)} labels for {len(texts)} sequences")
    truth = labelling.interpret(given, loss=options.loss, positive=options.positive_class)
    sample_weight = None if sample_weight is None else list(sample_weight) * copies
    weights = labelling.row_weights(truth, sample_weight, balanced=options.class_weight != "none")
    options = dataclasses.replace(
        options,
        alphabet=alphabets.choose(texts, options.alphabet),
        loss=options.loss or ("logistic" if truth.classes else "squared"),
    )
    options = _with_protein_gaps(options)
    corpus = alphabets.encode(texts, options.alphabet)
    _check(corpus, options)
    # A shuffle stays with its original, whose composition it shares.
    together = np.tile(folds.together(corpus, groups), copies)
    if labels is None:
        corpus = corpus.join(shuffles.keep_pairs(rng, corpus))
    held_out = []
    if options.penalty == "auto" or options.motifs or options.folds:
        cost = len(corpus.tokens) * (_WILDCARD_COST if options.has_wildcards else 1)
        affordable = -(-_SYMBOLS_FOR_ONE_FOLD // cost)
        held_out = folds.held_out_masks(
            rng, truth, together, weights, folds=options.folds, affordable=affordable
        )
    options = _read_signals(rng, options, corpus, truth, weights)
    _check_memory(corpus, options)
    return Prepared(
        corpus, truth, weights, held_out, options, _l1_ratio(options, corpus, truth, weights)
    )


def _with_protein_gaps(options: Options) -> Options:
    """Short gapped patterns score better on every protein set tried. Greedy would crawl on them."""
    unset = options.max_gap is None and options.max_wildcards is None
    if options.alphabet != "protein" or options.solver == "greedy" or not unset:
        return options
    return dataclasses.replace(options, max_gap=3, wildcard_length=options.wildcard_length or 6)


def _check(corpus: Corpus, options: Options) -> None:
    if not corpus.tokens.any():
        raise InputError(f"the sequences hold no known {options.alphabet} symbol")
    if len(corpus.tokens) > _MAX_SYMBOLS:
        raise InputError(f"{len(corpus.tokens):,} symbols are past the limit of {_MAX_SYMBOLS:,}")
    if options.strands == "both" and options.alphabet != "dna":
        raise InputError(f"--strands=both needs DNA, and the alphabet is {options.alphabet}")
    if options.motifs and options.alphabet not in alphabets.MOLECULES:
        raise InputError(
            f"--motifs needs DNA, RNA or protein, and the alphabet is {options.alphabet}"
        )
    if options.motifs and corpus.lengths.max() > _MAX_MOTIF_LENGTH:
        raise RowError(
            int(corpus.lengths.argmax()),
            f"--motifs takes sequences of up to {_MAX_MOTIF_LENGTH:,} symbols; split this one",
        )


def _check_memory(corpus: Corpus, options: Options) -> None:
    savings = ["--strands=given"] * (options.strands == "both")
    savings += ["no --positions"] * options.positions
    each = _BYTES_A_SYMBOL + _WILDCARD_BYTES * options.has_wildcards
    needed = len(corpus.tokens) * each * (2 if savings else 1)
    if needed > (memory := runtime.memory()):
        savings += ["--max_gap=0"] * options.has_wildcards + ["fewer or shorter sequences"]
        raise InputError(
            f"the index needs about {needed / 1e9:.1f} GB, and the limit here is "
            f"{memory / 1e9:.1f} GB; use {' or '.join(savings)}"
        )


def _read_signals(
    rng: np.random.Generator, options: Options, corpus: Corpus, truth: Labels, weights: np.ndarray
) -> Options:
    residuals = weights * (truth.targets - np.average(truth.targets, 1, weights)[:, None])
    both = options.strands == "both"
    if not options.positions:
        if signals.is_positional(corpus, residuals):
            _log.warning("the symbols at some positions predict the labels; try --positions")
        if options.strands == "auto" and options.alphabet == "dna":
            both = signals.is_symmetric(rng, corpus, residuals)
    return dataclasses.replace(options, strands="both" if both else "given")


def _l1_ratio(options: Options, corpus: Corpus, truth: Labels, weights: np.ndarray) -> float:
    """The default is set for standardised data, then carried to the data's own units."""
    if options.l1_ratio != "auto":
        return float(options.l1_ratio)
    ratio = np.clip(len(weights) / (len(weights) + _EVEN_RATIO_ROWS), 0.2, 0.9)
    unit = 1.0 if truth.classes else np.sqrt(np.cov(truth.values, aweights=weights, ddof=0))
    if options.rescale == "length":
        unit *= corpus.lengths.mean()
    return float(ratio * unit / (ratio * unit + 1 - ratio))
