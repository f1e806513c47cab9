"""A file or folder to batches of rows. Content decides the format, not the name."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxmotif.data.formats import (
    bed,
    delimited,
    dumps,
    fasta,
    fastq,
    folders,
    foreign,
    json_lines,
    spreadsheets,
)
from jaxmotif.data.formats.source import Expected, Source
from jaxmotif.data.table import Table
from jaxmotif.system import files


class Format(NamedTuple):
    recognises: Callable[[Source], bool]
    parse: Callable[[Source], Iterator[Table]]


# The first that recognises a file reads it.
FORMATS = (
    Format(spreadsheets.recognises, spreadsheets.parse),
    Format(dumps.recognises, dumps.parse),
    Format(fastq.recognises, fastq.parse),
    Format(fasta.recognises, fasta.parse),
    Format(json_lines.recognises, json_lines.parse),
    Format(foreign.recognises, foreign.refuse),
    Format(bed.recognises, bed.parse),
    Format(lambda source: True, delimited.parse),
)


def read(path: files.PathLike, expected: Expected) -> Iterator[Table]:
    """At least one batch, each with at least one row."""
    if str(path) != "-" and Path(path).is_dir():
        yield from folders.parse(Path(path), expected)
        return
    with files.opened(path) as file:
        source = Source(path, file, expected)
        yield from next(form for form in FORMATS if form.recognises(source)).parse(source)
