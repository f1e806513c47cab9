"""Which column of a table holds the sequences, the labels and the ids. Content outranks a name."""

from collections.abc import Collection, Sequence

from jaxmotif.data import content
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError
from jaxmotif.system.files import NUMBER

SEQUENCE_NAMES = {"sequence", "sequences", "seq", "text", "sentence", "peptide", "bytes", "hex"}
LABEL_NAMES = {"label", "labels", "class", "target", "y"}
ID_NAMES = {"id", "name", "accession", "file", "filename"}
INDEX_NAMES = {"", "index", "row", "unnamed: 0"}  # What pandas and R add.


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
    """The column with a usual name, else that of bases or residues, else the longest text."""
    cells = table.columns
    free = [j for j in range(len(cells)) if j not in taken]
    texts = [j for j in free if not content.are_numbers(cells[j])] or free
    molecules = [j for j in texts if content.are_molecules(cells[j])]
    found = [j for j in matching(table, SEQUENCE_NAMES) if j in texts]
    # One of a few values, such as an epitope beside its receptors, isn't what tells rows apart.
    most = max((content.variety(cells[j]) for j in molecules), default=0)
    found = [j for j in found if 4 * content.variety(cells[j]) > most]
    if not found:
        others = matching(table, LABEL_NAMES | ID_NAMES)
        found = [j for j in texts if j not in others or j in molecules]
        sizes = {j: sum(map(len, cells[j][:1000])) for j in found}
        longest = [j for j in found if 2 * sizes[j] > max(sizes.values())]
        bases = [j for j in molecules if content.are_bases(cells[j])]
        found = [j for j in longest if j in molecules] or bases or longest
    return _only(table, found, "sequence")


def guess_labels(table: Table, taken: Collection[int | None]) -> int:
    """The column with a usual name, or else the only one that is full and holds no ids."""
    free = [j for j in range(len(table.names)) if j not in taken]
    found = [j for j in matching(table, LABEL_NAMES) if j in free]
    others = [j for j in free if j not in matching(table, ID_NAMES | INDEX_NAMES)]
    likely = [j for j in others if _could_label(table.columns[j])]
    if len(found) == 1 and not (likely and _are_names(table.columns[found[0]])):
        return found[0]
    found = [j for j in found if j in likely] or (others if len(others) == 1 else likely)
    return _only(table, found, "label")


def guess_ids(table: Table, taken: Collection[int | None], classes: Collection[str]) -> int | None:
    """The column with a usual name, or else a first one whose text differs in every row."""
    if found := [j for j in matching(table, ID_NAMES) if j not in taken]:
        return found[0]
    first = table.columns[0]
    are_ids = content.are_distinct(first) and not (
        content.are_numbers(first) or first[0] in classes
    )
    return 0 if are_ids and 0 not in taken else None


def _are_names(cells: Sequence[str]) -> bool:
    return len(cells) > 20 and content.are_distinct(cells) and not _could_label(cells)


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
