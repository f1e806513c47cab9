"""Which column of a table holds the sequences, the labels and the ids."""

from collections.abc import Collection, Sequence

from jaxmotif.data.files import NUMBER
from jaxmotif.data.tables import Table
from jaxmotif.errors import InputError

SEQUENCE_NAMES = {"sequence", "sequences", "seq", "text", "sentence", "peptide", "bytes", "hex"}
LABEL_NAMES = {"label", "labels", "class", "target", "y"}
ID_NAMES = {"id", "name", "accession", "file", "filename"}


def named(table: Table, name: str) -> int:
    """The column with this name, in any letter case, or this number, counted from 1."""
    found = [j for j, own in enumerate(table.names) if own == name] or matching(table, {name})
    if not found and name.isdecimal() and 1 <= int(name) <= len(table.names):
        return int(name) - 1
    if len(found) != 1:
        fault = "several columns are" if found else "no column is"
        raise InputError(f"{table.path}: {fault} named {name!r}; {_listing(table)}")
    return found[0]


def matching(table: Table, names: Collection[str]) -> list[int]:
    wanted = {name.strip().lower() for name in names}
    return [j for j, own in enumerate(table.names) if own.lstrip("# ").lower() in wanted]


def guess_sequences(table: Table, taken: Collection[int | None]) -> int:
    """The column with a usual name, or else the one whose text is by far the longest."""
    free = [j for j in range(len(table.names)) if j not in taken]
    found = [j for j in matching(table, SEQUENCE_NAMES) if j in free]
    if not found:
        other = matching(table, LABEL_NAMES | ID_NAMES)
        found = [j for j in free if j not in other]
        found = [j for j in found if not _is_numeric(table.columns[j])] or found
        sizes = {j: sum(map(len, table.columns[j][:1000])) for j in found}
        found = [j for j in found if 2 * sizes[j] > max(sizes.values())]
    return _only(table, found, "sequence")


def guess_labels(table: Table, taken: Collection[int | None]) -> int:
    """The column with a usual name, or else the only one that is full and holds no ids."""
    free = [j for j in range(len(table.names)) if j not in taken]
    found = [j for j in matching(table, LABEL_NAMES) if j in free]
    if not found:
        found = [j for j in free if j not in matching(table, ID_NAMES | {""})]
    if len(found) > 1:
        found = [j for j in found if _could_label(table.columns[j])]
    return _only(table, found, "label")


def guess_ids(table: Table, taken: Collection[int | None]) -> int | None:
    return next((j for j in matching(table, ID_NAMES) if j not in taken), None)


def _is_numeric(cells: Sequence[str]) -> bool:
    return all(NUMBER.fullmatch(c.replace(",", ".")) and len(c) < 26 for c in cells[:1000] if c)


def _could_label(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    numeric = 2 * sum(bool(NUMBER.match(cell)) for cell in filled[:100]) > len(filled[:100])
    return 2 * len(filled) > len(cells) and (numeric or len(set(filled)) < 0.9 * len(filled))


def _only(table: Table, found: Sequence[int], role: str) -> int:
    if len(found) != 1:
        raise InputError(
            f"{table.path}: can't tell which column holds the {role}s; "
            f"name it with --{role}_column\n{_listing(table)}"
        )
    return found[0]


def _listing(table: Table) -> str:
    if table.has_header:
        return "the columns are " + ", ".join(repr(name[:40]) for name in table.names)
    pairs = zip(table.names, table.columns, strict=True)
    return "the columns are " + ", ".join(f"{name} ({cells[0][:20]!r})" for name, cells in pairs)
