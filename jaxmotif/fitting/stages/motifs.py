"""Discovering the motifs, and training a bank on them."""

import functools
import logging
from collections.abc import Callable, Sequence

import numpy as np

from jaxmotif.data.corpus import Corpus
from jaxmotif.fitting import findings
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.model.fitted import BATCH, Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.terms import Matrices
from jaxmotif.motifs import discovery, known, pooling
from jaxmotif.motifs.discovery import Discovery
from jaxmotif.motifs.tiles import LONGEST_TRAINED
from jaxmotif.seql.kernels.columns import NOWHERE, Column
from jaxmotif.system import streams, threads

_USUAL_COUNT = 32

_log = logging.getLogger(__name__)


def discover(columns: Sequence[Prepared]) -> list[Discovery]:
    """For each label column. All get the same matrices."""
    options, masks = columns[0].options, columns[0].validation.masks
    count = _USUAL_COUNT if options.motifs == "auto" else int(options.motifs)
    rows = [own.rows for own in columns]
    found = [discovery.discover(options.seed, own, masks, count=count) for own in rows]
    return pooling.pooled(found, rows, count=count) if len(found) > 1 else found


def named(
    found: list[Discovery], data: Prepared, progress: Callable[[str], None]
) -> list[Discovery]:
    """With the names of known motifs, if those were asked for."""
    if not data.known:
        return found
    progress("naming the motifs; the first use of --known compiles for a minute")
    names = known.named(found[0].motifs, data.known, both_strands=data.options.alphabet == "dna")
    return [
        own._replace(
            motifs=[m._replace(known=n.known) for m, n in zip(own.motifs, names, strict=True)]
        )
        for own in found
    ]


def has_signal(found: Discovery) -> bool:
    return any(motif.p_value <= findings.OTHER_CHANCE for motif in found.motifs)


def fit(
    columns: Sequence[Prepared], found: Sequence[Discovery], progress: Callable[[str], None]
) -> Sequence[Findings | None]:
    """One bank for all label columns, in each fold. The first can go on to learn from every row."""
    data = columns[0]
    weights = [own.weights * (data.corpus.lengths <= LONGEST_TRAINED) for own in columns]
    pairs = zip(weights, columns, strict=True)
    if any(2 * np.count_nonzero(short) < np.count_nonzero(own.weights) for short, own in pairs):
        _log.warning(
            "sequences of over %s symbols are too long to train matrices on, "
            "so motifs add nothing to the score",
            f"{LONGEST_TRAINED:,}",
        )
        return [None] * len(columns)
    has_filters = not data.options.max_patterns
    if not (has_filters or found[0].motifs):
        return [None] * len(columns)
    from jaxmotif.motifs import bank  # It imports optax, which other fits needn't wait for.

    progress("training matrices")
    masks, seed, both = data.validation.masks, data.options.seed, data.options.strands == "both"
    truths = [own.truth for own in columns]
    kind = {"both_strands": both, "may_place": data.may_place}
    training = bank.Training.of(data.corpus, truths, has_filters=has_filters, **kind)

    def model(column: int, motifs: Sequence[Motif], parameters: bank.Parameters) -> Model:
        return findings.model(columns[column], **bank.terms(training, motifs, parameters, column))

    def train(fold: int) -> tuple[bank.Parameters, list[np.ndarray]]:
        rng, motifs = np.random.default_rng([seed, fold]), found[0].by_fold[fold]
        trained = bank.train(rng, training, [own * ~masks[fold] for own in weights], motifs)
        models = (model(column, motifs, trained) for column in range(len(columns)))
        return trained, [findings.scores_of(own, data, masks[fold]) for own in models]

    @functools.cache
    def whole() -> bank.Parameters:
        rng = np.random.default_rng(seed)
        return bank.train(rng, training, weights, found[0].motifs, trained[0])

    def judged(column: int) -> Findings:
        own, motifs = columns[column], found[column].motifs
        scores = own.validation.joined(fold[column] for fold in by_fold)
        is_significant = findings.validation(own, scores).p_value() <= findings.OTHER_CHANCE
        is_significant |= has_signal(found[column])

        def candidates(fold: int, rows: np.ndarray | None) -> list[list[Column]]:
            own_model = model(column, found[0].by_fold[fold], trained[fold])
            return [
                as_columns(own_model, own.corpus if rows is None else own.corpus.take(rows))
            ] * len(own.truth.targets)

        return Findings(
            "motifs", scores, is_significant, lambda: model(column, motifs, whole()), candidates
        )

    trained, by_fold = zip(*threads.each(train, range(len(masks))), strict=True)
    return list(map(judged, range(len(columns))))


def as_columns(model: Model, corpus: Corpus) -> list[Column]:
    """The values of its motifs."""
    if not model.motifs:
        return []
    terms = Matrices(model.motifs, model.features.both_strands)
    rows = np.arange(len(corpus.lengths))
    values = np.vstack(
        [own.toarray() for own in streams.mapped(terms.values, corpus.batches(BATCH))]
    )
    return [Column(NOWHERE, rows, own) for own in values.T.copy()]
