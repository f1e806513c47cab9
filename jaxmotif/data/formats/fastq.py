"""FASTQ."""

import itertools
from collections.abc import Iterator

from jaxmotif.data import table
from jaxmotif.data.formats import fasta
from jaxmotif.data.formats.source import Source
from jaxmotif.data.table import Record, Table
from jaxmotif.errors import InputError


def recognises(source: Source) -> bool:
    first, *others = source.content or [""]
    dividers = "+", "+" + first[1:].rstrip()
    return first[:1] == "@" and any(line.rstrip() in dividers for line in others)


def parse(source: Source) -> Iterator[Table]:
    return table.of_records(source.path, records(source), "title")


def records(source: Source) -> Iterator[Record]:
    """Sequence and qualities may be wrapped, and a quality line may start with `@` or `+`."""
    lines = source.lines_from(source.content[0])
    for start, title in lines:
        if not title.strip():
            continue
        bases = itertools.takewhile(lambda numbered: numbered[1][:1] != "+", lines)
        record = fasta.record(title, "".join(line for _, line in bases), source.path, start)
        missing = len(record.sequence)
        while missing > 0 and (line := next(lines, None)):
            missing -= len(line[1].strip())
        if missing or title[0] != "@":
            raise InputError(
                f"{source.place(start)}: this FASTQ record needs an '@' line "
                "and a quality for each base"
            )
        yield record
