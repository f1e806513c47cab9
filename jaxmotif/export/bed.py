"""Sites as BED, with their contributions and p-values; and a drawn background."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.dataset import Dataset
from jaxmotif.data.genome.loci import Locus
from jaxmotif.data.labels import NEGATIVE
from jaxmotif.export import cells
from jaxmotif.model import sites
from jaxmotif.model.chance import Tail, as_listed
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.terms import Term
from jaxmotif.system import files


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
        self._model = dataclasses.replace(
            model,
            patterns=tuple(term for term in patterns if abs(term.weight) >= least),
            motifs=tuple(as_listed(motif, most) for motif in motifs),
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

    def lines(self, data: Dataset) -> Iterator[str]:
        """Blocks of lines. BED's score is the contribution, with 1000 for the largest possible."""
        pairs, names = zip(data.ids, data.loci, strict=True), self._names
        places = [locus or Locus(name or ".", 0, 0) for name, locus in pairs]
        owners = [cells.inert(place.chrom) for place in places]
        anchors = np.array([own.end if own.strand == "-" else own.start for own in places])
        are_minus = np.array([own.strand == "-" for own in places])
        for found in self._model.find_sites(data.sequences, distinct=True):
            found = _in_genome(found, anchors[found.rows], are_minus[found.rows])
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


def background(data: Dataset) -> str:
    """The negatives that were drawn from a genome."""
    drawn = (own for own, label in zip(data.loci, data.labels, strict=True) if label == NEGATIVE)
    rows = [(*own[:3], own.title, 0, own.strand) for own in drawn if own]
    return f"# {files.MARK}\n" + cells.format_tsv(rows)


def _in_genome(found: sites.Sites, anchors: np.ndarray, is_minus: np.ndarray) -> sites.Sites:
    """From where each one's sequence begins, and whether that runs backwards."""
    return found._replace(
        starts=anchors + np.where(is_minus, -found.ends, found.starts),
        ends=anchors + np.where(is_minus, -found.starts, found.ends),
        flipped=found.flipped ^ is_minus,
    )


def _chance(term: Term, alphabet: str) -> float:
    """That equally likely symbols spell a pattern. Text has no such number."""
    symbols = len(alphabets.symbols_of(alphabet))
    return float(symbols) ** -sum(map(bool, term.tokens)) if symbols else np.nan
