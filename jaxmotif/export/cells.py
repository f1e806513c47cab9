"""Users' text, made safe for a spreadsheet or a terminal."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from jaxmotif.system.files import NUMBER

# Controls, separators of lines, overrides of direction, and the bytes of an undecodable file name.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_DATE_OR_TRUTH = re.compile(r"\s*(\d+[-/:.,][\d/:.,-]+|true|false)\s*", re.IGNORECASE)


def format_tsv(rows: Iterable[Sequence[object]]) -> str:
    """Tab-separated text, one line a row, in which no cell is a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def field(text: str) -> str:
    """One cell of such text."""
    return format_tsv([[text]])[:-1]


def printable(text: str) -> str:
    """Spells out tabs, line ends and terminal controls as `\\t`, `\\n` and `\\x1b`."""
    if text.isprintable():
        return text
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def as_text(cell: str) -> str:
    """Behind an apostrophe if a spreadsheet would read it as a number, date or truth value."""
    return "'" + cell if NUMBER.fullmatch(cell.strip()) or _DATE_OR_TRUTH.fullmatch(cell) else cell


def inert(cell: str) -> str:
    """The text on one line, behind an apostrophe if a spreadsheet would run it."""
    if cell[:1].isalnum() and cell.isprintable():
        return cell
    bare = cell.lstrip()
    is_formula = len(bare) > 1 and bare[0] in "=+-@" and not NUMBER.fullmatch(bare)
    return ("'" if is_formula else "") + printable(cell)


def of_bytes(content: bytes) -> str:
    """As a hex editor shows them, with a dot for each that is no ASCII character."""
    return re.sub(rb"[^ -~]", b".", content).decode()


def aligned(rows: Sequence[Sequence[object]]) -> str:
    """A table for a terminal."""
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in texts
    )
