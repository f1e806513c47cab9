"""A table of intervals to windows of a genome, and their sequences."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jaxmotif.data import columns, content
from jaxmotif.data import table as tables
from jaxmotif.data.genome.loci import Locus
from jaxmotif.data.genome.reference import Genome
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError
from jaxmotif.system import files

NAMES = {
    "chrom": {"chrom", "chr", "chromosome", "seqnames", "contig"},
    "start": {"start", "chromstart"},
    "end": {"end", "chromend", "stop"},
    "strand": {"strand"},
    "peak": {"peak"},
}
GIVEN = "given"  # as a width
USUAL_WIDTH = 100
_POINT, _WIDEST_USUAL = 20, 1000  # bases
_BED = ["chrom", "start", "end", "name", "score", "strand"]
_PEAK = [*_BED, "signalValue", "pValue", "qValue", "peak"]
_WITH_BLOCKS = (12, 15)  # columns of BED12 and gappedPeak, where the tenth is no summit

_log = logging.getLogger(__name__)


class Interval(NamedTuple):
    locus: Locus
    summit: int | None


class Cutter:
    """Cuts windows of one width. The first table settles a width that is `auto`."""

    def __init__(self, genome: Genome, width: int | str):
        self.genome, self.width = genome, width

    def with_sequences(self, table: Table) -> Iterator[Table]:
        """In batches, each with its loci, and with the sequences as a last column."""
        table = named(table)
        found = intervals(table, self.genome)
        if self.width == "auto":
            self.width = _usual_width(found)
        rest, first = map(self._window, found), 0
        for loci in files.batches(rest, lambda locus: locus.end - locus.start, tables.BATCH):
            rows = slice(first, first := first + len(loci))
            sequences = [sequence(self.genome, locus) for locus in loci]
            yield table._replace(
                names=[*table.names, "bases"],
                columns=[*(column[rows] for column in table.columns), sequences],
                places=table.places[rows],
                loci=loci,
            )

    def _window(self, interval: Interval) -> Locus:
        locus, summit = interval
        if isinstance(self.width, str):
            return locus
        twice_middle = locus.start + locus.end if summit is None else 2 * summit + 1
        # A summit has the same place in the sequence on either strand.
        start = (twice_middle - self.width + (locus.strand == "-")) // 2
        span = self.genome.inside(locus.chrom, start, self.width)
        return Locus(locus.chrom, *span, locus.strand, peak=(locus.start, locus.end))


def sequence(genome: Genome, locus: Locus) -> str:
    bases = genome.bases(*locus[:3])
    if locus.strand != "-":
        return bases
    from Bio.Seq import reverse_complement  # of text, with its case and its ambiguous bases

    return str(reverse_complement(bases))


def holds_intervals(table: Table) -> bool:
    if table.notes or len(table.columns) < 3:
        return False
    if table.has_header:
        return all(columns.matching(table, NAMES[role]) for role in _BED[:3])
    return all(_whole(cells[0]) is not None for cells in table.columns[1:3])


def named(table: Table) -> Table:
    """A table without a header gets the names of BED or narrowPeak."""
    if table.has_header:
        return table
    usual = _BED if len(table.names) in _WITH_BLOCKS else _PEAK
    names = [*usual[: len(table.names)], *table.names[len(usual) :]]
    if len(names) > 5 and table.columns[5][0] not in ("+", "-", "."):
        names[5:] = table.names[5:]
    return table._replace(names=names)


def coordinates(table: Table) -> set[int]:
    """The columns that say where a row lies."""
    return {column for names in NAMES.values() for column in columns.matching(table, names)}


def guess_labels(table: Table) -> int | None:
    """Of BED's own columns: the fourth, if it holds classes or a bedGraph's values."""
    cells = table.columns[3] if len(table.columns) > 4 else []
    are_values = content.are_numbers(cells) and any(_whole(cell) is None for cell in cells)
    return 3 if are_values or (content.are_classes(cells) and len(set(cells)) > 1) else None


def intervals(table: Table, genome: Genome) -> list[Interval]:
    """Checked against the genome. One that merely overhangs an end is trimmed."""
    found = {role: columns.matching(table, names) for role, names in NAMES.items()}
    cells = [table.columns[own[0]] if own else [""] * len(table.places) for own in found.values()]
    checked, trimmed = [], []
    for place, chrom, first, last, strand, peak in zip(table.places, *cells, strict=True):
        start, end = _whole(first), _whole(last)
        if start is None or end is None or not 0 <= start <= end:
            raise InputError(f"{place}: {first!r} to {last!r} is no interval; BED counts from 0")
        if strand not in ("+", "-", ".", "*", ""):
            raise InputError(f"{place}: the strand is {strand!r}, and must be +, - or .")
        if not genome.name(chrom):
            raise InputError(f"{place}: {genome.lacks(chrom)}")
        offset, size = _whole(peak), genome.size(chrom)
        summit = None if offset is None or offset < 0 else start + offset
        if summit is not None and summit > end:
            raise InputError(
                f"{place}: the summit, {peak} from the start, lies past the peak's end"
            )
        if end > size and (summit or (start + end) // 2) >= size:
            raise InputError(
                f"{place}: {chrom}:{start}-{end} lies past the end, as {chrom} has {size:,} bases "
                f"in {genome.path}; give the assembly that these places refer to"
            )
        if end > size:
            trimmed.append(place)
        strand = strand if strand in ("+", "-") else "."
        checked.append(Interval(Locus(chrom, start, min(end, size), strand), summit))
    if trimmed:
        _log.warning("%s: trimmed at the chromosome's end; %d in all", trimmed[0], len(trimmed))
    return checked


def _usual_width(found: Sequence[Interval]) -> int:
    """Around summits or points, the usual one. Other intervals keep their median length."""
    median = statistics.median_low(locus.end - locus.start for locus, _ in found)
    if median < _POINT or any(summit is not None for _, summit in found):
        return USUAL_WIDTH
    return min(median, _WIDEST_USUAL)


def _whole(cell: str) -> int | None:
    """R writes 100000 as 1e+05."""
    if not files.NUMBER.fullmatch(cell):
        return None
    return int(number) if (number := float(cell)).is_integer() else None
