"""FASTA."""

import re
from collections.abc import Iterator

from jaxmotif.data import table
from jaxmotif.data.formats.source import Source
from jaxmotif.data.table import Record, Table
from jaxmotif.errors import InputError
from jaxmotif.system.files import PathLike

_SEQUENCE = re.compile(r"[A-Z]{10,}|[acgtun]{10,}")


def recognises(source: Source) -> bool:
    """One line above the records may be a title. A table's cells may start with `>` too."""
    lines = source.content[:20]
    if not any(line.lstrip()[0] == ">" for line in lines[:2]):
        return False
    return len(lines) == 1 or not any(all(mark in line for line in lines) for mark in "\t,;")


def parse(source: Source) -> Iterator[Table]:
    return table.of_records(source.path, records(source), "title")


def records(source: Source) -> Iterator[Record]:
    """Only one record is in memory at a time."""
    if _SEQUENCE.fullmatch((top := source.content[0]).strip()):
        place = source.place(source.head.index(top) + 1)
        raise InputError(f"{place}: a sequence before any '>' line; add one")
    lines = source.lines_from(next(line for line in source.content if line.lstrip()[0] == ">"))
    (start, title), body = next(lines), list[str]()
    for number, line in lines:
        line = line.strip()
        if line[:1] == ">":
            yield record(title, "".join(body), source.path, start)
            start, title, body = number, line, []
        elif line[:1] not in "#;":
            body.append(line)
    yield record(title, "".join(body), source.path, start)


def record(title: str, sequence: str, path: PathLike, line: int) -> Record:
    """The title still has its mark. Only a plain space or a tab ends its id."""
    title = title.strip()[1:].lstrip()
    name = title.partition(" ")[0].partition("\t")[0]
    return Record(name, "".join(sequence.split()), title, path, line)
