"""JSON Lines: an object a row. The first one's keys are the columns."""

import json
from collections.abc import Iterator
from typing import Any

from jaxmotif.data.formats import grids
from jaxmotif.data.formats.headers import Row
from jaxmotif.data.formats.source import Source
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError


def recognises(source: Source) -> bool:
    return bool(source.content) and bool(_object(source.content[0]))


def parse(source: Source) -> Iterator[Table]:
    names = list(_object(source.content[0]))

    def rows() -> Iterator[Row]:
        for number, line in source.lines_from(source.content[0]):
            if found := _object(line):
                yield number, [grids.as_text(found.get(name)) for name in names]
            elif line.strip():
                raise InputError(f"{source.place(number)}: this line is not a whole JSON object")

    return grids.under(names, rows(), source, has_header=True)


def _object(line: str) -> dict[str, Any]:
    try:
        found = json.loads(line, parse_float=str)  # The class 1.10 isn't 1.1.
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
