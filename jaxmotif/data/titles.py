"""The titles of FASTA and FASTQ records as a table, for the labels that they may hold."""

import re

from jaxmotif.data import columns, polarity
from jaxmotif.data.table import NOTE, Table

# A value may hold spaces and decimal commas, but a number ends at a space.
_VALUE = r"[-+]?\d[\d.,eE+-]*?(?=[\s|;]|,\w+=|$)|[^|;]*?(?=[\s,]+\w+=|\s*[|;]|$)"
_FIELD = re.compile(rf"(\w+)=({_VALUE})|([^\s|;,]+)")
_NUMBERED = "field "


def as_table(records: Table) -> Table:
    """A column for each `key=value` of the first title, and by number for each other field."""
    titles = records.columns[NOTE]
    names = list(_fields(titles[0])) or [f"{_NUMBERED}1"]
    cells: list[list[str]] = [[] for _ in names]
    for fields in map(_fields, titles):
        for name, column in zip(names, cells, strict=True):
            column.append(fields.get(name, ""))
    return Table(records.path, names, list(cells), records.places, has_header=True)


def guess_labels(fields: Table) -> int | None:
    """The field with a usual name for labels, or with no key and values that say they are."""
    found = columns.matching(fields, columns.LABEL_NAMES)
    unnamed = [j for j, name in enumerate(fields.names) if name.startswith(_NUMBERED)]
    found = found or [j for j in unnamed if _are_signed(set(fields.columns[j]))]
    return found[0] if len(found) == 1 else None


def _fields(title: str) -> dict[str, str]:
    found = enumerate(_FIELD.findall(title), 1)
    return {key or f"{_NUMBERED}{number}": value or bare for number, (key, value, bare) in found}


def _are_signed(values: set[str]) -> bool:
    """Such as 0 and 1, or `binder` and `non-binder`. A bare + or − is a strand."""
    if values in ({"0", "1"}, {"-1", "1"}, {"-1", "+1"}):
        return True
    are_words = len(values) == 2 and all(len(v) > 1 and v[-1].isalpha() for v in values)
    return are_words and polarity.positive(*values) is not None
