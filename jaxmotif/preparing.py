"""Checking a fit's input, and deciding what the user left to the data."""

import dataclasses
import itertools
import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxmotif.budget import Budget, describe
from jaxmotif.data import alphabets, folds, shuffles, signals, stored
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Corpus, Text
from jaxmotif.data.labels import Labels
from jaxmotif.errors import InputError, RowError
from jaxmotif.hosts import Hosts
from jaxmotif.options import Options
from jaxmotif.seql import windows
from jaxmotif.seql.text import SearchText

_EVEN_RATIO_ROWS = 8000  # Held-out scores favour more L2 on fewer rows, and more L1 on more.
_SYMBOLS_FOR_ONE_FOLD = 5_000_000  # Larger sets can't afford several.
_WILDCARD_COST = 15  # how many plain symbols one costs to search with wildcards
_WILDCARD_BYTES, _MOTIF_BYTES = 60, 10  # for a symbol; neither step works in parts
_MAX_MOTIF_LENGTH = 20_000  # A batch holds several whole sequences.

_log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    corpus: Corpus
    truth: Labels
    weights: np.ndarray  # [rows]
    held_out: list[np.ndarray]  # a mask of rows for each fold
    options: Options  # with nothing left on `auto` but the penalty and its L1 share
    l1_ratio: float  # to start from
    parts: int  # of the index


def prepare(
    sequences: Iterable[Text],
    labels: Iterable[object] | None,
    sample_weight: Iterable[object] | None,
    groups: Iterable[object] | None,
    options: Options,
    hosts: Hosts,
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
    budget = Budget.of(options.memory)
    corpus = stored.join(alphabets.encode_batches(texts, options.alphabet), held=budget.held)
    _check(corpus, options)
    alphabets.refuse_nucleotides_as_protein(texts, options.alphabet)
    # A shuffle stays with its original, whose composition it shares.
    together = np.tile(folds.together(corpus, groups), copies)
    if labels is None:
        shuffled = (shuffles.keep_pairs(rng, batch) for batch in corpus.batches())
        corpus = stored.join(itertools.chain(corpus.batches(), shuffled), held=budget.held)
    held_out = []
    if options.penalty == "auto" or options.motifs or options.folds:
        cost = len(corpus.tokens) * len(truth.targets)
        cost *= _WILDCARD_COST if options.has_wildcards else 1
        affordable = -(-_SYMBOLS_FOR_ONE_FOLD // cost)
        held_out = folds.held_out_masks(
            rng, truth, together, weights, folds=options.folds, affordable=affordable
        )
    options = _read_signals(rng, options, corpus, truth, weights)
    tasks = len(truth.targets) * max(len(held_out), 1)
    parts = hosts.announce(_parts(corpus, options, budget, tasks))
    if parts > 1:
        options = _with_length_limit(options, corpus, budget)
    if parts == 1 or options.has_wildcards or options.motifs:
        corpus = corpus._replace(tokens=corpus.tokens[:])
    l1_ratio = _l1_ratio(options, corpus, truth, weights)
    return Prepared(corpus, truth, weights, held_out, options, l1_ratio, parts)


def _with_protein_gaps(options: Options) -> Options:
    """Short gapped patterns score better on every protein set tried. Greedy would crawl on them."""
    unset = options.max_gap is None and options.max_wildcards is None
    if options.alphabet != "protein" or options.solver == "greedy" or not unset:
        return options
    return dataclasses.replace(options, max_gap=3, wildcard_length=options.wildcard_length or 6)


def _check(corpus: Corpus, options: Options) -> None:
    if not any(batch.tokens.any() for batch in corpus.batches()):
        raise InputError(f"the sequences hold no known {options.alphabet} symbol")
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


def _parts(corpus: Corpus, options: Options, budget: Budget, tasks: int) -> int:
    symbols = SearchText(corpus, options.strands == "both", options.positions).size
    unsplit = {"--max_gap=0": _WILDCARD_BYTES} if options.has_wildcards else {}
    unsplit |= {"no --motifs": _MOTIF_BYTES} if options.motifs else {}
    return budget.parts(symbols=symbols, rows=len(corpus.lengths), tasks=tasks, unsplit=unsplit)


def _with_length_limit(options: Options, corpus: Corpus, budget: Budget) -> Options:
    """Parts are sorted by their suffixes' first symbols alone."""
    usual = windows.usual_length(len(corpus.symbols)) + options.min_length - 1
    limit, cause = options.max_length or usual, f"the index doesn't fit in {describe(budget.total)}"
    if limit > windows.LONGEST:
        raise InputError(f"{cause}; raise --memory, or keep --max_length to {windows.LONGEST}")
    if options.max_length:
        return options
    _log.warning("%s, so it is built on disk, with --max_length=%d", cause, limit)
    gapped = options.limits.longest_gapped
    wildcard_length = gapped if options.has_wildcards else options.wildcard_length
    return dataclasses.replace(options, max_length=limit, wildcard_length=wildcard_length)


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
