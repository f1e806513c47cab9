"""Which of a table's first rows is its header, if any is."""

import logging
import re
from collections.abc import Collection, Sequence

from jaxmotif.data import content, notations
from jaxmotif.data.formats.source import Source
from jaxmotif.data.table import ANY_NUMBER

TITLE_ROWS = 10
_HEADINGS = {"EPITOPE", "PROTEIN", "PEPTIDES", "DNA", "RNA"}  # They would pass for peptides.

Row = tuple[int, list[str]]  # line number, cells
_Cell = tuple[str, list[str]]  # a cell, and those below it

_log = logging.getLogger(__name__)


def find(rows: Sequence[Row], width: int, source: Source) -> tuple[int, list[str]] | None:
    """The row that names a known column or else is unlike those below, and its names.

    Only titles may precede it.
    """
    guess, names = None, source.expected.names
    for at, (_, cells) in enumerate(rows[:TITLE_ROWS]):
        body = [own for _, own in rows[at + 1 :] if len(own) >= width]
        if has_name(cells, names):
            body = [own for own in body if own != cells]
            cells = _widened(cells, body, width)
        if len(cells) < width or (width > 1 and not any(cells[1:width])):
            continue
        if width == 1:  # A header below this title would make its column look mixed.
            body = [own for own in body if not has_name(own, names)]
        columns = [(cells[j], [own[j] for own in body]) for j in range(width)]
        if _names_columns(columns, names) or _numbers_columns(columns):
            return at, [name.strip() for name in cells]
        if has_number(cells) or any(_belongs(*column, width) for column in columns):
            break
        if any(_is_other_kind(*column) for column in columns):
            is_sure = width > 1
        elif width > 1 and _heads_classes(columns):
            is_sure = False
        elif width == 1:
            break
        else:
            continue
        if guess is None or width == 1:
            guess = at, is_sure
    if guess is None:
        return None
    line, cells = rows[guess[0]]
    if not guess[1]:
        _log.warning("%s: %r is taken for a header", source.place(line), ",".join(cells))
    return guess[0], [name.strip() for name in cells]


def count_comments(rows: Sequence[Row], width: int) -> int:
    """Of the first rows. In one column of text, a `#` is the start of a text."""
    count = 0
    while count < len(rows) and rows[count][1][0].startswith("#"):
        if width > 1 and sum(map(bool, rows[count][1])) >= width:
            break
        count += 1
    return count if width > 1 or content.are_molecules([own[0] for _, own in rows[count:]]) else 0


def has_name(cells: Sequence[str], names: Collection[str]) -> bool:
    return any(cell.strip().lstrip("# ").lower() in names for cell in cells)


def has_number(cells: Sequence[str]) -> bool:
    return any(map(ANY_NUMBER.fullmatch, cells))


def _widened(cells: list[str], body: Sequence[list[str]], width: int) -> list[str]:
    """A header that is one cell short, above trailing separators or R's row names."""
    if len(cells) != width - 1:
        return cells
    if not any(own[width - 1] for own in body):
        return [*cells, ""]
    firsts = [own[0] for own in body]
    return ["", *cells] if content.are_distinct(firsts) and " " not in "".join(firsts) else cells


def _names_columns(columns: Sequence[_Cell], names: Collection[str]) -> bool:
    """One usual name could also be a text or a class, if the rest of the row looks like data."""
    named = [(cell, rest) for cell, rest in columns if has_name([cell], names) and cell not in rest]
    if len(named) != 1 or _is_other_kind(*named[0]):
        return bool(named)
    others = [column for column in columns if column != named[0]]
    is_data = any(content.are_molecules(rest) and content.are_capitals([c]) for c, rest in others)
    return not (
        has_number([c for c, _ in others]) or (is_data and content.are_classes(named[0][1]))
    )


def _numbers_columns(columns: Sequence[_Cell]) -> bool:
    """As pandas does where columns have no names."""
    cells = [cell for cell, _ in columns if cell]
    is_counted = bool(cells) and cells == [str(number) for number in range(len(cells))]
    return is_counted and any(cell and not has_number(rest) and rest for cell, rest in columns)


def _belongs(cell: str, rest: Sequence[str], width: int) -> bool:
    """Whether the cell is surely one of its column's values."""
    if not cell or cell in _HEADINGS or cell[0] == "#":
        return False
    if cell in (*rest, "NA") or notations.is_placeholder(cell):
        return True
    if len(cell) > 60 or len(cell.split()) > 5:
        return True
    letters = re.sub(r"\[.*?\]|\(.*?\)|^_+|_+$|[.*-]", "", cell)  # without padding or modifications
    if content.are_bases(rest):
        bases = len(re.findall("[ACGTUN]", letters.upper()))
        return len(letters) >= 4 and bases >= 0.75 * len(letters)
    is_long = len(letters) >= (2 if width == 1 else 8)
    is_like = content.are_capitals([letters]) or (letters.islower() and len(letters) >= 12)
    return content.are_molecules(rest) and letters.isalpha() and is_long and is_like


def _is_other_kind(cell: str, rest: Sequence[str]) -> bool:
    kinds = content.are_numbers, content.are_bases, content.are_capitals, content.are_hex
    return cell in _HEADINGS or (bool(cell) and any(k(rest) and not k([cell]) for k in kinds))


def _heads_classes(columns: Sequence[_Cell]) -> bool:
    """Whether a cell is none of the classes below it, in a row that holds no peptide."""
    if any(content.are_molecules(rest) and content.are_capitals([cell]) for cell, rest in columns):
        return False
    return any(cell and content.are_classes(rest) for cell, rest in columns)
