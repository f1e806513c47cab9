"""Formats that jaxmotif doesn't read, but that would pass for a table or for text."""

import re
from typing import NoReturn

from jaxmotif.data.formats.source import Source
from jaxmotif.errors import InputError

_CONVERT = "convert it to FASTA"
_NEEDS_GENOME = "get its sequences with `bedtools getfasta -s -fi GENOME.fa -bed FILE`"
_STARTS = {  # name: (how the file starts, the remedy)
    "GenBank": (r"LOCUS {2,}\S", _CONVERT),
    "EMBL or UniProt text": (r"ID {3}\S.*\n[A-Z]{2}\b", _CONVERT),
    "a Clustal alignment": (r"CLUSTAL ", _CONVERT),
    "a Stockholm alignment": (r"# STOCKHOLM", _CONVERT),
    "NEXUS": (r"#NEXUS", _CONVERT),
    "SAM": (r"@(HD|SQ)\t[A-Z]{2}:", "convert it with `samtools fasta`"),
    "VCF": (r"##fileformat=VCF", "`jaxmotif variants` scores its alleles, given --genome"),
    "GFF or GTF": (r"(#.*\n)*(\S+\t){3}\d+\t\d+\t\S+\t[-+.]\t[012.]\t", _NEEDS_GENOME),
    "a JSON array": (r'\[\s*\{\s*"', "write one object a line"),
}


def recognises(source: Source) -> bool:
    return _fault(source) is not None


def refuse(source: Source) -> NoReturn:
    raise InputError(f"{source.path}: {_fault(source)}")


def _fault(source: Source) -> str | None:
    start = "".join(line[:1000] for line in source.head[:100]).lstrip()
    for name, (pattern, remedy) in _STARTS.items():
        if re.match(pattern, start):
            return f"this is {name}; {remedy}"
    return None
