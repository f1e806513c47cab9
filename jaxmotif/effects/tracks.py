"""A model's score in windows along a genome."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.core.settings import whole
from jaxmotif.data import alphabets, reading
from jaxmotif.data.alphabets import Reading
from jaxmotif.data.corpus import Corpus
from jaxmotif.data.genome import loci
from jaxmotif.data.genome.loci import Locus
from jaxmotif.data.genome.reference import Genome
from jaxmotif.effects import choices
from jaxmotif.errors import InputError, RowError
from jaxmotif.model import windows
from jaxmotif.model.fitted import BATCH, Model
from jaxmotif.model.panel import Panel
from jaxmotif.system import files, streams
from jaxmotif.system.files import PathLike


class Bins(NamedTuple):
    """A run of one chromosome's bins, as BED counts. Each has the score of the window around it."""

    chrom: str
    starts: np.ndarray
    ends: np.ndarray
    scores: np.ndarray


class _Span(NamedTuple):
    bins: Bins  # with no scores yet
    bases: str
    offsets: np.ndarray  # of each bin's window in them
    width: int


def scan(
    model: Model | Panel,
    genome: PathLike | Genome,
    *,
    regions: PathLike | None = None,
    step: int | None = None,
    strand: str = "both",
    output: object | None = None,
    encoding: str | None = None,
) -> Iterator[Bins]:
    """In the genome's order and in constant memory. Windows with no known base are left out.

    Args:
      regions: a BED file, to scan only what its intervals cover.
      step: the size of a bin; by default half of the model's window.
      strand: for a model of one strand, "+", "-", or "both" for the higher score.
    """
    single = choices.output(model, output)
    strands, score = choices.strands(single, strand), single.scorer()
    step = max(single.width // 2, 1) if step is None else step
    if not whole(1).accepts(step):
        raise InputError(f"--step must be a whole number from 1, not {step!r}")
    source = genome if isinstance(genome, Genome) else Genome(genome)
    spans = _spans(source, _covered(source, regions, encoding), single.width, step)

    def scored(batch: list[_Span]) -> list[Bins]:
        corpus = _windows(batch, source)._replace(symbols=single.symbols)
        ends = np.cumsum([len(span.offsets) for span in batch])[:-1]
        scores = np.split(choices.by_strand(score, corpus, strands).max(0), ends)
        return [
            Bins(span.bins.chrom, span.bins.starts[known], span.bins.ends[known], own[known])
            for span, own, known in zip(
                batch, scores, np.split(windows.are_known(corpus), ends), strict=True
            )
            if known.any()
        ]

    def size(span: _Span) -> int:
        return max(len(span.offsets) * span.width, len(span.bases))

    batches = files.batches(spans, size, BATCH // 2)
    return (bins for batch in streams.mapped(scored, batches) for bins in batch)


def _covered(genome: Genome, regions: PathLike | None, encoding: str | None) -> list[Locus]:
    if regions is None:
        return [Locus(chrom, 0, size) for chrom, size in genome.sizes.items()]
    order = {chrom: number for number, chrom in enumerate(genome.sizes)}
    given = reading.intervals(regions, genome, encoding)
    covered = loci.merged(own._replace(chrom=genome.name(own.chrom) or "") for own in given)
    return sorted(covered, key=lambda locus: order[locus.chrom])


def _spans(genome: Genome, covered: Sequence[Locus], width: int, step: int) -> Iterator[_Span]:
    stride = step * max(BATCH // max(width, step), 1)
    for chrom, first, last, *_ in covered:
        own = min(width, genome.sizes[chrom])
        for begin in range(first, last, stride):
            starts = np.arange(begin, min(begin + stride, last), step)
            ends = np.minimum(starts + step, last)
            lefts = ((starts + ends - own) // 2).clip(0, genome.sizes[chrom] - own)
            bases = genome.bases(chrom, int(lefts[0]), int(lefts[-1]) + own)
            yield _Span(Bins(chrom, starts, ends, np.zeros(0)), bases, lefts - lefts[0], own)


def _windows(batch: Sequence[_Span], genome: Genome) -> Corpus:
    try:
        text = alphabets.encode([span.bases for span in batch], "dna", Reading(keeps_gaps=True))
    except RowError as error:
        raise InputError(f"{genome.path}, {batch[error.row].bins.chrom}: {error.fault}") from None
    firsts = [start + span.offsets for span, start in zip(batch, text.starts, strict=False)]
    widths = np.repeat([span.width for span in batch], list(map(len, firsts)))
    return text.cut(np.concatenate(firsts), widths)
