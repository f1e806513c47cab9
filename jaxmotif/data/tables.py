"""Lines of text to a table: finding the separator, the title and the header."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from jaxmotif.data import files
from jaxmotif.data.files import NUMBER, PathLike
from jaxmotif.errors import InputError

_SAMPLE = 200  # lines that decide the form
_TITLE_ROWS = 10
_BATCH = 1 << 22  # characters
_ANY_NUMBER = re.compile(rf"{NUMBER.pattern}|[+-]?\d+,\d+(?:[eE][+-]?\d+)?")
_SEQUENCE_KINDS = (
    re.compile(r"[ACGTUNacgtun]+"),
    re.compile(r"[A-Z]{2,}"),
    re.compile(r"[0-9A-Fa-f? ]{16,}"),
)

Row = tuple[int, list[str]]  # line number, cells


class Table(NamedTuple):
    path: PathLike
    names: list[str]  # "1", "2", ... where there is no header
    columns: list[Sequence[str]]
    lines: Sequence[int]
    separator: str
    has_header: bool

    def place(self, row: int) -> str:
        return f"{self.path}, line {self.lines[row]}"


def parse(
    path: PathLike, lines: Iterator[str], *, names: Collection[str], labels: Collection[str] | None
) -> Iterator[Table]:
    """Reads delimited text, `label sequence` lines, or one sequence a line, in batches of rows.

    Args:
      names: column names, in lower case, that mark a row as the header.
      labels: None if the table must hold labels; otherwise those that it may hold.
    """
    csv.field_size_limit(2**31 - 1)
    head = files.take(lines, len, _BATCH, least=2 * _TITLE_ROWS)
    separator = _separator(head, names, labels)
    later = _split(path, itertools.chain(head, lines), separator)
    rows = files.take(later, _size, _BATCH, least=2 * _TITLE_ROWS)
    if not rows:
        raise InputError(f"{path}: the file holds no data")
    width = Counter(len(cells) for _, cells in rows[:_SAMPLE][::-1]).most_common(1)[0][0]
    at = _find_header(rows[:_SAMPLE], width, names)
    if at is None:
        rows = list(itertools.dropwhile(lambda row: _is_comment(row, width), rows))
        header = [str(number + 1) for number in range(width)]
    else:
        header, rows = rows[at][1], rows[at + 1 :]
    if not rows:
        raise InputError(f"{path}: the file holds a header and no data")
    kept = None
    while rows:
        _check_widths(path, rows, len(header), min(width, len(header)))
        following = files.take(later, _size, _BATCH)
        line, last = rows[-1]
        if not following and last[0].rstrip(":") in ("Total", "TOTAL", "Sum") and _has_number(last):
            raise InputError(f"{path}, line {line}: this looks like a row of totals; remove it")
        columns = list(itertools.zip_longest(header, *(cells for _, cells in rows), fillvalue=""))
        kept = kept or [j for j, column in enumerate(columns) if any(column)]
        yield Table(
            path,
            [columns[j][0] for j in kept],
            [columns[j][1:] for j in kept],
            [line for line, _ in rows],
            separator,
            at is not None,
        )
        rows = following


def join(batches: Sequence[Table]) -> Table:
    pieces = zip(*(batch.columns for batch in batches), strict=True)
    return batches[0]._replace(
        columns=[list(itertools.chain(*column)) for column in pieces],
        lines=[line for batch in batches for line in batch.lines],
    )


def _size(row: Row) -> int:
    return sum(map(len, row[1])) + files.ROW_COST * len(row[1])


def _check_widths(path: PathLike, rows: Sequence[Row], most: int, least: int) -> None:
    for line, cells in rows:
        if any(cells[most:]) or len(cells) < least:
            raise InputError(
                f"{path}, line {line}: {len(cells)} fields where the table has {most}; "
                "fill the row, or quote text that holds the separator"
            )


def numbers_with_points(table: Table, column: int) -> Sequence[str]:
    """A column with any decimal commas turned into points; a column of text is unchanged."""
    cells = table.columns[column]
    commas = [row for row, cell in enumerate(cells) if "," in cell]
    if not commas or not all(_ANY_NUMBER.fullmatch(cells[row]) for row in commas):
        return cells
    grouped = all(re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cells[row]) for row in commas)
    if (grouped and table.separator != ";") or any("." in cell for cell in cells):
        raise InputError(
            f"{table.place(commas[0])}: the comma in {cells[commas[0]]!r} could mark decimals "
            "or thousands; write numbers with a decimal point and no grouping"
        )
    return [cell.replace(",", ".") for cell in cells]


def _separator(lines: Sequence[str], names: Collection[str], labels: Collection[str] | None) -> str:
    """A tab, semicolon or comma; a space for `label sequence`; nothing for a single column."""
    sample = [line for line in lines[:_SAMPLE] if line.strip() and line[0] != "#"]
    heads = [line.strip().partition(" ") for line in sample]
    if heads and heads[0][0].lower() in names and len(heads[0][2].split()) == 1:
        heads = heads[1:]
    if any(rest and rest.lstrip()[0] not in "\t;," for _, _, rest in heads) and all(
        _is_label(head, labels) for head, _, _ in heads
    ):
        return " "

    def evidence(separator: str) -> tuple[bool, float]:
        unpadded = (re.sub(r",\t+", ",", line) for line in sample)
        rows = list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True))
        header = any(len(row) > 1 and _has_name(row, names) for row in rows[:_TITLE_ROWS])
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return header, max(widths.values(), default=0) / max(len(rows), 1)

    best = max("\t;,", key=evidence)
    header, regularity = evidence(best)
    # Where no label is needed, sentences that each hold a comma are no table.
    is_prose = labels is not None and all(
        f"{best} " in line and not _is_label(line.partition(best)[0].strip(), labels)
        for line in sample
    )
    if header or (regularity > (0.5 if labels is None else 0.9) and not is_prose):
        return best
    return " " if labels is None and any(rest for _, _, rest in heads) else ""


def _is_label(cell: str, labels: Collection[str] | None) -> bool:
    return bool(NUMBER.fullmatch(cell)) or cell in ("+", "-", *(labels or ()))


def _split(path: PathLike, lines: Iterable[str], separator: str) -> Iterator[Row]:
    rows: Iterator[Row]
    if separator == " ":
        rows = ((n, [*line.split(None, 1), "", ""][:2]) for n, line in enumerate(lines, 1))
    elif separator == "":
        rows = ((n, [_unquote(line.strip())]) for n, line in enumerate(lines, 1))
    elif separator == "\t":  # Tab-separated text is seldom quoted, and may hold stray quotes.
        rows = ((n, [_unquote(c.strip()) for c in s.split("\t")]) for n, s in enumerate(lines, 1))
    else:
        rows = _split_quoted(path, lines, separator)
    stripped = ((n, [cell.strip() for cell in cells]) for n, cells in rows)
    return (row for row in stripped if any(row[1]))


def _unquote(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]++|"")*+"', cell) else cell


def _split_quoted(path: PathLike, lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'{path}, line {line}: a quote is not closed at the end of its field; write " as ""'
        ) from None


def _has_name(cells: Sequence[str], names: Collection[str]) -> bool:
    return any(cell.strip().lstrip("# ").lower() in names for cell in cells)


def _is_comment(row: Row, width: int) -> bool:
    return width > 1 and row[1][0].startswith("#") and sum(map(bool, row[1])) < width


def _find_header(rows: Sequence[Row], width: int, names: Collection[str]) -> int | None:
    """The row that names known columns or, failing that, is unlike the rows below it."""
    top = [at for at, (_, cells) in enumerate(rows[:_TITLE_ROWS]) if len(cells) >= width]
    top = [at for at in top if sum(map(bool, rows[at][1])) >= min(width, 2)]

    def below(at: int) -> list[tuple[str, list[str]]]:
        body = [cells for _, cells in rows[at + 1 :] if len(cells) >= width]
        return [(rows[at][1][j], [cells[j] for cells in body if cells[j]]) for j in range(width)]

    for at in top:
        named = [(cell, rest) for cell, rest in below(at) if _has_name([cell], names)]
        if any(cell not in rest for cell, rest in named) and not _has_number(rows[at][1]):
            return at
        if width == 1 or _has_number(rows[at][1]):
            break
    if top and not _has_number(rows[top[0]][1]) and any(_unlike(*c) for c in below(top[0])):
        return top[0]
    return None


def _has_number(cells: Sequence[str]) -> bool:
    return any(map(_ANY_NUMBER.fullmatch, cells))


def _unlike(cell: str, rest: Sequence[str]) -> bool:
    if not cell or not rest or len(cell) > 60:
        return False
    could_be_sequence = cell.isupper() and cell.isalpha()
    kinds = [_ANY_NUMBER] if could_be_sequence else [_ANY_NUMBER, *_SEQUENCE_KINDS]
    return any(all(map(kind.fullmatch, rest)) and not kind.fullmatch(cell) for kind in kinds)
