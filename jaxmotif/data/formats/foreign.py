"""Formats that jaxmotif doesn't read, but that would pass for a table or for text."""

import re
from typing import NoReturn

from jaxmotif.data import content
from jaxmotif.data.formats.source import Source
from jaxmotif.errors import InputError

_CONVERT = "convert it to FASTA"
_NEEDS_GENOME = (
    "its sequences are in a genome; get them with `bedtools getfasta -fi GENOME.fa -bed FILE`"
)
_STARTS = {  # name: (how the file starts, the remedy)
    "GenBank": (r"LOCUS {2,}\S", _CONVERT),
    "EMBL or UniProt text": (r"ID {3}\S.*\n[A-Z]{2}\b", _CONVERT),
    "a Clustal alignment": (r"CLUSTAL ", _CONVERT),
    "a Stockholm alignment": (r"# STOCKHOLM", _CONVERT),
    "NEXUS": (r"#NEXUS", _CONVERT),
    "SAM": (r"@(HD|SQ)\t[A-Z]{2}:", "convert it with `samtools fasta`"),
    "VCF": (r"##fileformat=VCF", "it holds variants, not sequences"),
    "GFF or GTF": (r"(#.*\n)*(\S+\t){3}\d+\t\d+\t\S+\t[-+.]\t[012.]\t", _NEEDS_GENOME),
    "a JSON array": (r'\[\s*\{\s*"', "write one object a line"),
}
_INTERVAL = re.compile(r"(\S+)[\t ]+(\d+)[\t ]+(\d+)((?:[\t ]+\S+)*)\s*")


def recognises(source: Source) -> bool:
    return _fault(source) is not None


def refuse(source: Source) -> NoReturn:
    raise InputError(f"{source.path}: {_fault(source)}")


def _fault(source: Source) -> str | None:
    start = "".join(line[:1000] for line in source.head[:100]).lstrip()
    for name, (pattern, remedy) in _STARTS.items():
        if re.match(pattern, start):
            return f"this is {name}; {remedy}"
    return f"this is BED, and {_NEEDS_GENOME}" if _is_bed(source.content[:100]) else None


def _is_bed(lines: list[str]) -> bool:
    """Intervals with no sequence or text beside them, which would make it a table."""
    lines = [line for line in lines if not line.startswith(("track", "browser", "chrom"))]
    rows = [found for line in lines if (found := _INTERVAL.fullmatch(line))]
    if not rows or len(rows) < len(lines) or len({len(line.split()) for line in lines}) > 1:
        return False
    columns = zip(*(line.split() for line in lines), strict=True)
    return (
        all(int(row[2]) < int(row[3]) for row in rows)
        and any(row[1].startswith("chr") or int(row[2]) > 1000 for row in rows)
        and not any(map(content.are_molecules, columns))
    )
