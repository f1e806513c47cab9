"""BED and its kin, with tabs or spaces. Their sequences are in a genome."""

import re
from collections.abc import Iterator

from jaxmotif.data import content
from jaxmotif.data.formats import grids, headers
from jaxmotif.data.formats.headers import Row
from jaxmotif.data.formats.source import Source
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError
from jaxmotif.system import files

_PLACE = rf"[\t ]+({files.NUMBER.pattern})"
_INTERVAL = re.compile(rf'\s*"?([^\s,;"]+)"?{_PLACE}{_PLACE}(?:\s.*)?', re.DOTALL)
_NO_DATA = re.compile(r"\s*(#|track\s|browser\s|$)")


def recognises(source: Source) -> bool:
    """Without a genome, only if no sequence or text beside the intervals makes it a table."""
    lines = [line for line in source.content[:100] if not _NO_DATA.match(line)]
    if source.expected.intervals:
        return any(map(_INTERVAL.fullmatch, lines[: headers.TITLE_ROWS]))
    lines = [line for line in lines if not line.startswith("chrom")]
    rows = [found for line in lines if (found := _INTERVAL.fullmatch(line))]
    if not rows or len(rows) < len(lines) or len({len(line.split()) for line in lines}) > 1:
        return False
    columns = zip(*(line.split() for line in lines), strict=True)
    return (
        all(row[2].isdecimal() and int(row[2]) < float(row[3]) for row in rows)
        and any(row[1].startswith("chr") or int(row[2]) > 1000 for row in rows)
        and not any(map(content.are_molecules, columns))
    )


def parse(source: Source) -> Iterator[Table]:
    if not source.expected.intervals:
        raise InputError(
            f"{source.path}: this is BED, and its sequences are in a genome; add --genome=FILE"
        )
    first = next(n for n, line in enumerate(source.head) if _is_interval(line))
    width = len(_cells(source.head[first]))
    first = next(n for n, line in enumerate(source.head) if n == first or _is_faulty(line, width))
    above = [_cells(line.lstrip("# ")) for line in source.head[:first] if line.strip()]
    header = above[-1] if above and len(above[-1]) == width else []
    has_header = bool(header) and "start" in header[1].lower()

    def rows() -> Iterator[Row]:
        for number, line in source.lines():
            if number > first and not _NO_DATA.match(line) and (cells := _cells(line)) != header:
                yield number, cells

    names = header if has_header else [str(number + 1) for number in range(width)]
    return grids.under(names, rows(), source, has_header=has_header, separator="\t", least=3)


def _is_interval(line: str) -> bool:
    return not _NO_DATA.match(line) and bool(_INTERVAL.fullmatch(line))


def _is_faulty(line: str, width: int) -> bool:
    """Whether it is no title but a row, which must not be skipped."""
    cells = _cells(line)
    return not _NO_DATA.match(line) and len(cells) == width and any(map(str.isdecimal, cells[1:3]))


def _cells(line: str) -> list[str]:
    cells = line.rstrip("\r\n").split("\t") if line.count("\t") > 1 else line.split()
    return [cell.strip(files.BLANKS + '"') for cell in cells]
