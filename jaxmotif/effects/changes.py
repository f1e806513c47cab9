"""What a variant does to a score, and to a motif."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.corpus import Corpus, flipped, joined
from jaxmotif.data.genome.reference import Genome
from jaxmotif.effects import alleles, choices
from jaxmotif.effects.alleles import Allele
from jaxmotif.errors import InputError, RowError
from jaxmotif.model import chance, terms
from jaxmotif.model.fitted import BATCH, Model
from jaxmotif.model.panel import Panel
from jaxmotif.system import files, streams
from jaxmotif.system.files import PathLike

_NOTABLE = 0.5  # the least change of a site's log-odds that is named


class Effect(NamedTuple):
    """Of one allele on one score. The scores are nan where the note says why."""

    id: str
    chrom: str
    pos: int
    ref: str
    alt: str
    delta: float = math.nan  # alt_score − ref_score
    ref_score: float = math.nan
    alt_score: float = math.nan
    strand: str = "."  # the one that was scored, if they differ
    motif: str = ""
    change: str = ""  # made, broken, stronger or weaker
    note: str = ""
    output: str = ""


def variants(
    model: Model | Panel,
    path: PathLike,
    *,
    genome: PathLike | None = None,
    alt: PathLike | None = None,
    strand: str = "both",
    output: object | None = None,
    encoding: str | None = None,
) -> Iterator[Effect]:
    """The effect of each allele on each score, in the file's order and in constant memory.

    Args:
      path: VCF, with a `genome`. Or else sequences, which `alt` holds again with their changes;
        or a table of such pairs, with the columns `ref` and `alt`.
      strand: for a model of one strand, "+", "-", or "both" for the one that scores higher.
    """
    models = choices.outputs(model, output)
    first = next(iter(models.values()))
    if genome is None:
        listed = alleles.from_pairs(path, alt, first.alphabet, encoding)
        judges = {name: _Judge(own, "+") for name, own in models.items()}
    elif alt is None:
        judges = {name: _Judge(own, choices.strands(own, strand)) for name, own in models.items()}
        listed = alleles.from_vcf(path, encoding, Genome(genome), first.width)
    else:
        raise InputError("give --genome for VCF, or --alt for sequences, but not both")

    def effects(batch: list[Allele]) -> list[Effect]:
        corpus = _encoded([allele for allele in batch if allele.sequences], first)
        found = {name: judge.verdicts(corpus) for name, judge in judges.items()}
        return [
            Effect._make((*allele[:5], *next(own), "", name))
            if allele.sequences
            else Effect(*allele[:5], note=allele.note, output=name)
            for allele in batch
            for name, own in found.items()
        ]

    def size(allele: Allele) -> int:
        return sum(map(len, allele.sequences)) + 4 * files.ROW_COST

    batches = files.batches(listed, size, BATCH)
    return (effect for batch in streams.mapped(effects, batches) for effect in batch)


def _encoded(batch: Sequence[Allele], model: Model) -> Corpus:
    """Each allele's two sequences, in turn."""
    texts = [text for allele in batch for text in allele.sequences]
    try:
        alphabets.refuse_nucleotides_as_protein(texts, model.alphabet)
        return alphabets.encode(texts, model.alphabet, model.reading)
    except RowError as error:
        raise InputError(f"{batch[error.row // 2].place}: {error.fault}") from None


class _Judge:
    """For a model with one score."""

    def __init__(self, model: Model, strands: str):
        self._score, self._strands = model.scorer(), strands
        self._shown = "." if model.features.both_strands else strands
        self._motifs = [chance.as_listed(motif) for motif in model.shown_motifs()]
        bare = dataclasses.replace(model, patterns=(), filters=(), composition=())
        self._kinds = dataclasses.replace(bare, motifs=tuple(self._motifs)).kinds()[1:]
        self._names = [
            f"{motif.name} ({motif.known[0].name})" if motif.known else motif.name
            for motif in self._motifs
        ]

    def verdicts(self, corpus: Corpus) -> Iterator[tuple]:
        """For each pair of rows, the fields of its Effect from `delta` to `change`."""
        pairs = np.arange(len(corpus.lengths) // 2)
        if not len(pairs):
            return iter(())
        scores = choices.by_strand(self._score, corpus, self._strands).reshape(-1, len(pairs), 2)
        best = scores.max(2).argmax(0)
        before, after = scores[best, pairs].T
        if self._strands != "+":
            is_flipped = np.repeat(np.array(list(self._strands))[best] == "-", 2)
            rows = np.arange(len(is_flipped))
            both = joined([corpus, flipped(corpus)])
            corpus = both.take(np.where(is_flipped, 2 * len(rows) - 1 - rows, rows))
        strands = [self._shown[own] for own in best.tolist()]
        numbers = (own.tolist() for own in (after - before, before, after))
        return zip(*numbers, strands, *self._motif_changes(corpus), strict=True)

    def _motif_changes(self, corpus: Corpus) -> tuple[list[str], list[str]]:
        """For each pair, the motif whose sites change most, and how. Other sites cancel."""
        pairs = np.arange(len(corpus.lengths) // 2)
        if not self._motifs:
            return [""] * len(pairs), [""] * len(pairs)
        counts, strengths = np.zeros((2, len(pairs), len(self._motifs)))
        floors = np.array([motif.threshold - _NOTABLE for motif in self._motifs])
        for found in terms.all_sites(self._kinds, corpus, distinct=True):
            cells, signs = (found.rows // 2, found.features), 2 * (found.rows % 2) - 1
            np.add.at(counts, cells, signs)
            np.add.at(strengths, cells, signs * (found.matches - floors[found.features] + 1e-3))
        most = abs(strengths).argmax(1)
        count, strength = counts[pairs, most], strengths[pairs, most]
        cases = [abs(strength) < _NOTABLE, count > 0, count < 0, strength > 0]
        changes = np.select(cases, ["", "made", "broken", "stronger"], "weaker")
        return np.where(cases[0], "", np.array(self._names)[most]).tolist(), changes.tolist()
