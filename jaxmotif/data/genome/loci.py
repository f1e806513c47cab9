"""Where in a genome a sequence lies."""

import itertools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

_TITLE = re.compile(r"(?:.*::)?(\S+):(\d+)-(\d+)(?:\(([-+.]?)\))?")
_LONGEST_CHAIN, _LEAST_CHAIN = 0.05, 20  # as a share of the rows, and in rows


class Locus(NamedTuple):
    """From 0, with an exclusive end, as in BED."""

    chrom: str
    start: int
    end: int
    strand: str = "."
    peak: tuple[int, int] | None = None  # the interval that this window was cut from

    @property
    def title(self) -> str:
        return f"{self.chrom}:{self.start}-{self.end}"

    @property
    def extent(self) -> "Locus":
        """The window and its peak together."""
        start, end = self.peak or (self.start, self.end)
        return Locus(self.chrom, min(start, self.start), max(end, self.end))

    def position(self, offset: int) -> int:
        """Of a base of its sequence, from 1, as in VCF."""
        return self.end - offset if self.strand == "-" else self.start + offset + 1


def from_title(title: str, length: int) -> Locus | None:
    """As bedtools writes it, or samtools, which counts from 1. The length tells them apart."""
    if not (found := _TITLE.fullmatch(title)):
        return None
    start, end = int(found[2]), int(found[3])
    if length - (end - start) not in (0, 1) or length > end:
        return None
    return Locus(found[1], end - length, end, found[4] or ".")


def merged(loci: Iterable[Locus]) -> list[Locus]:
    """What they cover, in order and without overlaps."""
    covered: list[Locus] = []
    for chrom, start, end in sorted(locus[:3] for locus in loci):
        if covered and covered[-1].chrom == chrom and start <= covered[-1].end:
            covered[-1] = Locus(chrom, covered[-1].start, max(end, covered[-1].end))
        else:
            covered.append(Locus(chrom, start, end))
    return covered


def overlap_groups(loci: Sequence[Locus | None]) -> list[str] | None:
    """A group for each row, shared by those that overlap. None if no rows do.

    Windows that tile a chromosome would all be one group, so a long chain is cut into stretches.
    """
    groups, longest = np.arange(len(loci)), max(_LONGEST_CHAIN * len(loci), _LEAST_CHAIN)
    ordered = sorted((locus.extent[:3], row) for row, locus in enumerate(loci) if locus)
    for _, own in itertools.groupby(ordered, lambda entry: entry[0][0]):
        reach = first = size = 0
        for (_, start, end), row in own:
            if start >= reach or size >= longest:
                first, size = row, 0
            groups[row], size, reach = first, size + 1, max(reach, end)
    return None if np.array_equal(groups, np.arange(len(loci))) else list(map(str, groups))
