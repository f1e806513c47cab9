"""Variants, from VCF or from pairs of sequences, as two sequences to compare."""

import itertools
import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from jaxmotif.data import reading
from jaxmotif.data.formats.source import Expected, Source
from jaxmotif.data.genome.reference import Genome
from jaxmotif.data.reader import Hints
from jaxmotif.errors import InputError
from jaxmotif.system import files
from jaxmotif.system.files import PathLike

_COLUMNS = ("chrom", "pos", "id", "ref", "alt")
_BASES = re.compile("[ACGT]+")
_MISMATCH, _NO_CHROMOSOME = "REF disagrees with the genome", "the genome has no such chromosome"
_JUDGED, _FEWEST_JUDGED = 1000, 20  # the first alleles, which show whether the genome is right


class Allele(NamedTuple):
    id: str
    chrom: str
    pos: int  # from 1
    ref: str
    alt: str
    place: str  # its file and line
    sequences: tuple[str, ...] = ()  # without it and with it; none if it can't be scored
    note: str = ""  # why not, with any detail after a colon


def from_vcf(path: PathLike, encoding: str | None, genome: Genome, width: int) -> Iterator[Allele]:
    """In another assembly, a quarter of the bases agree by chance. So that is refused outright."""
    alleles = (_in_genome(allele, genome, width) for allele in _listed(path, encoding))
    first = list(itertools.islice(alleles, _JUDGED))
    if first and all(allele.note == _NO_CHROMOSOME for allele in first):
        raise InputError(f"{first[0].place}: {genome.lacks(first[0].chrom)}")
    wrong = [allele for allele in first if allele.note.startswith(_MISMATCH)]
    compared = len(wrong) + sum(not allele.note for allele in first)
    if compared >= _FEWEST_JUDGED and 2 * len(wrong) > compared:
        raise InputError(
            f"{wrong[0].place}: {wrong[0].note}, not {wrong[0].ref}. So do {len(wrong):,} of the "
            f"first {compared:,}; give the assembly that they were called on, with POS from 1"
        )
    return itertools.chain(first, alleles)


def from_pairs(
    path: PathLike, alt: PathLike | None, alphabet: str, encoding: str | None
) -> Iterator[Allele]:
    """From two files in the same order, or from the `ref` and `alt` columns of a table."""
    if alt is None and not os.path.isfile(path):
        raise InputError(f"{path}: a table of pairs must be a file; for VCF, add --genome")

    def rows(source: PathLike, column: str | None) -> Iterator[tuple[str, str, str]]:
        known = {"alphabet": alphabet, "encoding": encoding, "hints": Hints()}
        for data in reading.stream(source, sequence_column=column, **known):  # type: ignore[arg-type]
            yield from zip(data.ids, data.sequences, data.places, strict=True)  # type: ignore[misc]

    sides = (rows(path, None), rows(alt, None)) if alt else (rows(path, "ref"), rows(path, "alt"))
    for first, second in itertools.zip_longest(*sides):
        if not (first and second):
            raise InputError(f"{(first or second)[2]}: the other file has no sequence for this one")
        (name, before, place), after = first, second[1]
        if len(before) == len(after) == 1:
            raise InputError(f"{place}: these are alleles, not sequences; add --genome")
        shared, old, new = _trimmed(before, after)
        yield Allele(name, ".", shared + 1, old, new, place, (before, after))


def _listed(path: PathLike, encoding: str | None) -> Iterator[Allele]:
    """Each allele of each line. htslib would refuse plain gzip, blank lines and short lines."""
    files.check_encoding(encoding)
    with files.opened(path) as file:
        source = Source(path, file, Expected(encoding=encoding))
        if not any(line.strip() for line in source.head):
            raise InputError(f"{path}: the file holds no data")
        top, columns = _header(source.head)
        fields = max(columns) + 1
        for number, line in source.lines():
            if number <= top or line[0] == "#" or not line.strip():
                continue
            cells = [*line.split("\t" if "\t" in line else None, fields)[:fields], "."]
            if len(cells) <= fields or not cells[columns[1]].strip().isdecimal():
                raise InputError(
                    f"{source.place(number)}: this is not VCF, whose lines begin with "
                    "CHROM, POS, ID, REF and ALT, between tabs"
                )
            chrom, pos, name, ref, alts = (cells[at].strip(' "\r\n') for at in columns)
            for alt in alts.split(","):
                yield Allele(name, chrom, int(pos), ref, alt, source.place(number))


def _header(lines: list[str]) -> tuple[int, list[int]]:
    """Its line, and the place of each column; −1 for no ids. Without one, they are VCF's."""
    for number, line in enumerate(lines, 1):
        names = line.lower().lstrip("#").replace('"', "").split()
        if {*_COLUMNS} - {"id"} <= {*names}:
            return number, [names.index(name) if name in names else -1 for name in _COLUMNS]
    return 0, list(range(len(_COLUMNS)))


def _in_genome(allele: Allele, genome: Genome, width: int) -> Allele:
    """The window is centred on the bases that change. Both alleles get its flanks."""
    chrom, begin, ref, alt = allele.chrom, allele.pos - 1, allele.ref.upper(), allele.alt.upper()
    if not genome.name(chrom):
        return allele._replace(note=_NO_CHROMOSOME)
    if not 0 <= begin <= genome.size(chrom) - len(ref):
        return allele._replace(note=f"outside the chromosome: it has {genome.size(chrom)} bases")
    if not (_BASES.fullmatch(ref) and _BASES.fullmatch(alt)):
        return allele._replace(note="REF or ALT is not plain bases")
    shared, old, new = _trimmed(ref, alt)
    if 2 * max(len(old), len(new)) > width:
        return allele._replace(note=f"too long: over half of the window of {width}")
    if (found := genome.bases(chrom, begin, begin + len(ref)).upper()) != ref:
        return allele._replace(note=f"{_MISMATCH}: it has {found}")
    start, end = genome.inside(chrom, begin + shared + len(old) // 2 - width // 2, width)
    window, at = genome.bases(chrom, start, end), begin + shared - start
    return allele._replace(sequences=(window, window[:at] + new + window[at + len(old) :]))


def _trimmed(ref: str, alt: str) -> tuple[int, str, str]:
    """How much both begin with, and what is left of each without that and their common end."""
    first = len(os.path.commonprefix([ref, alt]))
    last = len(os.path.commonprefix([ref[first:][::-1], alt[first:][::-1]]))
    return first, ref[first : len(ref) - last], alt[first : len(alt) - last]
