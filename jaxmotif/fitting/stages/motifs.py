"""Discovering the motifs, and training a bank on them."""

import logging
from collections.abc import Callable

import numpy as np

from jaxmotif.fitting import findings
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.model.fitted import Model
from jaxmotif.motifs import discovery, known
from jaxmotif.motifs.discovery import Discovery
from jaxmotif.system import threads

_USUAL_COUNT = 32
_LONGEST = 20_000  # symbols of a row; a batch of the bank holds several whole ones

_log = logging.getLogger(__name__)


def discover(data: Prepared, progress: Callable[[str], None]) -> Discovery:
    options = data.options
    progress("looking for motifs")
    count = _USUAL_COUNT if options.motifs == "auto" else int(options.motifs)
    found = discovery.discover(options.seed, data.rows, data.validation.masks, count=count)
    if not data.known:
        return found
    progress("naming the motifs; the first use of --known compiles for a minute")
    named = known.named(found.motifs, data.known, both_strands=options.alphabet == "dna")
    return found._replace(motifs=named)


def has_signal(found: Discovery) -> bool:
    return any(motif.p_value <= findings.OTHER_CHANCE for motif in found.motifs)


def fit(data: Prepared, found: Discovery, progress: Callable[[str], None]) -> Findings | None:
    """A bank for each fold. The first can then go on to learn from every row."""
    if data.corpus.lengths.max() > _LONGEST:
        _log.warning(
            "sequences of over %s symbols are too long to train matrices on, "
            "so motifs add nothing to the score",
            f"{_LONGEST:,}",
        )
        return None
    from jaxmotif.motifs import bank  # It imports optax, which other fits needn't wait for.

    progress("training matrices")
    masks, seed, both = data.validation.masks, data.options.seed, data.options.strands == "both"
    training = bank.Training.of(
        data.corpus, data.truth, both_strands=both, may_place=data.may_place
    )

    def train(fold: int) -> tuple[bank.Parameters, np.ndarray]:
        rng, motifs = np.random.default_rng([seed, fold]), found.by_fold[fold]
        trained = bank.train(rng, training, data.weights * ~masks[fold], motifs)
        model = findings.model(data, **bank.terms(training, motifs, trained))
        return trained, findings.scores_of(model, data, masks[fold])

    def fit_all() -> Model:
        rng = np.random.default_rng(seed)
        whole = bank.train(rng, training, data.weights, found.motifs, trained[0])
        return findings.model(data, **bank.terms(training, found.motifs, whole))

    trained, by_fold = zip(*threads.each(train, range(len(masks))), strict=True)
    scores = data.validation.joined(by_fold)
    p_value = findings.validation(data, scores).p_value()
    return Findings(
        "motifs", scores, has_signal(found) or p_value <= findings.OTHER_CHANCE, fit_all
    )
