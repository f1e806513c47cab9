"""Rows of cells to a table: finding the header, and checking that no row is out of shape."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from jaxmotif.data import table
from jaxmotif.data.formats import headers
from jaxmotif.data.formats.headers import TITLE_ROWS, Row
from jaxmotif.data.formats.source import Source
from jaxmotif.data.places import Places
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError
from jaxmotif.system import files

SAMPLE = 200  # rows that decide the form


def parse(rows: Iterator[Row], source: Source, separator: str = "") -> Iterator[Table]:
    """The rows below the header, or all but leading comments if there is none."""
    top = files.take(itertools.islice(rows, SAMPLE), _size, table.BATCH, least=2 * TITLE_ROWS)
    if not top:
        raise InputError(f"{source.path}: the file holds no data")
    width = Counter(len(cells) for _, cells in top[::-1]).most_common(1)[0][0]
    if (found := headers.find(top, width, source)) is None:
        top = top[headers.count_comments(top, width) :]
        names, body = [str(number + 1) for number in range(width)], itertools.chain(top, rows)
    else:
        at, names = found
        below = itertools.chain(top[at + 1 :], rows)
        # Joined files repeat the header.
        body = itertools.chain(row for row in below if row[1] != top[at][1])
    return under(
        names, body, source, has_header=found is not None, separator=separator, least=width
    )


def under(
    names: list[str],
    rows: Iterator[Row],
    source: Source,
    *,
    has_header: bool,
    separator: str = "",
    least: int = 0,
) -> Iterator[Table]:
    """Batches of the rows, which have at least `least` cells. Blank columns are left out."""
    if not (batch := files.take(rows, _size, table.BATCH, least=2 * TITLE_ROWS)):
        raise InputError(f"{source.path}: the file holds a header and no data")
    kept = None
    while batch:
        following = files.take(rows, _size, table.BATCH)
        _check_shapes(batch, source, least, len(names), is_last=not following)
        columns = list(itertools.zip_longest(names, *(cells for _, cells in batch), fillvalue=""))
        kept = kept or [j for j, own in enumerate(columns) if any(own[not has_header :])] or [0]
        yield Table(
            source.path,
            [columns[j][0] for j in kept],
            [columns[j][1:] for j in kept],
            Places([source.path] * len(batch), [line for line, _ in batch]),
            has_header,
            separator,
        )
        batch = following


def as_text(value: object) -> str:
    """A typed cell, as it would be typed. Spreadsheets store 1 as 1.0."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return "" if value is None else str(value).strip(files.BLANKS)


def _size(row: Row) -> int:
    return sum(map(len, row[1])) + files.ROW_COST * len(row[1])


def _check_shapes(
    rows: Sequence[Row], source: Source, least: int, most: int, *, is_last: bool
) -> None:
    for line, cells in rows:
        if any(cells[most:]) or len(cells) < least:
            raise InputError(
                f"{source.place(line)}: {len(cells)} fields where the table has {most}; "
                "fill the row, or quote text that holds the separator"
            )
    line, cells = rows[-1]
    if is_last and cells[0].rstrip(":") in ("Total", "TOTAL", "Sum") and headers.has_number(cells):
        raise InputError(f"{source.place(line)}: this looks like a row of totals; remove it")
