"""What mere length, or the shares of the symbols, explain. No pattern should take that credit."""

from typing import Any, NamedTuple

import numpy as np

from jaxmotif.core import metrics
from jaxmotif.data import alphabets
from jaxmotif.fitting import findings, mixing
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.fitting.stages import composition
from jaxmotif.model.composition import count_words

_DOMINANT = 0.5  # of the loss
_NEARLY = 0.8  # of what the patterns explain
_AS_GOOD = 0.9  # of what length and shares explain together


class Makeup(NamedTuple):
    findings: Findings
    explained: float  # its share of the held-out loss

    def offsets(self, data: Prepared) -> np.ndarray:
        """[outputs, rows or 1] what the patterns add to. A lesser part would only hinder them."""
        if self.explained < _DOMINANT:
            return np.zeros((len(data.truth.targets), 1))
        scores = findings.scores_of(self.findings.fit_all(), data, np.ones(len(data.weights), bool))
        calibrated = mixing.calibration(self.findings.scores, data).apply(scores[None])
        return calibrated - data.truth.units[0]

    def goes_before(self, patterns: Findings, data: Prepared) -> bool:
        return self.explained >= min(_DOMINANT, _NEARLY * mixing.explained(patterns.scores, data))

    def record(self, data: Prepared) -> dict[str, Any]:
        score = findings.validation(data, self.findings.scores).lead()
        return _figures(data, self.findings.name) | {"score": score}


def fit(data: Prepared) -> Makeup | None:
    """Length alone, if that does as well. None if neither has a signal."""
    tried = [composition.fit(data, "length", ["length"])]
    if data.options.alphabet in alphabets.MOLECULES:
        tried.append(composition.fit(data, "symbol shares", ["length", "share"]))
    found = [
        Makeup(own, mixing.explained(own.scores, data)) for own in tried if own and own.has_signal
    ]
    if not found:
        return None
    return found[0] if found[0].explained >= _AS_GOOD * found[-1].explained else found[-1]


def _figures(data: Prepared, name: str) -> dict[str, Any]:
    """The one quantity that says most, and its mean in each class, or in the low and high half."""
    truth, weights, lengths = data.truth, data.validation.weights, data.corpus.lengths
    quantities = {"length": lengths.astype(float)}
    if name != "length":
        counts, words = count_words(data.corpus, (0,))
        symbols = [data.corpus.symbols[token - 1] for token in words[:, 0]]
        quantities = dict(zip(symbols, counts.toarray().T / np.maximum(lengths, 1), strict=True))
        if data.options.alphabet != "protein":
            quantities["GC"] = np.add(*(quantities.get(base, 0 * lengths) for base in "GC"))

    def strength(quantity: str) -> float:
        return max(
            abs(metrics.pearson(quantities[quantity], own, weights) or 0) for own in truth.targets
        )

    best = max(quantities, key=strength)
    sides = truth.values if truth.classes else (truth.values > np.median(truth.values)).astype(int)
    totals, sizes = (np.bincount(sides, own, 2) for own in (weights * quantities[best], weights))
    return {"quantity": best, "means": (totals / np.maximum(sizes, 1e-300)).tolist()}
