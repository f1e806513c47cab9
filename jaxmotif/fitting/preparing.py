"""Checking a fit's input, and turning it into arrays."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core import losses
from jaxmotif.core.labels import Labels
from jaxmotif.data import alphabets, shuffles, stored
from jaxmotif.data import groups as grouping
from jaxmotif.data.alphabets import Reading, Text
from jaxmotif.data.corpus import Corpus
from jaxmotif.errors import InputError
from jaxmotif.fitting import choosing, folds, outputs, signals, thresholds
from jaxmotif.fitting.options import Options
from jaxmotif.fitting.outputs import Output
from jaxmotif.fitting.validation import Validation
from jaxmotif.motifs import contrasts, known
from jaxmotif.system import hosts, runtime
from jaxmotif.system.budget import Budget

_SYMBOLS_FOR_ONE_FOLD = 5_000_000  # Larger sets can't afford several.
_WILDCARD_COST = 15  # how many plain symbols one costs to search with wildcards


class Prepared(NamedTuple):
    corpus: Corpus
    reading: Reading
    truth: Labels
    weights: np.ndarray  # [rows] in the objective
    labelled: np.ndarray  # [rows] whether it is no blank
    validation: Validation  # with no scores yet
    options: Options  # with the alphabet, the loss and the kinds of pattern settled
    l1_ratio: float  # to start from
    parts: int  # of the index
    stages: list[str]
    may_place: bool  # whether terms may know where they lie
    shuffled: bool  # whether the second half of the rows are shuffles of the first
    known: list[known.Entry]  # to name motifs after

    @property
    def loss(self) -> losses.Loss:
        assert self.options.loss is not None
        return losses.of(self.options.loss)

    @property
    def centre(self) -> float:
        """What the solvers take off measurements, so that float32 has more digits for the rest."""
        if self.truth.classes or self.loss.name not in ("squared", "huber"):
            return 0.0
        return float(np.average(self.truth.values, weights=self.weights))

    @property
    def rows(self) -> contrasts.Rows:
        """As discovery takes them."""
        truth, weights, groups = self.validation[:3]
        kind = self.shuffled, self.options.strands == "both", self.may_place
        return contrasts.Rows(self.corpus, truth, weights, groups, *kind)


def prepare(
    sequences: Iterable[Text],
    labels: Iterable[object] | None,
    sample_weight: Iterable[object] | None,
    groups: Iterable[object] | None,
    options: Options,
) -> dict[str, Prepared]:
    """For each label column; the only one has no name. They share all but labels and weights."""
    rng = np.random.default_rng(options.seed)
    texts = alphabets.as_list(sequences)
    columns = outputs.of(len(texts), labels, sample_weight, options)
    truth = next(iter(columns.values())).truth
    options = dataclasses.replace(
        options,
        alphabet=alphabets.choose(texts, options.alphabet),
        loss=options.loss or ("logistic" if truth.classes else "squared"),
    )
    if labels is None and options.alphabet in alphabets.BINARY:
        raise InputError(
            "shuffled bytes look like no real file, so a model would flag every file; "
            "give other files as --negatives, or labels"
        )
    entries = known.read(options.known) if options.known else []
    budget, may_place = Budget.of(options.memory), options.positions is not False
    reading = Reading(labels is not None and _has_placed_gaps(texts, options, columns, budget))
    if options.positions is True:
        reading = Reading(keeps_gaps=alphabets.are_aligned(texts, options.alphabet))
    if reading.keeps_gaps:
        options = dataclasses.replace(options, positions=True)
    corpus = _encode(texts, options.alphabet, reading, budget)
    alphabets.check_training(texts, corpus.lengths, options.alphabet)
    has_classes = truth.classes and labels is not None and len(columns) == 1
    classes = truth.values if has_classes else np.zeros(len(texts), int)
    together = grouping.find(corpus, options.alphabet, classes, groups, least=options.folds or 2)
    runtime.release_memory()
    if labels is None:
        shuffled = (shuffles.keep_words(rng, batch, 2) for batch in corpus.batches())
        corpus = stored.join(itertools.chain(corpus.batches(), shuffled), held=budget.held)
        together = together.repeated(2)  # A shuffle shares its original's composition.
    options = choosing.with_protein_gaps(options, corpus, budget)
    masks = _held_out(rng, corpus, columns, together, options)
    options = choosing.with_signals(rng, options, corpus, _evidence(columns, together.families))
    tasks = len(truth.targets) * max(len(masks), 1)
    parts = hosts.current().announce(choosing.parts(corpus, options, budget, tasks))
    stages = choosing.stages(options, corpus, truth, budget, parts=parts)
    if parts > 1:
        options = choosing.with_length_limit(options, corpus, budget)
    if parts == 1 or options.has_wildcards or stages != ["patterns"]:
        corpus = corpus._replace(tokens=corpus.tokens[:])
    return {
        name: Prepared(
            corpus=corpus,
            reading=reading,
            truth=own.truth,
            weights=own.weights,
            labelled=own.labelled,
            validation=Validation(own.truth, own.given_weights, together, masks),
            options=options,
            l1_ratio=choosing.l1_ratio(options, corpus, own),
            parts=parts,
            stages=stages,
            shuffled=labels is None,
            may_place=may_place,
            known=entries,
        )
        for name, own in columns.items()
    }


def _evidence(columns: Mapping[str, Output], families: np.ndarray) -> signals.Evidence:
    found = [signals.Evidence.of(own.truth, own.weights, families) for own in columns.values()]
    spreads = (own.truth.units[1] for own in columns.values())
    residuals = [own.residuals / spread for own, spread in zip(found, spreads, strict=True)]
    rows = np.unique(np.concatenate([own.rows for own in found]))
    return signals.Evidence(np.vstack(residuals), rows, families)


def _held_out(
    rng: np.random.Generator,
    corpus: Corpus,
    columns: Mapping[str, Output],
    groups: grouping.Groups,
    options: Options,
) -> list[np.ndarray]:
    if options.stability and groups.size < 2:
        raise InputError("--stability resamples groups, and all rows are in one")
    rate, count = options.target_fpr, options.folds
    if not (options.penalty == "auto" or options.asked_stages != ["patterns"] or count or rate):
        return []
    if rate:
        for own in columns.values():
            thresholds.check(rate, own.truth, own.weights, groups.families)
            if thresholds.needs_all_rows(rate, own.truth, own.weights):
                count = count or min(folds.PARTS, groups.size)
    first = next(iter(columns.values()))
    cost = len(corpus.tokens) * len(first.truth.targets)
    cost *= _WILDCARD_COST if options.has_wildcards else 1
    limits: dict[str, Any] = {
        "folds": count,
        "affordable": -(-_SYMBOLS_FOR_ONE_FOLD // cost),
    }
    if len(columns) > 1:
        return folds.shared_masks(rng, columns, groups.numbers, **limits)
    return folds.held_out_masks(rng, first.truth, groups.numbers, first.weights, **limits)


def _encode(texts: Sequence[Text], alphabet: str, reading: Reading, budget: Budget) -> Corpus:
    corpus = stored.join(alphabets.encode_batches(texts, alphabet, reading), held=budget.held)
    if not any(batch.tokens.any() for batch in corpus.batches()):
        raise InputError(f"the sequences hold no known {alphabet} symbol")
    return corpus


def _has_placed_gaps(
    texts: Sequence[Text], options: Options, columns: Mapping[str, Output], budget: Budget
) -> bool:
    """Whether they are an alignment, and `auto` finds that its positions matter."""
    may_place = options.positions == "auto" and not options.is_plain and options.strands != "both"
    if not (may_place and alphabets.are_aligned(texts, options.alphabet)):
        return False
    corpus = _encode(texts, options.alphabet, Reading(keeps_gaps=True), budget)
    return signals.is_positional(corpus, _evidence(columns, np.arange(len(texts))))
