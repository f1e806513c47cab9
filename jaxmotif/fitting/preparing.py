"""Checking a fit's input, and turning it into arrays."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core import losses
from jaxmotif.core.labels import Labels
from jaxmotif.data import alphabets, containers, notations, shuffles, stored
from jaxmotif.data import groups as grouping
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Reading, Text
from jaxmotif.data.corpus import Corpus
from jaxmotif.errors import InputError, LabelError
from jaxmotif.fitting import choosing, folds, signals
from jaxmotif.fitting.options import Options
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
) -> Prepared:
    rng = np.random.default_rng(options.seed)
    texts = alphabets.as_list(sequences)
    truth, given_weights = _labels(len(texts), labels, sample_weight, options)
    weights = labelling.with_class_weights(truth, given_weights, options.class_weight)
    options = dataclasses.replace(
        options,
        alphabet=alphabets.choose(texts, options.alphabet),
        loss=options.loss or ("logistic" if truth.classes else "squared"),
    )
    entries = known.read(options.known) if options.known else []
    budget, may_place = Budget.of(options.memory), options.positions is not False
    reading = Reading(_keeps_gaps(texts, options, truth, weights, budget))
    if reading.keeps_gaps:
        options = dataclasses.replace(options, positions=True)
    corpus = _encode(texts, options.alphabet, reading, budget)
    if options.alphabet in alphabets.MOLECULES:
        notations.check_short(texts, corpus.lengths)
    alphabets.refuse_nucleotides_as_protein(texts, options.alphabet)
    classes = truth.values if truth.classes and labels is not None else np.zeros(len(texts), int)
    together = grouping.find(corpus, options.alphabet, classes, groups, least=options.folds or 2)
    runtime.release_memory()
    if labels is None:
        shuffled = (shuffles.keep_words(rng, batch, 2) for batch in corpus.batches())
        corpus = stored.join(itertools.chain(corpus.batches(), shuffled), held=budget.held)
        together = together.repeated(2)  # A shuffle shares its original's composition.
    options = choosing.with_protein_gaps(options, corpus, budget)
    masks = _held_out(rng, corpus, truth, together.numbers, weights, options)
    evidence = signals.Evidence.of(truth, weights, together.families)
    options = choosing.with_signals(rng, options, corpus, evidence)
    tasks = len(truth.targets) * max(len(masks), 1)
    parts = hosts.current().announce(choosing.parts(corpus, options, budget, tasks))
    stages = choosing.stages(options, truth, budget, parts=parts)
    if parts > 1:
        options = choosing.with_length_limit(options, corpus, budget)
    if parts == 1 or options.has_wildcards or stages != ["patterns"]:
        corpus = corpus._replace(tokens=corpus.tokens[:])
    return Prepared(
        corpus=corpus,
        reading=reading,
        truth=truth,
        weights=weights,
        validation=Validation(truth, given_weights, together, masks),
        options=options,
        l1_ratio=choosing.l1_ratio(options, corpus, truth, weights),
        parts=parts,
        stages=stages,
        shuffled=labels is None,
        may_place=may_place,
        known=entries,
    )


def _labels(
    rows: int,
    labels: Iterable[object] | None,
    sample_weight: Iterable[object] | None,
    options: Options,
) -> tuple[Labels, np.ndarray]:
    """The labels and the given weights. Without labels, those of the rows and of their shuffles."""
    if not rows:
        raise InputError("there are no sequences")
    copies = 1
    if labels is None:
        labels, copies = [labelling.POSITIVE] * rows + [labelling.NEGATIVE] * rows, 2
    loss = losses.of(options.loss).name if options.loss else None
    truth = labelling.interpret(
        labels, loss=loss, positive=options.positive_class, keep_na=options.keep_na
    )
    if len(truth.values) != copies * rows:
        raise InputError(f"there are {len(truth.values)} labels for {rows} sequences")
    if sample_weight is not None:
        sample_weight = containers.rows(sample_weight, "weight") * copies
    weights = labelling.row_weights(truth, sample_weight)
    check_loss(truth, loss)
    if options.asked_stages != ["patterns"] and loss in ("poisson", losses.CUSTOM):
        raise InputError(f"a {loss} loss works with patterns alone; drop --motifs and --stages")
    is_robust = loss in ("huber", losses.CUSTOM)  # Whoever chose those has thought of outliers.
    return (truth if is_robust else labelling.tame(truth, weights)), weights


def check_loss(truth: Labels, loss: str | None) -> None:
    if loss in losses.FOR_CLASSES and not truth.classes:
        raise InputError(f"the {loss} loss needs classes, and these labels are measurements")
    if loss == "poisson" and truth.classes:
        raise InputError("the poisson loss needs counts, and these labels are classes")
    if loss == "poisson" and truth.values.min() < 0:
        raise LabelError(int(truth.values.argmin()), "the poisson loss needs counts from 0")


def _held_out(
    rng: np.random.Generator,
    corpus: Corpus,
    truth: Labels,
    groups: np.ndarray,
    weights: np.ndarray,
    options: Options,
) -> list[np.ndarray]:
    if not (options.penalty == "auto" or options.asked_stages != ["patterns"] or options.folds):
        return []
    cost = len(corpus.tokens) * len(truth.targets)
    cost *= _WILDCARD_COST if options.has_wildcards else 1
    affordable = -(-_SYMBOLS_FOR_ONE_FOLD // cost)
    return folds.held_out_masks(
        rng, truth, groups, weights, folds=options.folds, affordable=affordable
    )


def _encode(texts: Sequence[Text], alphabet: str, reading: Reading, budget: Budget) -> Corpus:
    corpus = stored.join(alphabets.encode_batches(texts, alphabet, reading), held=budget.held)
    if not any(batch.tokens.any() for batch in corpus.batches()):
        raise InputError(f"the sequences hold no known {alphabet} symbol")
    return corpus


def _keeps_gaps(
    texts: Sequence[Text], options: Options, truth: Labels, weights: np.ndarray, budget: Budget
) -> bool:
    """An alignment's gaps hold their places where positions matter."""
    may_place = options.positions == "auto" and not options.is_plain and options.strands != "both"
    if not (may_place or options.positions is True):
        return False
    if not alphabets.are_aligned(texts, options.alphabet):
        return False
    if options.positions is True:
        return True
    if len(texts) != len(weights):  # The shuffles aren't made yet.
        return False
    evidence = signals.Evidence.of(truth, weights, np.arange(len(weights)))
    corpus = _encode(texts, options.alphabet, Reading(keeps_gaps=True), budget)
    return signals.is_positional(corpus, evidence)
