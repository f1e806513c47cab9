"""Rows as a reader hands them on, whatever the format."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from jaxmotif.data.genome.loci import Locus
from jaxmotif.data.places import Places
from jaxmotif.errors import InputError
from jaxmotif.system import files

BATCH = 1 << 22  # characters
ANY_NUMBER = re.compile(rf"{files.NUMBER.pattern}|[+-]?\d+,\d+(?:[eE][+-]?\d+)?")
ID, SEQUENCE, NOTE = range(3)  # the columns of records


class Table(NamedTuple):
    path: files.PathLike
    names: list[str]  # "1", "2", ... where there is no header
    columns: list[Sequence[Any]]
    places: Places
    has_header: bool = False
    separator: str = ""
    notes: str = ""  # for records, what their NOTE column holds: "title", "folder" or "nothing"
    loci: Sequence[Locus] = ()  # for intervals, where the last column's sequences lie


class Record(NamedTuple):
    """A row of a format that says which part is which."""

    id: str
    sequence: str | bytes
    note: str
    file: files.PathLike
    line: int


def of_records(path: files.PathLike, records: Iterator[Record], notes: str) -> Iterator[Table]:
    for batch in files.batches(records, lambda own: len(own.sequence) + files.ROW_COST, BATCH):
        *columns, sources, lines = zip(*batch, strict=True)
        places = Places(sources, lines)
        yield Table(path, ["id", "sequence", notes], list(columns), places, notes=notes)


def join(batches: Sequence[Table]) -> Table:
    pieces = zip(*(batch.columns for batch in batches), strict=True)
    return batches[0]._replace(
        columns=[list(itertools.chain(*column)) for column in pieces],
        places=Places.joined([batch.places for batch in batches]),
    )


def numbers_with_points(table: Table, column: int) -> Sequence[str]:
    """A column with any decimal commas turned into points; a column of text is unchanged."""
    cells = table.columns[column]
    commas = [row for row, cell in enumerate(cells) if "," in cell]
    if not commas or not all(ANY_NUMBER.fullmatch(cells[row]) for row in commas):
        return cells
    grouped = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cells[row]) for row in commas)
    if (grouped and table.separator != ";") or any("." in cell for cell in cells):
        raise InputError(
            f"{table.places[commas[0]]}: the comma in {cells[commas[0]]!r} could mark decimals "
            "or thousands; write numbers with a decimal point and no grouping"
        )
    return [cell.replace(",", ".") for cell in cells]
