"""Finding each sequence's row in a table of labels, by its id."""

import logging
from collections.abc import Collection, Sequence

from jaxmotif.data import columns, content
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError

_log = logging.getLogger(__name__)


def rows_by_id(ids: Sequence[str], places: Sequence[str], table: Table) -> tuple[int, list[int]]:
    """The table's column of ids, and for each sequence its row."""
    aliases = [_aliases(name) for name in ids]
    known = {alias for names in aliases for alias in names}
    cells = [[_first_word(cell, known) for cell in column] for column in table.columns]
    column = _id_column(table, cells, known)
    listed: dict[str, int] = {}
    for row, name in enumerate(cells[column]):
        if listed.setdefault(name, row) != row:
            raise InputError(f"{table.places[row]}: the id {name!r} is listed twice; keep one")
    used: dict[int, str] = {}
    for names, place in zip(aliases, places, strict=True):
        match = next((listed[name] for name in names if name in listed), None)
        if match is None:
            raise InputError(f"{place}: the id {names[0]!r} is not in {table.path}; add its label")
        if match in used:
            raise InputError(
                f"{place}: the id {cells[column][match]!r} also names {used[match]}; "
                "labels need unique ids"
            )
        used[match] = place
    if unused := [row for row in range(len(table.places)) if row not in used]:
        _log.warning(
            "%s: the id %r has no sequence; labels left unused: %d",
            *(table.places[unused[0]], cells[column][unused[0]], len(unused)),
        )
    return column, list(used)


def _aliases(name: str) -> list[str]:
    """A file may be listed without its endings, and `sp|P04637|P53_HUMAN` by either name."""
    return [name.rsplit(".", endings)[0] for endings in range(3)] + name.split("|")[1:3]


def _first_word(cell: str, known: Collection[str]) -> str:
    """A table may hold the whole FASTA title, of which the id is the first word."""
    return cell if cell in known else cell.strip().removeprefix(">").partition(" ")[0]


def _id_column(table: Table, cells: Sequence[Sequence[str]], known: set[str]) -> int:
    """Numbered ids also match a column that counts the rows, so names decide among such."""
    matches = [len(known.intersection(column)) for column in cells]
    found = [j for j, count in enumerate(matches) if 2 * count >= max(matches)]
    lesser = columns.matching(table, columns.INDEX_NAMES | columns.LABEL_NAMES)
    named = [j for j in found if j in columns.matching(table, columns.ID_NAMES)]
    found = named or [j for j in found if j not in lesser] or found
    best = [j for j in found if matches[j] == max(matches[k] for k in found)]
    # A UniProt table may list both names of each record, which agree. Numbers may not.
    rivals = {tuple(cells[j]): table.names[j] for j in best if content.are_numbers(cells[j])}
    if len(rivals) > 1 and matches[best[0]] > 2:
        shown = " or ".join(map(repr, rivals.values()))
        raise InputError(
            f"{table.path}: the ids could be in column {shown}; name the right one `id`"
        )
    return best[0]
