"""Composition: a dense model of many small terms."""

import logging
from collections.abc import Sequence

import numpy as np

from jaxmotif.core.losses import LOSSES
from jaxmotif.data import alphabets
from jaxmotif.fitting import dense, findings
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.model.fitted import Model
from jaxmotif.system.budget import Budget

_MOST_COUNTS = 30_000_000  # Past so many, it learns from a sample of the rows.
_COUNT_BYTES = 100  # of the budget; each takes about half of that
# Of each kind, for a symbol:
_COUNTS = {"short": 1, "gapped": 4, "pair": 8, "place": 2, "phrase": 2, "piece": 16, "run": 4}
_PEPTIDE, _LONGEST_PLACED = 50, 1000  # symbols

_log = logging.getLogger(__name__)


def kinds(data: Prepared) -> list[str]:
    """The blocks that suit these sequences."""
    alphabet, lengths = data.options.alphabet, data.corpus.lengths
    if alphabet not in alphabets.MOLECULES:
        return [
            "length",
            *{"words": ["phrase", "piece"], "chars": ["run"]}.get(alphabet, ["phrase"]),
        ]
    chosen = ["length", "share", *(["pair"] if alphabet == "protein" else ["short", "gapped"])]
    may_place = data.may_place and data.options.strands != "both"
    if may_place and np.ptp(lengths) == 0 and lengths[0] <= _LONGEST_PLACED:
        chosen.append("place")
    elif alphabet == "protein" and np.median(lengths) <= _PEPTIDE:
        chosen += ["count", "end"] if may_place else ["count"]
    return chosen


def fit(data: Prepared, name: str, blocks: Sequence[str]) -> Findings | None:
    """None if no term varies. Classes are balanced, so that a rare one shapes the weights too."""
    truth, masks, rows = data.truth, data.validation.masks, _sample(data, name, blocks)
    corpus = data.corpus if len(rows) == len(data.weights) else data.corpus.take(rows)
    both_strands = data.options.strands == "both"
    design = dense.design(corpus, blocks, len(truth.targets), both_strands=both_strands)
    held_out = [mask[rows] for mask in masks]
    if design is None or not all(0 < own.sum() < len(own) for own in held_out):
        return None
    (centre, spread), weights = truth.units, truth.balanced(data.weights)[rows]
    targets = (truth.targets[:, rows] - centre) / spread
    loss = LOSSES["logistic" if truth.classes else "squared"]
    penalty, folds = dense.tune(design, targets, weights, held_out, loss)

    def model(fitted: dense.Fitted) -> Model:
        terms, intercepts = fitted.terms(spread)
        return findings.model(
            data, composition=terms, intercepts=tuple((centre + intercepts).tolist())
        )

    def fit_all() -> Model:
        start = folds[0]._replace(design=design.leaning(targets, weights))
        return model(dense.fit(start, targets, weights, loss, penalty))

    pairs = zip(folds, masks, strict=True)
    scores = data.validation.joined(
        findings.scores_of(model(own), data, mask) for own, mask in pairs
    )
    p_value = findings.validation(data, scores).p_value()
    return Findings(name, scores, p_value <= findings.OTHER_CHANCE / 3, fit_all)


def _sample(data: Prepared, name: str, blocks: Sequence[str]) -> np.ndarray:
    rows = np.random.default_rng(data.options.seed).permutation(np.flatnonzero(data.weights))
    counts = data.corpus.lengths[rows].cumsum() * max(sum(_COUNTS.get(own, 0) for own in blocks), 2)
    affordable = Budget.of(data.options.memory).total / _COUNT_BYTES
    if affordable < min(counts[-1], _MOST_COUNTS):
        _log.warning("%s learns from a sample of the rows, to stay within --memory", name)
    return np.sort(rows[: 1 + np.searchsorted(counts, min(affordable, _MOST_COUNTS))])
