"""A hex dump: one sequence, in lines such as `00401000 4D 5A ?? 00`."""

import re
from collections.abc import Iterator
from pathlib import Path

from jaxmotif.data import table
from jaxmotif.data.formats.source import Source
from jaxmotif.data.places import NO_LINE
from jaxmotif.data.table import Record, Table

LINE = re.compile(r"\s*[0-9A-Fa-f]{8}(?:[ \t]+(?:[0-9A-Fa-f]{2}|\?\?))+[ \t]*\r?$", re.MULTILINE)
_ADDRESS = re.compile(r"\n[0-9A-Fa-f]{8}(?!\S)")


def recognises(source: Source) -> bool:
    """The last line may be cut short."""
    return bool(source.content) and all(map(LINE.match, source.content[:-1] or source.content))


def parse(source: Source) -> Iterator[Table]:
    dump = without_addresses("".join(line for _, line in source.lines_from(source.content[0])))
    record = Record(Path(source.path).name, dump, "", source.path, NO_LINE)
    return table.of_records(source.path, iter([record]), "nothing")


def without_addresses(dump: str) -> str:
    return _ADDRESS.sub("", "\n" + dump.lstrip()).strip()
