"""Text as a table: delimited, with a label before or after each sequence, or a sequence a line."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from jaxmotif.data import content
from jaxmotif.data.formats import grids, headers
from jaxmotif.data.formats.headers import Row
from jaxmotif.data.formats.source import Expected, Source
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError
from jaxmotif.system.files import BLANKS, NUMBER

LABEL_FIRST, LABEL_LAST = "label first", "label last"  # They stand for separators.
_FASTTEXT = "__label__"
_QUOTED = r' *"(?:[^"]++|"")*+" *'
_MOST_LINES = 10_000  # in one quoted field of a file whose quotes may be stray

_log = logging.getLogger(__name__)


def parse(source: Source) -> Iterator[Table]:
    csv.field_size_limit(2**31 - 1)
    separator = _separator(source.head, source.expected)
    if separator in (LABEL_FIRST, LABEL_LAST):
        rows = _split_labels(source, separator)
    elif separator in ("\t", ""):
        rows = _split_loosely(source, separator)
    else:
        rows = _split_strictly(source, separator)
    stripped = ((line, [cell.strip(BLANKS) for cell in cells]) for line, cells in rows)
    # In one column, only a pair of quotes makes an empty cell, and that is a row.
    filled = (row for row in stripped if not separator or any(map(str.strip, row[1])))
    return grids.parse(filled, source, separator)


def _separator(lines: Sequence[str], expected: Expected) -> str:
    """A tab, semicolon or comma; the label's side; or nothing for a single column."""
    sample = [line for line in lines[: grids.SAMPLE] if line.strip() and line[0] != "#"]
    if len(sample) > 1 and all(re.match(r'"[^"]*" +[-"\d]', line) for line in sample):
        return " "  # R's write.table
    words = [line.split() for line in sample]
    if words and len(words[0]) == 2 and headers.has_name(words[0], expected.names):
        words = words[1:]
    is_spaced = any(re.match(r"\s*\S+ +[^\s;,]", line) for line in sample)
    is_spaced &= not content.are_hex([line.strip() for line in sample]) or expected.labelled
    if is_spaced and all(_is_label(own[0], expected) for own in words):
        return LABEL_FIRST

    def evidence(separator: str) -> tuple[bool, float]:
        unpadded = (re.sub(r",\t+", ",", line) for line in sample)
        rows = list(csv.reader(unpadded, delimiter=separator, skipinitialspace=True))
        top = (row for row in rows[: headers.TITLE_ROWS] if len(row) > 1)
        widths = Counter(len(row) for row in rows if len(row) > 1)
        regularity = max(widths.values(), default=0) / max(len(rows), 1)
        has_header = regularity > 0.1 and any(headers.has_name(row, expected.names) for row in top)
        return has_header, regularity

    is_named = headers.has_name(sample[:1], expected.names)
    best = max("\t;,", key=evidence)
    header, regularity = evidence(best)
    # Where no label is needed, sentences that each hold a comma are no table.
    is_prose = not expected.labelled and all(
        f"{best} " in line and not _is_label(line.partition(best)[0].strip(), expected)
        for line in (sample[1:] if is_named else sample)
    )
    if header or (regularity > (0.5 if expected.labelled else 0.9) and not is_prose):
        return best
    if not is_spaced or is_named:
        return ""
    is_pair = all(len(own) == 2 for own in words)
    ends_in_label = all(_is_label(own[-1], expected) for own in words)
    if is_pair and content.are_molecules([own[0] for own in words]):
        return LABEL_LAST if ends_in_label or expected.labelled else ""
    if expected.labelled and 2 * sum(len(own) > 1 for own in words) > len(words):
        return LABEL_LAST if ends_in_label else LABEL_FIRST
    return ""


def _is_label(cell: str, expected: Expected) -> bool:
    is_named = cell in ("+", "-", *expected.classes) or cell.startswith(_FASTTEXT)
    return is_named or bool(NUMBER.fullmatch(cell))


def _split_labels(source: Source, side: str) -> Iterator[Row]:
    for number, line in source.lines():
        parts = line.split(None, 1) if side == LABEL_FIRST else line.rsplit(None, 1)
        first, second = [*parts, "", ""][:2]
        if first.startswith(_FASTTEXT) and _FASTTEXT in second:
            label = second[second.index(_FASTTEXT) :].split()[0]
            raise InputError(f"{source.place(number)}: {label} is a second label; keep one a row")
        yield number, [first, second]


def _split_strictly(source: Source, separator: str) -> Iterator[Row]:
    lines = (line for _, line in source.lines())
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f'{source.place(line)}: a quote is not closed at the end of its field; write " as ""'
        ) from None


def _split_loosely(source: Source, separator: str) -> Iterator[Row]:
    """Such files are seldom quoted. Quotes count only in a row that is quoted by the rules."""
    field = rf'(?:{_QUOTED}|[^"\n{separator}]*+)'
    more = rf"(?:\t{field})*" if separator else ""
    by_rules = re.compile(rf"{field}{more}\n?")
    is_plain_text = not (separator or headers.has_name(source.content[:1], source.expected.names))

    def split(line: str) -> list[str]:
        return line.split(separator) if separator else [line]

    lines = source.lines()
    waiting: list[tuple[int, str]] = []  # read ahead, and in reverse order
    while numbered := (waiting.pop() if waiting else next(lines, None)):
        number, line = numbered
        if '"' not in line:
            if line.strip():
                yield number, split(line)
            continue
        ahead: list[tuple[int, str]] = []
        quotes = line.count('"')
        while quotes % 2 and len(ahead) < _MOST_LINES:
            if not (following := waiting.pop() if waiting else next(lines, None)):
                break
            ahead.append(following)
            quotes += following[1].count('"')
        text = line + "".join(own for _, own in ahead)
        cells = _split_quoted(text, separator) if by_rules.fullmatch(text) else []
        widths = {own.count("\t") + 1 for _, own in [numbered, *ahead]}
        if cells and not (ahead and separator and widths == {len(cells)}):  # Those are whole rows.
            if ahead and is_plain_text:
                _log.warning("%s: its quote joins %d lines", source.place(number), len(ahead) + 1)
            yield number, cells
        else:
            waiting += reversed(ahead)
            yield number, list(map(_unquote, split(line)))


def _split_quoted(text: str, separator: str) -> list[str]:
    return next(csv.reader([text], delimiter=separator or "\0", skipinitialspace=True))


def _unquote(cell: str) -> str:
    return cell.strip()[1:-1].replace('""', '"') if re.fullmatch(_QUOTED + "\n?", cell) else cell
