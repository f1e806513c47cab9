"""Sites as BED lines: id, start, end, name, score, strand, contribution, any class, p-value."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.alphabets import Text
from jaxmotif.export import cells
from jaxmotif.model import sites
from jaxmotif.model.chance import Tail
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.terms import Term

_USUAL_P_VALUE = 1e-4


class Track:
    """The sites of some of a model's patterns and motifs.

    Args:
      least: the smallest contribution to list, either way.
      most: the largest p-value. By default a motif's own threshold holds, and 1e-4 where it can.
    """

    def __init__(
        self,
        model: Model,
        patterns: Sequence[Term],
        motifs: Sequence[Motif],
        *,
        least: float,
        most: float | None,
    ):
        self._least, self._most = least, most
        self._tails = [Tail.of(motif) for motif in motifs]
        pairs = zip(motifs, self._tails, strict=True)
        self._model = dataclasses.replace(
            model,
            patterns=tuple(term for term in patterns if abs(term.weight) >= least),
            motifs=tuple(m._replace(threshold=_threshold(m, tail, most)) for m, tail in pairs),
            filters=(),
            composition=(),
        )
        terms = self._model.patterns
        labels = [*(term.label for term in terms), *map(model.marked_by, motifs)]
        marked = [motif.weights[model.output(model.marked_by(motif))] for motif in motifs]
        self._weights = np.array([*(term.weight for term in terms), *marked])
        peaks = np.concatenate([kind.peaks() for kind in self._model.kinds()])
        self._largest = abs(self._weights * peaks).max(initial=1e-300)
        self._chances = np.array([*(_chance(t, model.alphabet) for t in terms), *[1] * len(motifs)])
        self._names = [cells.inert(name) for name in self._model.feature_names()]
        many = len(model.classes) > 2
        self._classes = [f"\t{cells.inert(str(label))}" if many else "" for label in labels]

    def lines(self, ids: Sequence[str], sequences: Sequence[Text]) -> Iterator[str]:
        """Blocks of lines. BED's score is the contribution, with 1000 for the largest possible."""
        owners, names = [cells.inert(name or ".") for name in ids], self._names
        for found in self._model.find_sites(sequences, distinct=True):
            contributions = self._weights[found.features] * found.values + 0.0
            scores = np.rint(1000 * np.minimum(abs(contributions) / self._largest, 1)).astype(int)
            p_values = self._p_values(found)
            shown = (abs(contributions) >= self._least) & ~(p_values > (self._most or 1))
            fields = (*found[:5], scores, contributions, p_values)
            yield "".join(
                f"{owners[row]}\t{start}\t{end}\t{names[term]}\t{score}\t"
                f"{'+-'[flipped]}\t{value:.6g}{self._classes[term]}\t{p_value:.3g}\n"
                for row, start, end, flipped, term, score, value, p_value in zip(
                    *(field[shown].tolist() for field in fields), strict=True
                )
            )

    def _p_values(self, found: sites.Sites) -> np.ndarray:
        p_values = self._chances[found.features].astype(float)
        for number, tail in enumerate(self._tails, len(self._model.patterns)):
            own = found.features == number
            p_values[own] = tail.p_value(found.matches[own])
        return p_values


def _threshold(motif: Motif, tail: Tail, most: float | None) -> float:
    if most is not None:
        return tail.threshold(most)
    if motif.window:  # Chance has only a few places to try.
        return motif.threshold
    best = motif.bias + np.max(motif.matrix, axis=1).sum()
    return max(motif.threshold, min(tail.threshold(_USUAL_P_VALUE), best))


def _chance(term: Term, alphabet: str) -> float:
    """That equally likely symbols spell a pattern. Text has no such number."""
    symbols = len(alphabets.encode([], alphabet).symbols)
    return float(symbols) ** -sum(map(bool, term.tokens)) if symbols else np.nan
