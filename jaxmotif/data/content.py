"""What a column holds, judged by its first cells."""

import re
from collections.abc import Callable, Sequence

from jaxmotif.data import notations
from jaxmotif.data.table import ANY_NUMBER

_LOOKED_AT = 1000  # cells
_BASES = re.compile(r"[ACGTUNacgtun-]+")
_CAPITALS = re.compile(r"[A-Z_.*-]*[A-Z][a-z]?[A-Z][A-Za-z_.*-]*")
_HEX = re.compile(r"[0-9A-Fa-f? ]{16,}")


def are_numbers(cells: Sequence[str]) -> bool:
    """A long run of digits is hex, or a sequence of some other kind."""
    return _share(cells, lambda cell: len(cell) < 26 and ANY_NUMBER.fullmatch(cell)) == 1


def are_bases(cells: Sequence[str]) -> bool:
    return _share(cells, _BASES.fullmatch) >= 0.9


def are_capitals(cells: Sequence[str]) -> bool:
    return _share(cells, _CAPITALS.fullmatch) >= 0.9


def are_hex(cells: Sequence[str]) -> bool:
    return _share(cells, _HEX.fullmatch) == 1


def are_molecules(cells: Sequence[str]) -> bool:
    """Bases or residues, rather than codes or the names of classes."""
    is_long = _share(cells, lambda cell: len(cell) >= 5) > 0.5
    return is_long and (are_bases(cells) or (are_capitals(cells) and not are_classes(cells)))


def are_classes(cells: Sequence[str]) -> bool:
    """Few values, each of them many times."""
    filled = _filled(cells)
    return bool(filled) and 2 * len(set(filled)) <= len(filled)


def are_distinct(cells: Sequence[str]) -> bool:
    return len(set(filled := _filled(cells))) == len(filled) > 0


def variety(cells: Sequence[str]) -> int:
    return len(set(_filled(cells)))


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells[:_LOOKED_AT] if cell and not notations.is_placeholder(cell)]


def _share(cells: Sequence[str], accepts: Callable[[str], object]) -> float:
    filled = _filled(cells)
    return sum(bool(accepts(cell[:200])) for cell in filled) / max(len(filled), 1)
